"""Notices of rules that no longer stand in the words that an agent has read."""

import os
from collections.abc import Collection, Iterator

from openmemo.briefing.loaded import Loaded
from openmemo.briefing.session import Session
from openmemo.governed import notice
from openmemo.rulebook import Book
from openmemo.rules import overrides, tags, wording
from openmemo.rules.outline import own_text

QUOTED, BINDS = 300, "no longer binds you: "


def catch_up(session: Session, book: Book, stated: Collection[str], *, current: bool) -> None:
    """Queue a notice for each change that the agent has not heard of. Only a `current` book can withdraw a rule."""
    outdated = dict(outdated_in_files(Loaded(session.loaded), book, stated, session.folder))
    # The same text may be found under another name, once the host has shown what it really loaded.
    told = {line.partition(BINDS)[2] for line in session.outdated if line not in session.untold}
    news = {line.partition(BINDS)[2]: line for line in outdated}
    session.untold = [line for line in session.untold if line not in session.outdated]
    session.untold += [line for text, line in news.items() if text not in told]
    session.outdated = outdated
    rules = [rule for rule, _ in overrides.standing(book.rules, stated)]
    standing = {rule.id: rule.content for rule in rules}
    applying = {rule.content for rule in rules if tags.admits(rule.tags, stated)}  # It may have been put back.
    for id, text in list(session.given.items()) if current else ():
        if standing.get(id) != text:
            if id not in outdated.values() and text not in applying:
                change = "Reworded" if id in standing else "Withdrawn"
                session.untold.append(notice(f"{change}, so this text {BINDS}{quoted(text)}"))
            session.take_back([id])
            session.cells.pop(id, None)
            del session.given[id]


def outdated_in_files(loaded: Loaded, book: Book, stated: Collection[str], folder: str) -> Iterator[tuple[str, str]]:
    """Yield a notice, and the rule's id, for each passage of the files that was replaced or withdrawn."""
    projects = set(tags.values(stated, "project"))
    retired = {old["fingerprint"]: old for old in book.retired if not old["projects"] or projects & {*old["projects"]}}
    if not (retired and loaded.texts):
        return
    rules = [rule for rule in book.rules if tags.admits(rule.tags, stated)]
    standing = [set(wording.lines_of(own_text(rule))) for rule in rules if loaded.has(rule)]
    for fingerprint, name, lines in loaded.passages({old["lines"] for old in retired.values()}):
        # A rule that was put back, or that has grown by a line, holds its old text.
        if (old := retired.get(fingerprint)) and not any(kept.issuperset(lines) for kept in standing):
            where = os.path.relpath(name, folder) if os.path.isabs(name) else name  # noqa: PTH117
            change = "Replaced" if old["replaced"] else "Withdrawn"
            yield notice(f"{change}, so this text in {where} {BINDS}{quoted(' '.join(lines))}"), old["id"]


def quoted(text: str) -> str:
    line = " ".join(text.split())
    return f'"{line[:QUOTED]}..."' if len(line) > QUOTED else f'"{line}"'
