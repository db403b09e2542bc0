"""Installs a server's own OpenMemo client, and enrols an agent. It uses the standard library only.

Usage: python install.py URL [TOKEN [HOST]]
"""

import os
import shutil
import ssl
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

WINDOWS = sys.platform == "win32"
OLDEST = (3, 10)


def client_folder() -> Path:
    """As `openmemo.files` has it, which is not installed yet."""
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    data = os.environ.get("LOCALAPPDATA") or "~/AppData/Local" if WINDOWS else os.environ.get("XDG_DATA_HOME") or usual
    return Path(os.environ.get("OPENMEMO_HOME") or Path(data, "openmemo")).expanduser().absolute() / "client"


def run(problem: str, *command: object) -> None:
    if subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL).returncode:
        sys.exit(problem or 1)


def download(url: str, folder: str) -> Path:
    try:
        tls = ssl.create_default_context(cafile=os.environ.get("OPENMEMO_CA_FILE") or None)
        with urllib.request.urlopen(f"{url}/connect/client.whl", context=tls, timeout=60) as reply:
            wheel = Path(folder, Path(reply.url).name)
            wheel.write_bytes(reply.read())
    except OSError as error:
        sys.exit(f"The client could not be fetched from {url}: {error}. For a private authority, set OPENMEMO_CA_FILE.")
    return wheel


def install(url: str) -> Path:
    folder = client_folder()
    for path in (folder.parent, folder):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    programs = folder / "venv" / ("Scripts" if WINDOWS else "bin")
    print(f"Installing the client in {programs.parent}", flush=True)
    run("On Debian or Ubuntu, install python3-venv.", sys.executable, "-m", "venv", programs.parent)
    pip = [programs / "python", "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    with tempfile.TemporaryDirectory() as scratch:
        wheel, failed = download(url, scratch), "pip failed, for the reason above. The same command can be run again."
        run(failed, *pip, wheel)
        run(failed, *pip, "--no-deps", "--force-reinstall", wheel)  # The server's may differ under one version.
    return programs / ("openmemo.exe" if WINDOWS else "openmemo")


def put_on_path(program: Path) -> None:
    link = Path.home() / ".local/bin/openmemo"
    if not WINDOWS and not os.path.lexists(link):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(program)
    if not shutil.which("openmemo"):
        print(f"To use the command `openmemo` yourself, add {(program if WINDOWS else link).parent} to your PATH.")


def main(url: str, token: str = "", host: str = "") -> None:
    program = install(url := url.rstrip("/"))
    put_on_path(program)
    for name in ("OPENMEMO_URL", "OPENMEMO_API_KEY"):  # Or `connect` would prefer them to the new key.
        os.environ.pop(name, None)
    if token:
        run("", program, "enrol", "--", url, token)
    if host:
        run("", program, "connect", host)


if __name__ == "__main__":
    if sys.version_info < OLDEST:
        sys.exit("OpenMemo's client needs Python 3.10 or later.")
    if not 2 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
