"""Loaded by Schemathesis, which runs in the test's own folder."""

from pathlib import Path

import schemathesis


@schemathesis.hook
def before_call(context, case, kwargs):
    """An admin's repository may name any folder of the machine, so an absolute path becomes the test's own."""
    if "code/repositories" not in case.path:
        return
    if isinstance(case.body, dict) and str(case.body.get("path")).strip().startswith("/"):
        case.body["path"] = str(Path.cwd() / "shop")
    if len(str((case.path_parameters or {}).get("name", ""))) % 2:  # About half then get past the 404.
        case.path_parameters["name"] = "shop"
