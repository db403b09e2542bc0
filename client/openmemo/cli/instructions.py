import difflib
import sys
from itertools import count
from pathlib import Path
from typing import Any

import click

from openmemo import instructions
from openmemo.cli import output
from openmemo.cli.import_preview import ask_about, show, to_settle, withdraws
from openmemo.cli.options import json_option, project_option, tags_option
from openmemo.cli.rule_store import Remote, rule_store
from openmemo.code.facts import Unreadable
from openmemo.decoding import NOT_UTF8, text_of
from openmemo.project import FILE, find_project

ALWAYS_LOADED = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", ".github/copilot-instructions.md", ".cursorrules")


def project_of(given: str | None, found: str, root: Path) -> str:
    if given is None and not found:
        output.warn(
            f"This folder names no project, so it is taken to be {root.name}. For agents to get its rules, "
            f'commit a file {FILE} with the line project = "{root.name}". For every project, give --project ""'
        )
    return (found or root.name) if given is None else given


@click.command("import-rules")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(exists=True, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Show the entries and their conflicts, and store nothing.")
@click.option("--yes", is_flag=True, help="Accept the preview without being asked. Conflicts and flags then wait.")
@click.option(
    "--remove/--keep", default=None, help="Withdraw what is no longer in the files, or keep it, without being asked."
)
@project_option
@json_option
def import_rules_command(
    paths: tuple[Path, ...], dry_run: bool, yes: bool, remove: bool | None, project: str | None
) -> None:
    """Turn instruction files, or all of a repository's, into governed rules. Run it again after changes."""
    try:
        found = instructions.collect(paths)
    except Unreadable as error:
        raise click.ClickException(str(error)) from error
    notes = [*found.notes, *found.passed_over]
    if not found.files:
        problem = "Found no instruction file, such as AGENTS.md, that could be read."
        raise click.ClickException(" ".join([problem, *notes]))
    project, asking = project_of(project, found.project, found.root), not yes and sys.stdin.isatty()
    whole = found.is_whole(paths) and bool(project)
    sources = {"files": found.files, "project": project, "whole": whole}
    with rule_store() as store:
        if dry_run:
            return show(_with_notes(store.preview(**sources), notes))
        ready = _with_notes(finished(store, store.start(**sources), "Checking"), notes)
        if not (output.wants_json() and yes):
            show(ready, whole=False, with_decisions=not asking)
        changes = ready["removed"] or any(entry["ticked"] or entry.get("moved") for entry in ready["entries"])
        if not (changes or output.wants_json()):
            return output.say("Nothing has changed.")
        choices = [ask_about(entry) for entry in to_settle(ready)] if asking else []
        for entry in ready["removed"]:
            ticked = remove if remove is not None else withdraws(entry) if asking else entry["ticked"]
            choices.append({"index": entry["index"], "ticked": ticked})
        where = ready.get("url") or f"/imports/{ready['id']} in the dashboard"
        question = f"Import these? To adjust them first, say no and open {where}"
        if not yes and not (asking and click.confirm(question, err=True)):
            output.say(f"Nothing is stored yet. Adjust and accept it at {where}, or add --yes.", err=True)
            return
        report(done := _with_notes(finished(store, store.accept(ready["id"], choices), "Writing"), notes))
        if project and not found.project:
            output.warn(
                "Agents that work in this folder do not get these rules yet, since it names no project. "
                f'Commit a file {FILE} with the line project = "{project}".'
            )
        offer_export(store, found, project, asking, waits=bool({"held", "quarantined"} & done["outcomes"].keys()))


def _with_notes(planned: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    return planned | {"notes": [*notes, *planned["notes"]]}


def finished(store: Remote, state: dict[str, Any], doing: str) -> dict[str, Any]:
    if state.get("waits_for"):
        output.say(state["waits_for"], err=True)
    with click.progressbar(length=state["total"], label=doing, file=sys.stderr, show_pos=True) as bar:
        while state["state"] in ("checking", "applying"):
            state = store.progress(state["id"])
            bar.update(state["done"] - bar.pos)
    return state


def in_doubt(planned: dict[str, Any]) -> list[dict[str, Any]]:
    """Those that are gone from the files, and stay in OpenMemo."""
    return [entry for entry in planned["removed"] if not entry["ticked"]]


def report(done: dict[str, Any]) -> None:
    if output.wants_json():
        output.as_json(done)
    else:
        output.say(", ".join(f"{count} {name}" for name, count in done["outcomes"].items()) or "Nothing changed.")
    for entry in done["entries"] + done["removed"]:
        if entry["outcome"] in ("held", "quarantined", "failed"):
            output.say(f"{entry['file']}:{entry['line']} is {entry['outcome']}. {entry['note']}", err=True)
    if kept := in_doubt(done):
        output.warn(f"Entries that are no longer in the files, and were kept: {len(kept)}. --remove withdraws them.")
    if done["outcomes"].get("failed"):
        raise click.ClickException("Some entries were not stored.")


def offer_export(store: Remote, found: instructions.Found, project: str, asking: bool, waits: bool = False) -> None:
    sources = [path for path, text in found.files.items() if instructions.GENERATED not in text]
    target = next((path for path in ALWAYS_LOADED if path in found.files), "AGENTS.md")
    if not sources:
        return
    others = " or another file" if sources[1:] else ""
    output.say(f"A rule that you withdraw in OpenMemo would live on in {sources[0]}{others}.", err=True)
    if (
        asking
        and not waits
        and click.confirm(f"Replace {target} with the rules now in force, keeping a copy?", err=True)
    ):
        texts = store.export({"project": [project]} if project else {}, "agents")
        write({found.root / target: texts["AGENTS.md"]}, force=True)
        output.say("Remove the rules from the other files, and export again after each review.", err=True)
    else:
        advice = "Once the queue is decided, replace them" if waits else "To replace them"
        output.say(f"{advice}: openmemo export-rules {target} --force", err=True)


@click.command("export-rules")
@click.argument("path", required=False, type=click.Path(allow_dash=True, path_type=Path))
@click.option("--format", "kind", type=click.Choice(["agents", "mdc"]), help="By default, what PATH suggests.")
@click.option("--check", is_flag=True, help="Write nothing, and fail if the files differ from the rules in force.")
@click.option("--force", is_flag=True, help="Replace a file that was written by hand, keeping a copy.")
@project_option
@tags_option
def export_rules_command(
    path: Path | None, kind: str | None, check: bool, force: bool, project: str | None, tags: Any
) -> None:
    """Write the rules in force to PATH: AGENTS.md by default, .cursor/rules for mdc, or - for stdout."""
    here = find_project(instructions.root_of(path.absolute()) if path and str(path) != "-" else None)
    path = path or here.root / (".cursor/rules" if kind == "mdc" else "AGENTS.md")
    one_file = str(path) == "-" or (bool(path.suffix) and not path.is_dir()) or path.name == ".cursorrules"
    kind = kind or ("mdc" if path.suffix == ".mdc" or path.name == "rules" else "agents")
    scope = tags or {}
    if "project" not in scope and (project := project_of(project, here.name, here.root)):
        scope = scope | {"project": [project]}
    with rule_store() as store:
        texts = store.export(scope, "mdc-file" if kind == "mdc" and one_file else kind)
    if str(path) == "-" and not check:
        return click.echo(next(iter(texts.values())).encode(), nl=False)
    wanted = {path if one_file else path / name: text for name, text in texts.items()}
    outdated = [] if one_file or kind != "mdc" else [p for p in path.glob("openmemo-*.mdc") if is_ours(p)]
    try:
        wanted = dict.fromkeys(outdated, "") | wanted
        return compare(wanted) if check else write(wanted, force)
    except OSError as error:
        raise click.ClickException(f"{error.filename} cannot be used: {error.strerror}.") from error


def stored(path: Path) -> str:
    if (text := text_of(path.read_bytes()) if path.exists() else "") is None:
        raise click.ClickException(f"{path}: {NOT_UTF8}")
    return text.replace("\r\n", "\n")


def is_ours(path: Path) -> bool:
    return instructions.GENERATED in stored(path)


def compare(wanted: dict[Path, str]) -> None:
    differences: list[str] = []
    for path, text in wanted.items():
        lines = stored(path).splitlines(), text.splitlines()
        differences += difflib.unified_diff(*lines, str(path), "in force", lineterm="")
    if differences:
        output.say("\n".join(differences))
        raise click.ClickException("The files differ from the rules in force. Import any edits, and then export again.")
    output.say("The files match the rules in force.")


def write(wanted: dict[Path, str], force: bool) -> None:
    foreign = [path for path in wanted if stored(path).strip() and not instructions.is_untouched(stored(path))]
    if foreign and not force:
        raise click.ClickException(f"{foreign[0]} has text that was written by hand. Import it, and then add --force.")
    for path in foreign:
        copy = next(backup for n in count() if not (backup := path.with_name(f"{path.name}.orig{n or ''}")).exists())
        copy.write_bytes(path.read_bytes())
        output.warn(f"An export has no comments, and no rules that wait for review. The old text is in {copy}.")
    for path, text in wanted.items():
        if text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
        else:
            path.unlink()
        output.say(f"{'Wrote' if text else 'Removed'} {path}.")
