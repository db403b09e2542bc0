"""What happens between migrating and taking requests."""

import click

from governance import first_admin
from governance.schedules import install_schedules
from memory import encryption
from memory.inference.preparation import prepare_models
from memory.storage.embedding_backlog import adopt_embedder
from openmemo_site.connect.local_key import save_local_key
from openmemo_site.demo import load_demo, require_empty_store
from openmemo_site.home import Home


def prepare(local_url: str, *, demo: bool) -> None:
    if demo:
        require_empty_store()
    for problem in prepare_models(report=lambda step: click.echo(step, err=True)):
        click.echo(f"Warning: {problem}", err=True)
    if news := adopt_embedder():
        click.echo(news, err=True)
    if problem := encryption.status().problem:
        click.echo(f"Warning: {problem}", err=True)
    install_schedules()
    if demo:
        click.echo("Loading the demo team...", err=True)
        load_demo()
    if warning := save_local_key(local_url):
        click.echo(f"Warning: {warning}", err=True)


def greeting(url: str, home: Home) -> list[str]:
    lines = ["", f"OpenMemo is running at {url}", f"Its data and logs are in {home.path}. Ctrl-C stops it."]
    if not first_admin.admin_exists():
        lines += ["", "Create the first admin with this one-time link:", f"  {url}{first_admin.setup_path()}"]
    return [*lines, ""]
