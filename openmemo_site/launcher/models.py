"""The process that gets the models ready while the server is already taking requests."""

import os
import sys

import click
import django


def main(lock_fd: int) -> None:
    """`lock_fd` is of the locked file from which others learn that this is under way, and how far it is."""
    django.setup()
    from governance import schedules
    from governance.extensions import JOBS
    from memory.inference.preparation import prepare_models
    from memory.storage.embedding_backlog import adopt_embedder

    def wake_jobs() -> None:
        for name in JOBS:
            schedules.wake(name)

    def report(step: str) -> None:
        os.ftruncate(lock_fd, 0)
        os.write(lock_fd, step.encode())
        click.echo(step, err=True)
        wake_jobs()  # Some may have waited for the last model.

    os.nice(10)
    failures = prepare_models(report)
    for problem in failures:
        click.echo(f"Warning: {problem}", err=True)
    adopt_embedder()
    os.close(lock_fd)
    wake_jobs()
    click.echo("The server goes on without those models." if failures else "The models are ready.", err=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
