import click


@click.command()
@click.option("--port", default=8080, type=click.IntRange(0, 65535), show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--demo", is_flag=True, help="Fill an empty store with an example team.")
def serve(port: int, host: str, demo: bool) -> None:
    """Run the database, the web server and the worker."""
    from openmemo_site.launcher.server import run_server

    run_server(host, port, demo=demo)
