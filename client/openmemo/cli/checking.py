import time
from pathlib import Path
from typing import Any

import click

from openmemo import git, instructions
from openmemo.checks import local, reports
from openmemo.checks.checkouts import Commit, GitCheckout
from openmemo.checks.findings import Finding, is_accepted
from openmemo.cli import output
from openmemo.cli.options import json_option, personal_connection, project_option
from openmemo.code.facts import Unreadable
from openmemo.code.sources import Tree
from openmemo.errors import NotConfigured, Unreachable
from openmemo.rule_files import KNOWN

NEED_A_SERVER = ["conflict", "duplicate", "behind"]
LONGEST_WAIT = 600  # Seconds, for another check with the same key.


@click.command("check-rules")
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(exists=True, path_type=Path))
@click.option("--base", metavar="REF", help="Report only what has come about since this commit or branch.")
@click.option("--sarif", is_flag=True, help="Print SARIF, for code scanning.")
@click.option("--github", is_flag=True, help="Print annotations, for GitHub Actions.")
@click.option("--patch", is_flag=True, help="Print only the patch that brings the files up to date, for `git apply`.")
@click.option("--offline", is_flag=True, help="Run only the checks that need no server.")
@project_option
@json_option
def check_rules_command(
    paths: tuple[Path, ...],
    base: str | None,
    sarif: bool,
    github: bool,
    patch: bool,
    offline: bool,
    project: str | None,
) -> None:
    """Check instruction files for conflicts, repeats, and names that are no longer there. Exits 1 on a finding."""
    if sarif + github + patch + output.wants_json() > 1:
        raise click.UsageError("Give only one of --json, --sarif, --github and --patch.")
    paths = paths or (Path(),)
    try:
        found = instructions.collect(paths)
        tree = Tree(found.root)
        findings = local.check(found.files, GitCheckout(tree))
    except Unreadable as error:
        raise click.ClickException(str(error)) from error
    request: dict[str, Any] = {"files": found.files, "project": found.project if project is None else project}
    request["whole"] = found.is_whole(paths)
    if base and (before := _base_of(tree, base)):
        request["base"] = {
            path: before.read(path) for path in before.files if path in found.files or KNOWN.fullmatch(path)
        }
        findings = local.new_since(findings, found.files, request["base"], before)
    notes = [*found.notes, *([] if found.files else ["Found no instruction file, such as AGENTS.md."])]
    answer, problem = ({}, "--offline was given.") if offline else _ask_server(request) if found.files else ({}, "")
    if patch:
        if problem:
            raise click.ClickException(f"The patch comes from the server. {problem}")
        for note in answer.get("notes", []):
            output.warn(note)
        return click.echo(answer.get("patch", "").encode(), nl=False)
    notes += [*answer.get("notes", []), *([f"Left out {', '.join(NEED_A_SERVER)}: {problem}"] if problem else [])]
    findings += [Finding(**row) for row in answer.get("findings", [])]
    findings = sorted((f for f in findings if not is_accepted(f, found.files)), key=lambda f: (f.file, f.line, f.kind))
    prefix = git.text(found.root, "rev-parse", "--show-prefix") if sarif or github else ""
    if output.wants_json():
        left_out = NEED_A_SERVER if problem else []
        records = list(map(reports.as_record, findings))
        output.as_json({"findings": records, "left_out": left_out, "notes": notes, "patch": answer.get("patch", "")})
    elif sarif:
        output.as_json(reports.as_sarif(findings, notes, prefix))
    elif github:
        for line in (
            *(reports.as_annotation(f, prefix) for f in findings),
            *(f"::warning::{reports.escaped(n)}" for n in notes),
        ):
            output.say(line)
    else:
        _print(findings, notes, len(found.files), has_patch=bool(answer.get("patch")))
    click.get_current_context().exit(1 if findings else 0)


def _base_of(tree: Tree, name: str) -> Commit | None:
    """Where this branch left it. None for HEAD before the first commit."""
    if not (commit := git.commit_named(tree.root, name)):
        if name == "HEAD" and git.text(tree.root, "rev-parse", "--git-dir"):
            return None
        raise click.BadParameter(
            f"git knows no commit {name!r} here. In CI, fetch the history first.", param_hint="--base"
        )
    return Commit(tree, git.text(tree.root, "merge-base", commit, "HEAD") or commit)


def _ask_server(request: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """Return its answer, or why there is none. It works for a while on each request, and says where to go on."""
    found: dict[str, Any] = {"findings": [], "notes": []}
    start, deadline = 0, time.monotonic() + LONGEST_WAIT
    try:
        with personal_connection() as memory:
            while True:
                try:
                    answer = memory.ask_patiently("rules/check", None, request | {"start": start})
                except Unreachable as error:
                    if error.status != 429 or time.monotonic() > deadline:
                        raise
                    time.sleep(error.retry_after or 1)
                    continue
                found["findings"] += answer["findings"]
                found |= {"notes": list(dict.fromkeys(found["notes"] + answer["notes"])), "patch": answer["patch"]}
                if (start := answer["next"]) is None:
                    return found, ""
    except (NotConfigured, Unreachable) as error:
        return found, str(error)


def _print(findings: list[Finding], notes: list[str], files: int, *, has_patch: bool) -> None:
    for finding in findings:
        output.say(reports.as_line(finding))
    for note in notes:
        output.warn(note)
    if has_patch:
        output.say("To bring the files up to date: openmemo check-rules --patch | git apply", err=True)
    counted = f"{len(findings) or 'No'} finding{'s' * (len(findings) != 1)} in {files} file{'s' * (files != 1)}."
    hint = (
        f" To accept one, put <!-- openmemo-accept {findings[0].kind} --> on its line, or above it." if findings else ""
    )
    output.say(counted + hint, err=True)
