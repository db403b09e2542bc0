"""Every test that touches the database gets a copy of its own, and commits for real."""

import dataclasses
import fcntl
import os
import subprocess
import uuid
from pathlib import Path

import hypothesis
import psycopg
import pytest
from django.conf import settings
from django.db import connection

from bench.server import Server

pytest.register_assert_rewrite("tests.cast")

from tests.cast import Caller, Visitor  # noqa: E402

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


SLOW_FIXTURES = {"demo", "live", "browser"}


def pytest_addoption(parser):
    parser.addoption(
        "--quick", action="store_true", help="Leave out servers, browsers, the demo and what is marked slow."
    )


def _is_slow(item):
    return item.get_closest_marker("slow") or SLOW_FIXTURES & set(item.fixturenames) or "releases" in item.path.parts


@pytest.hookimpl(tryfirst=True)  # Before xdist reads the groups.
def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        slow = [item for item in items if _is_slow(item)]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]
    # With `--dist loadgroup`, only one worker loads the demo, and the quick tests fill the gaps at the end.
    items.sort(key=lambda item: ("demo" not in item.fixturenames, not _is_slow(item)))
    for item in filter(_is_slow, items):
        item.add_marker(pytest.mark.xdist_group("demo" if "demo" in item.fixturenames else item.path.stem))


@pytest.fixture(scope="session")
def models():
    from memory.inference.loading import load_tokenizers
    from memory.inference.preparation import prepare_models
    from memory.inference.runtime import Network

    assert prepare_models() == []
    # As in a web process. Loading a tokenizer stops every thread, which a client could take for a hung server.
    Network.threads = 2
    load_tokenizers()


@pytest.fixture(scope="session")
def cluster(django_db_blocker, models):
    """A connection to the managed PostgreSQL, whose migrated database is the template for each test's."""
    from memory.storage.embedding_backlog import adopt_embedder
    from openmemo_site.launcher.database import migrate, running_database

    with django_db_blocker.unblock(), running_database() as postgres:
        migrate()
        adopt_embedder()
        connection.close()
        with postgres.connect() as superuser:
            superuser.execute("ALTER SYSTEM SET fsync = off")  # Copying a database for each test is slow with it.
            superuser.execute("SELECT pg_reload_conf()")
            yield superuser


@pytest.fixture(scope="session")
def new_home(tmp_path_factory, worker_id):
    """Call it for a home whose database is migrated already, which saves each server several seconds."""
    shared = tmp_path_factory.getbasetemp() / ("." if worker_id == "master" else "..")

    def copy():
        with (shared / "migrated.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (template := shared.resolve() / "migrated").exists():
                Server(template).command("key", "list").check_returncode()
        subprocess.run(["cp", "-a", template, home := tmp_path_factory.mktemp("server") / "home"], check=True)
        return home

    return copy


def use_copy_of(cluster, template):
    from memory.recall import vector_cache

    vector_cache.CACHES.clear()
    name = f"test_{uuid.uuid4().hex}"
    cluster.execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")
    settings.DATABASES["default"]["NAME"] = name
    return name


@pytest.fixture(scope="session")
def demo(cluster):
    """A test that asks for this gets a store with the demo in it, which is slow to load."""
    from governance.schedules import run_to_the_end
    from memory import jobs
    from openmemo_site.demo import load_demo

    name = use_copy_of(cluster, "openmemo")
    load_demo(), run_to_the_end(jobs.CHECK), connection.close()
    return name


@pytest.fixture
def store(cluster, request):
    name = use_copy_of(cluster, request.getfixturevalue("demo") if "demo" in request.fixturenames else "openmemo")
    yield name
    connection.close()
    cluster.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def sql(store):
    """A connection outside Django, as someone with a database shell has."""
    given = settings.DATABASES["default"]
    options = {"host": given["HOST"], "user": given["USER"], "password": given["PASSWORD"], "dbname": store}
    with psycopg.connect(**options, autocommit=True) as raw:
        yield raw


@pytest.fixture
def dump(store, tmp_path):
    """The whole database, as pg_dump writes it."""
    from openmemo_site import backups
    from openmemo_site.launcher.database import running_database

    def run():
        with running_database() as postgres:
            backups.run("pg_dump", postgres, "--file", tmp_path / "dump.sql")
        return (tmp_path / "dump.sql").read_text()

    return run


@pytest.fixture
def without(settings):
    """`without("judge")` makes that model one that was never fetched."""

    def remove(*roles):
        settings.MODELS = settings.MODELS | dict.fromkeys(roles, "/no/such/model")

    return remove


@pytest.fixture
def work(store):
    """Call it to do what the worker would."""
    from governance.schedules import run_to_the_end
    from memory import jobs

    return lambda job=jobs.CHECK: run_to_the_end(job)


@pytest.fixture
def admin(store):
    return Caller.person("admin", "admin")


@pytest.fixture
def reviewer(store):
    return Caller.person("reviewer", "reviewer")


@pytest.fixture
def viewer(store):
    return Caller.person("viewer", "viewer")


@pytest.fixture
def member(store):
    return Caller.person("member", "member")


@pytest.fixture(scope="session")
def identity_provider():
    folder = Path(__file__).parent / "identity_provider"
    if not (folder / "node_modules").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Run `npm install --no-package-lock` in {folder}.")
    with subprocess.Popen(["node", "server.js"], cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        yield next(line for line in server.stdout if line.startswith("http")).strip()
        server.kill()


@pytest.fixture
def sso(identity_provider, settings):
    """Single sign-on is set up. Call it to change settings."""

    def change(**values):
        settings.CONFIG = dataclasses.replace(settings.CONFIG, **values)

    change(oidc_issuer=identity_provider, oidc_client_id="memo", oidc_client_secret="its secret")
    change(oidc_domains="example.com")
    return change


@pytest.fixture
def owner(store):
    return Caller.agent("owner")


@pytest.fixture
def teammate(store):
    return Caller.agent("teammate")


@pytest.fixture
def outsider(store):
    return Caller.agent("outsider")


@pytest.fixture
def backend(store):
    return Caller.agent(None)


@pytest.fixture
def page(reviewer):
    return Visitor(reviewer)


@pytest.fixture
def rule(reviewer):
    """R: in force, with the tag skill:deploy."""
    return reviewer.rule()


@pytest.fixture
def bring(reviewer, work):
    """Call it to import instruction files into the project shop."""
    from memory import jobs

    def run(files, *choices, **options):
        path = "rules/imports/" + reviewer.post("rules/imports", files=files, project="shop", **options)["id"]
        work(jobs.IMPORT)
        preview = reviewer.get(path)
        reviewer.post(f"{path}/accept", choices=choices)
        work(jobs.IMPORT)
        return preview, reviewer.get(path)["outcomes"]

    return run
