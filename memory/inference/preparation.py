"""Get every model ready before the server starts. Nothing else ever downloads one."""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable

from django.conf import settings

from memory.inference.catalog import ROLES, Role


def prepare_models(report: Callable[[str], None] = print, roles: Iterable[Role] = ROLES) -> list[str]:
    """Fetch and compile the models that are missing. Returns what is wrong with those that could not be prepared."""
    problems = []
    for role in roles:
        if role.is_remote:
            continue
        if role.switched_off or role.is_lost:
            problems.append(role.problem("there is no such folder"))
        elif not role.folder.exists() and (cause := _compile_model(role, report)):
            problems.append(role.problem(cause))
    return problems


def _compile_model(role: Role, report: Callable[[str], None]) -> str | None:
    report(f"Fetching and compiling the {role.title}, {role.model}. This happens once...")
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
