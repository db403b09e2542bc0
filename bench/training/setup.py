"""What the training scripts share: the product's own models, with no store."""

import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any

import django

from bench.server import names_a_store
from memory.inference.catalog import ROLES, Role

DATA = Path(__file__).with_name("data")
HOME = tempfile.TemporaryDirectory(prefix="openmemo-training-")


def load_models(*roles: Role, multilingual: bool = False) -> None:
    for name in list(filter(names_a_store, os.environ)):
        del os.environ[name]
    os.environ.update(OPENMEMO_HOME=HOME.name, DJANGO_SETTINGS_MODULE="openmemo_site.settings")
    os.environ["OPENMEMO_MULTILINGUAL"] = "on" if multilingual else "off"
    django.setup()
    from memory.inference.preparation import prepare_models, unavailable_models
    from memory.inference.runtime import Network

    if problems := unavailable_models(roles or ROLES) + prepare_models(roles=roles or ROLES):
        raise SystemExit("\n".join(problems))
    Network.threads = os.cpu_count() or 1


def rows(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]


def save(path: Path, weights: dict[str, Any]) -> None:
    rounded = json.loads(json.dumps(weights), parse_float=lambda number: float(f"{float(number):.4g}"))
    text = json.dumps(rounded, ensure_ascii=False, separators=(",", ":"))
    path.write_text(
        re.sub(r',(?="(?:stages|bias|fingerprint|weights)\w*":)', ",\n", text) + "\n",
        encoding="utf-8",
    )
