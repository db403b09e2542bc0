import atexit
import os
import shutil
import tempfile

# These name programs and caches, never data.
KEPT = ("OPENMEMO_CACHE", "OPENMEMO_POSTGRES_BIN")


def isolate():
    for name in list(os.environ):
        if name not in KEPT and name.startswith(("DATABASE_URL", "OPENMEMO_", "PG")):
            del os.environ[name]
    os.environ["OPENMEMO_HOME"] = tempfile.mkdtemp(prefix="openmemo-test-")
    atexit.register(shutil.rmtree, os.environ["OPENMEMO_HOME"], ignore_errors=True)
