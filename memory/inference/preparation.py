"""Fetch and compile the models, which `serve` has done while it takes requests. Nothing else ever downloads one."""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from django.conf import settings

from memory.inference.catalog import ROLES, Role

LOCK = "models"


def missing_models(roles: Iterable[Role] = ROLES) -> list[Role]:
    """One role for each model that has yet to be fetched or compiled."""
    wanted = (role for role in roles if not (role.is_remote or role.switched_off or role.is_lost))
    by_folder: dict[Path, Role] = {}
    for role in wanted:
        by_folder.setdefault(role.folder, role)
    return [role for folder, role in by_folder.items() if not folder.exists()]


def unavailable_models(roles: Iterable[Role] = ROLES) -> list[str]:
    """What is wrong with those that no preparing can bring."""
    absent = (role for role in roles if not role.is_remote and (role.switched_off or role.is_lost))
    return [role.problem("there is no such folder") for role in absent]


def prepare_models(report: Callable[[str], None] = print, roles: Sequence[Role] = ROLES) -> list[str]:
    """Fetch and compile the models that are missing. Returns what is wrong with those that could not be prepared."""
    problems, missing = [], missing_models(roles)
    for number, role in enumerate(missing, 1):
        report(f"Fetching and compiling model {number} of {len(missing)}: the {role.title}, {role.model}.")
        if cause := _compile_model(role):
            problems += [other.problem(cause) for other in roles if other.folder == role.folder]
    return problems


def preparing(*roles: Role) -> str:
    """What this node is doing to get these models ready, or any. Whoever does it holds the file's lock."""
    with settings.HOME.lock(LOCK).open("a+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            file.seek(0)
            if not roles or missing_models(roles):
                return file.read() or "Fetching and compiling the models."
    return ""


def _compile_model(role: Role) -> str | None:
    draft = settings.MODEL_CACHE / "draft"
    try:
        settings.MODEL_CACHE.mkdir(parents=True, exist_ok=True)
        with (settings.MODEL_CACHE / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if role.folder.exists():
                return None
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            command = [sys.executable, "-P", "-m", "memory.inference.export"]
            environment = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"}
            arguments = [role.model, role.kind, role.precision, str(role.adapter or ""), str(draft)]
            if subprocess.run(command + arguments, env=environment, stdout=2).returncode:
                return (draft / "error").read_text() if (draft / "error").exists() else "compiling it failed"
            shutil.rmtree(draft / "full")
            draft.rename(role.folder)
    except OSError as error:
        return f"{error.filename}: {error.strerror}"
    return None
