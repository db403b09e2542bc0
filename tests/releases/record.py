"""Store what this version writes and offers, from the demo, in a folder of its own."""

import gzip
import os
import shutil
import tarfile
import tempfile
from pathlib import Path

import django
import httpx

from bench.harness import serving
from openmemo import Memory, __version__


def record(folder, scratch):
    from tests.releases import interfaces

    def store(name, content):
        (folder / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))

    with serving(None, "--demo") as server:
        store("openapi.json", httpx.get(f"{server.url}/api/schema", trust_env=False).content)
        key = server.key("--agent", "laptop")
        server.stop()
        for command in ["encryption enable decision", f"export {scratch}/export", f"backup {scratch}/whole"]:
            server.command(*command.split()).check_returncode()
        shutil.copyfile(server.home / "secrets/encryption-keys", folder / "encryption-keys")
        Memory(base_url=server.url, api_key=key).add("This was written while the server was away.")
    with tarfile.open(scratch / "whole") as whole, tarfile.open(scratch / "backup", "w") as backup:
        for name in ("manifest.json", "database.dump"):
            backup.addfile(whole.getmember(name), whole.extractfile(name))
    store("backup.tar", (scratch / "backup").read_bytes())
    store("export.jsonl", (scratch / "export").read_bytes())
    store("names.txt", "\n".join(sorted(set(interfaces.names()))).encode())
    shutil.copytree(scratch / "client/spool", folder / "spool")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"OPENMEMO_HOME": scratch, "DJANGO_SETTINGS_MODULE": "openmemo_site.settings"}
        django.setup()
        (folder := Path(__file__).parent / __version__).mkdir()  # A release is recorded once.
        record(folder, Path(scratch))
