import uuid

import pytest
from django.conf import settings
from django.db import connection

from tests.cast import Caller


@pytest.fixture
def move(store, cluster):
    """Call it to go on in another installation, whose admin it returns."""
    name = f"test_{uuid.uuid4().hex}"

    def run():
        connection.close()
        cluster.execute(f"CREATE DATABASE {name} TEMPLATE openmemo STRATEGY FILE_COPY")
        settings.DATABASES["default"]["NAME"] = name
        return Caller.person("admin", "admin")

    yield run
    connection.close()
    cluster.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
