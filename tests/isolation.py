import atexit
import os
import shutil
import tempfile

from bench.server import names_a_store


def isolate():
    for name in list(filter(names_a_store, os.environ)):
        del os.environ[name]
    os.environ["OPENMEMO_HOME"] = tempfile.mkdtemp(prefix="openmemo-test-")
    atexit.register(shutil.rmtree, os.environ["OPENMEMO_HOME"], ignore_errors=True)
