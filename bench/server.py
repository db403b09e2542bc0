"""A real `openmemo serve`, in a home of its own."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx

OPENMEMO = str(Path(sys.executable).with_name("openmemo"))


class Server:
    def __init__(self, home, **environment):
        self.home, self.process, self.port = home, None, 0
        self.log = home.with_suffix(".out")
        inherited = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
        self.environment = inherited | {"OPENMEMO_HOME": str(home), "OPENMEMO_WEB_WORKERS": "1"} | environment

    def command(self, *arguments, stdin="", **environment):
        options = {"env": self.environment | environment, "capture_output": True, "text": True, "timeout": 300}
        return subprocess.run([OPENMEMO, *arguments], input=stdin, **options)

    def start(self, *arguments):
        with self.log.open("w") as log:
            command = [OPENMEMO, "serve", "--port", str(self.port), *arguments]
            self.process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log, cwd="/")
        wait_for(lambda: "Ctrl-C" in self.output or self.process.poll() is not None, 300)
        assert self.process.poll() is None, self.output
        self.url = re.search(r"running at (\S+)", self.output)[1]
        self.port = httpx.URL(self.url).port
        return self

    @property
    def output(self):
        return self.log.read_text()

    @property
    def setup_link(self):
        return re.search(r"http\S+/setup/\S+", self.output)[0]

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            return self.process.wait(60)
        return None

    def key(self, *arguments):
        done = self.command("key", "create", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def api(self, key):
        headers = {"Authorization": f"Bearer {key}", "Connection": "close"}
        return httpx.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=60, trust_env=False)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "Gave up waiting."
        time.sleep(0.1)
    return result
