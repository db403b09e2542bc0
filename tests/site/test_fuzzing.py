"""Schemathesis, on a fixed seed. For a long run, point its own command at a server's /api/schema."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.live import Live

pytestmark = pytest.mark.slow

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_no_request_gets_a_server_error_or_a_reply_that_is_not_described(admin, owner, rule, settings, tmp_path):
    owner.write("The API listens on port 8080")
    owner.rule("Sign commits")
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/pay.py").write_text("def charge(order): ...")
    admin.post("code/repositories", name="shop", path=str(tmp_path / "shop"))
    settings.RATE_LIMIT = None
    server = Live()
    command = [
        Path(sys.executable).with_name("st"),
        "run",
        f"{server.url}/api/schema",
        "--checks",
        CHECKS,
        "--seed",
        "1",
    ]
    command += ["--max-examples", os.environ.get("FUZZ_EXAMPLES", "4"), "--phases", "examples,fuzzing", "--no-shrink"]
    command += ["--header", f"Authorization: Bearer {admin.secret}", "--suppress-health-check", "all"]
    hooks = {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("fuzzing_hooks.py"))}
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | hooks, capture_output=True, text=True)
    server.stop()
    assert done.returncode == 0, done.stdout[-12000:]
