"""What happens between migrating and taking requests."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click

from governance import first_admin
from governance.schedules import install_schedules
from memory import encryption
from memory.inference.loading import unload_models
from memory.inference.preparation import LOCK, missing_models, prepare_models, preparing, unavailable_models
from memory.storage.embedding_backlog import adopt_embedder
from openmemo_site.connect.local_key import save_local_key
from openmemo_site.demo import load_demo, require_empty_store
from openmemo_site.home import Home
from openmemo_site.launcher.supervisor import Child, running


def prepare(local_url: str, *, demo: bool) -> None:
    if demo:
        require_empty_store()
    # The demo is made by the judge, so only it waits for the models.
    failures = prepare_models(report=lambda step: click.echo(step, err=True)) if demo else []
    for problem in [*unavailable_models(), *failures]:
        click.echo(f"Warning: {problem}", err=True)
    if news := adopt_embedder():
        click.echo(news, err=True)
    if problem := encryption.status().problem:
        click.echo(f"Warning: {problem}", err=True)
    install_schedules()
    if demo:
        click.echo("Loading the demo team...", err=True)
        load_demo()
    unload_models()  # The launcher stays, and has no more use for them.
    if warning := save_local_key(local_url):
        click.echo(f"Warning: {warning}", err=True)


@contextmanager
def preparing_models(home: Home) -> Iterator[None]:
    """Have any missing models fetched and compiled meanwhile."""
    with ExitStack() as stack:
        if missing_models():
            with home.lock(LOCK).open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                lock.truncate(0)
                child = Child("models", ["openmemo_site.launcher.models", str(lock.fileno())], None, [lock.fileno()])
                stack.enter_context(running([child]))
        yield


def greeting(url: str, home: Home) -> list[str]:
    lines = ["", f"OpenMemo is running at {url}", f"Its data and logs are in {home.path}. Ctrl-C stops it."]
    if preparing():
        lines += ["", "Its models are being fetched, which takes a few minutes, once. You can begin meanwhile."]
    if not first_admin.admin_exists():
        lines += ["", "Create the first admin with this one-time link:", f"  {url}{first_admin.setup_path()}"]
    return [*lines, ""]
