"""Real instruction files, from a folder of `repositories.jsonl` and `collections.jsonl`, split by repository.

Each line of those is `{repo, files: {path: text}}`. The texts are their authors', and are not part of this project.
"""

import json
from pathlib import Path

import click

# Nothing is fitted on these, and no threshold is chosen on them.
MEASURED = {
    "astral-sh/ruff",
    "cloudflare/workers-sdk",
    "github/github-mcp-server",
    "google-gemini/gemini-cli",
    "marimo-team/marimo",
    "openai/openai-agents-python",
}
Files = dict[str, str]

folder_argument = click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))


def repositories(folder: Path, name: str = "repositories") -> dict[str, Files]:
    lines = (folder / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return {row["repo"]: row["files"] for row in map(json.loads, lines)}


def fitted_books(folder: Path) -> dict[str, Files]:
    """Sets of files that are taken to have no conflicts: a repository's, or one file of a collection."""
    books = {name: files for name, files in repositories(folder).items() if name not in MEASURED}
    for name, files in repositories(folder, "collections").items():
        books |= {f"{name}/{path}": {path: text} for path, text in files.items()}
    return books
