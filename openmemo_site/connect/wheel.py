"""The client as a wheel, built from the server's own copy, so that the two always match."""

import base64
import hashlib
import io
import tomllib
import zipfile
from functools import cache
from pathlib import Path

from django.conf import settings

import openmemo

STEM = f"openmemo_client-{openmemo.__version__}"
NAME = f"{STEM}-py3-none-any.whl"


@cache
def client_wheel() -> bytes:
    package = Path(openmemo.__file__).parent
    sources = (path for path in sorted(package.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    contents = {path.relative_to(package.parent).as_posix(): path.read_bytes() for path in sources}
    contents |= {f"{STEM}.dist-info/{name}": "\n".join([*lines, ""]).encode() for name, lines in _metadata().items()}
    record = [f"{name},sha256={_digest(data)},{len(data)}" for name, data in contents.items()]
    contents[f"{STEM}.dist-info/RECORD"] = "\n".join([*record, f"{STEM}.dist-info/RECORD,,", ""]).encode()
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as wheel:
        for name, data in contents.items():
            wheel.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def _metadata() -> dict[str, list[str]]:
    project = tomllib.loads((settings.ASSETS / "client/pyproject.toml").read_text())["project"]
    groups = {"console_scripts": project["scripts"], **project["entry-points"]}
    return {
        "METADATA": [
            "Metadata-Version: 2.1",
            f"Name: {project['name']}",
            f"Version: {openmemo.__version__}",
            f"Summary: {project['description']}",
            f"License: {project['license']}",
            f"Requires-Python: {project['requires-python']}",
            *(f"Requires-Dist: {requirement}" for requirement in project["dependencies"]),
        ],
        "WHEEL": ["Wheel-Version: 1.0", "Generator: openmemo", "Root-Is-Purelib: true", "Tag: py3-none-any"],
        "entry_points.txt": [
            line for group, points in groups.items() for line in (f"[{group}]", *map(" = ".join, points.items()))
        ],
    }


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
