"""An import's preview in a terminal, and the questions that settle it."""

import shutil
import textwrap
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, zip_longest
from typing import Any

import click

from openmemo.cli import output
from openmemo.guards.form import as_line

Entry = dict[str, Any]
LISTED = 60
ANSWERS: dict[str, tuple[str, dict[str, Any]]] = {
    "k": ("keep both", {"resolution": "keep_both"}),
    "r": ("replace the other", {"resolution": "replace"}),
    "e": ("make it an exception to the other", {"resolution": "override"}),
    "i": ("import it, it is harmless", {"release": True}),
    "s": ("skip its whole entry", {"ticked": False}),
    "l": ("decide later, in the queue", {}),
}
FITS = {"e": "overridable", "r": "replaceable"}  # The answers that only some conflicts allow.


def show(planned: dict[str, Any], *, whole: bool = True, with_decisions: bool = True) -> None:
    """Print an import's preview. Unless `whole`, a long list of new rules is only counted."""
    if output.wants_json():
        return output.as_json(planned)
    entries = planned["entries"] + planned["removed"]
    changes = [entry for entry in entries if entry["status"] != "unchanged"]
    for file, group in groupby(changes, lambda entry: entry["file"]):
        _show_outline(file, list(group), briefly=not whole and len(changes) > LISTED)
    for entry in to_settle(planned) if with_decisions else ():
        _show_flags(entry)
        _show_conflicts(entry)
    for pair in planned["duplicates"] if whole else ():
        output.say(f"\n{_place(pair['entry'])} says the same as {_place(pair['other'])}.")
    for note in planned["notes"]:
        output.warn(note)
    statuses = Counter("moved" if entry.get("moved") else entry["status"] for entry in entries)
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    flagged = sum(bool(entry.get("flags")) for entry in entries)
    summary = f"\nFor {planned['project'] or 'every project'}: {counts or 0}. Conflicts: {len(planned['conflicts'])}."
    output.say(f"{summary} Flagged: {flagged}." if flagged else summary)


def to_settle(planned: dict[str, Any]) -> list[Entry]:
    return [entry for entry in planned["entries"] if entry["ticked"] and (entry.get("flags") or _conflicts(entry))]


def ask_about(entry: Entry) -> dict[str, Any]:
    """Ask about an entry that is flagged or in conflict, and return the choice."""
    choice: dict[str, Any] = {"index": entry["index"]}
    if entry.get("flags"):
        _show_flags(entry)
        choice |= _ask("isl")
    if (conflicts := _conflicts(entry)) and choice.get("ticked", True):
        _show_conflicts(entry)
        if (shown := conflicts[0].get("sentences")) and len(entry["content"]) > 2 * len(shown[0]):
            output.say(f"All of {_place(entry)}: {' '.join(entry['content'].split())}")
        fitting = [key for key, name in FITS.items() if all(finding.get(name) for finding in conflicts)]
        choice |= _ask("".join(["k", *fitting, "sl"]))
    return choice


def withdraws(entry: Entry) -> bool:
    output.say(f"No longer in {entry['file']}: {entry['previous'] or entry['content']}", err=True)
    return click.confirm("Withdraw it?", default=entry["ticked"], err=True)


def _ask(keys: str) -> dict[str, Any]:
    offered = ", ".join(f"[{key}] {ANSWERS[key][0]}" for key in keys)
    keyed = click.prompt(offered, "l", type=click.Choice(list(keys), False), show_choices=False, err=True)
    return ANSWERS[keyed][1]


def _conflicts(entry: Entry) -> list[dict[str, Any]]:
    return [finding for finding in entry["findings"] if finding["verdict"] != "duplicate"]


def _show_outline(file: str, entries: list[Entry], *, briefly: bool) -> None:
    rules, paths = sum(entry["mandatory"] for entry in entries), ", ".join(entries[0]["paths"])
    counts = "1 rule" if rules == 1 else f"{rules} rules"
    if rules < len(entries):
        counts += f", {len(entries) - rules} described"
    title = f"{file} (for {paths})" if paths else file
    output.say(f"{title}: {counts}" if briefly else f"\n{title}: {counts}")
    listed = [entry for entry in entries if not briefly or _stands_out(entry)]
    for section, group in groupby(listed, lambda entry: entry.get("section", [])):
        if section:
            output.say(f"  {' > '.join(section)}")
        for entry in group:
            left_out = entry["status"] in ("new", "changed") and not entry["ticked"]
            marks = ["" if entry["status"] == "new" else entry["status"], "" if entry["mandatory"] else "memory"]
            label = ", ".join(filter(None, [*marks, "left out" if left_out else "", entry["note"]]))
            output.say(f"  {entry['line']:>5}  {f'({label}) ' if label else ''}{' '.join(entry['content'].split())}")
            for guard in (guard for guard in entry.get("suggested_guards", []) if guard not in entry["guards"]):
                output.say(f"         It could have the guard `{as_line(guard)}`. Add that on its page, once it is in.")


def _stands_out(entry: Entry) -> bool:
    """Anything but a new rule. A description must be seen, since it will not always reach an agent."""
    is_plain = entry["status"] in ("new", "duplicate") and entry["mandatory"]
    return bool(not is_plain or entry["note"] or entry.get("suggested_guards"))


def _show_conflicts(entry: Entry) -> None:
    for finding in _conflicts(entry):
        output.say("\nConflict." if finding["verdict"] == "conflict" else f"\nHeld. {finding['reason']}")
        sides = (entry, finding["other"])
        sentences = finding.get("sentences") or [side["content"] for side in sides]
        pairs = zip(sides, sentences, strict=True)
        columns = [[_place(side), *side.get("section", [])[-1:], text] for side, text in pairs]
        for line in _side_by_side(*columns):
            output.say(line)


def _show_flags(entry: Entry) -> None:
    from openmemo.rules.words import visible  # Slow to import, and every command imports this module.

    for flag in entry.get("flags", []):
        before, found, after = (" ".join(visible(part).split()) for part in flag["excerpt"])
        output.say(f"\nFlagged: {_place(entry)}, in its {flag['field']}. {flag['reason']}")
        output.say(f"  {before} >>{found}<< {after}".rstrip())


def _side_by_side(left: list[str], right: list[str]) -> Iterator[str]:
    width = max((min(shutil.get_terminal_size().columns, 140) - 5) // 2, 20)
    columns = [[line for text in side for line in textwrap.wrap(text, width)] for side in (left, right)]
    return (f"  {ours:<{width}} | {theirs}".rstrip() for ours, theirs in zip_longest(*columns, fillvalue=""))


def _place(side: Entry) -> str:
    return f"{side['file']}:{side['line']}" if "file" in side else "a rule in force"
