"""A briefing that is longer than one value. Several hooks run for the event, and each carries one part."""

from collections.abc import Callable
from typing import Any

from openmemo import files
from openmemo.briefing.session import Session, path_of

Made = tuple[list[tuple[str, list[str]]], str]  # Each part's text and rules, and a warning.


def take_part(session: str, event: dict[str, Any], make: Callable[[], Made]) -> tuple[str, str]:
    """Return this hook's text and warning. Whichever hook comes first makes them all. The session must be locked."""
    (number, count), scope = event["openmemo_part"], event.get("openmemo_scope")
    name = files.name_for(repr({key: value for key, value in event.items() if not key.startswith("openmemo_")}))
    path = path_of(session).with_suffix(".parts")
    waiting, warning = files.read_json(path) or {}, ""
    if waiting.get("event") == name and waiting["scope"] != scope:
        return "", ""  # The user's settings and the project's both have these hooks, and the others came first.
    if waiting.get("event") != name or str(number) not in waiting["parts"]:
        settle(session)
        parts, warning = make()
        padded = [*parts, *[("", [])] * (count - len(parts))]
        waiting = {"event": name, "scope": scope, "parts": {str(n): part for n, part in enumerate(padded, 1)}}
    text, _ = waiting["parts"].pop(str(number))
    try:
        files.write_json(path, waiting)
    except OSError as error:
        if count > 1:
            warning += f" OpenMemo cannot write {path.parent}, so rules may be missing: {error.strerror}."
    return text, warning.strip()


def settle(session: str) -> None:
    """The rules in parts that no hook came for did not arrive."""
    path = path_of(session).with_suffix(".parts")
    if waiting := files.read_json(path):
        if lost := [id for _, ids in waiting["parts"].values() for id in ids]:
            record = Session(session)
            record.take_back(lost)
            record.behind = True
            record.save()
        path.unlink(missing_ok=True)
