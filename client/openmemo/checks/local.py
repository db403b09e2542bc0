"""Running the checks that need no server, on a checkout or on what a change does to one."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from openmemo.checks import paths
from openmemo.checks.budgets import over_budget
from openmemo.checks.checkouts import Checkout
from openmemo.checks.commands import Definitions
from openmemo.checks.findings import Finding, lines_in
from openmemo.checks.mentions import mentions_in
from openmemo.rule_files import GLOB_FIELDS, convention_of
from openmemo.rules import front_matter


def check(files: Mapping[str, str], checkout: Checkout) -> list[Finding]:
    defined = Definitions(checkout)
    found = [finding for file, text in files.items() for finding in dead_in(file, text, checkout, defined)]
    found += [finding for file, text in files.items() for finding in _dead_triggers(file, text, checkout)]
    return [*found, *over_budget(files)]


def new_since(
    found: list[Finding], files: Mapping[str, str], base_files: Mapping[str, str], base: Checkout
) -> list[Finding]:
    """Those that the base did not have. A finding is the same one wherever its line has moved to."""

    def identity(finding: Finding, texts: Mapping[str, str]) -> tuple[str, str, str]:
        line = lines_in(texts[finding.file])[finding.line - 1].strip()
        return finding.kind, finding.subject, line if finding.subject else finding.file

    earlier = Counter(identity(finding, base_files) for finding in check(base_files, base))
    new = []
    for finding in found:
        earlier[key := identity(finding, files)] -= 1
        new += [finding] if earlier[key] < 0 else []
    return new


def homes_of(file: str) -> list[str]:
    """The folder that a file is in, and the one that it is about."""
    return [home for home in dict.fromkeys([posixpath.dirname(file), convention_of(file)[0].rstrip("/")]) if home]


def dead_in(file: str, text: str, checkout: Checkout, defined: Definitions) -> list[Finding]:
    """The paths, globs and commands in a text that are not there, each once for a line."""
    mentions, homes = list(mentions_in(text)), homes_of(file)
    named = [mention for mention in mentions if mention.kind in ("path", "link", "word")]
    found = [
        Finding(
            "dead_path",
            file,
            mention.line,
            f"`{mention.text}` {'has been deleted or moved' if was_there else 'does not exist'}.",
            mention.text,
        )
        for mention, was_there in paths.dead_among(named, homes, checkout)
    ]
    for mention in mentions:
        if mention.kind == "glob" and paths.is_dead_in_text(mention, homes, checkout):
            found.append(Finding("dead_glob", file, mention.line, f"`{mention.text}` matches no file.", mention.text))
        elif (
            mention.kind == "command"
            and (missing := defined.missing(mention.words))
            and not paths.is_ruled_out(mention)
        ):
            message = f"`{mention.text}`: there is no `{missing[0]}` {missing[1]}."
            found.append(Finding("dead_command", file, mention.line, message, missing[0]))
    return list({(finding.line, finding.subject.removeprefix("./")): finding for finding in found}.values())


def _dead_triggers(file: str, text: str, checkout: Checkout) -> Iterator[Finding]:
    """Of a list of file types, one that the repository happens to lack is no fault."""
    lines = lines_in(text.removeprefix("\ufeff"))
    fields = front_matter.split("\n".join(lines))[0] if convention_of(file)[1].scoped_by_front_matter else {}
    if str(fields.get("alwaysApply")).lower() == "true":
        return
    listed = [glob for name in GLOB_FIELDS for glob in front_matter.listed(fields.get(name, [])) if glob[0] != "!"]
    spellings = {glob: {glob, glob.replace("\\", "/")} for glob in listed}  # A backslash may part folders, or escape.
    dead = [
        glob for glob in listed if all(paths.matches_nothing(way, homes_of(file), checkout) for way in spellings[glob])
    ]
    for glob in dead:
        folder = re.split(r"[*?{[]", glob)[0].rpartition("/")[0]
        is_a_type = "*" in glob and (not folder or checkout.has_somewhere(folder.strip("./")))
        if dead == listed or not is_a_type:
            line = next((number for number, written in enumerate(lines, 1) if glob in written), 1)
            never = ", so these rules never apply" if dead == listed else ""
            yield Finding("dead_glob", file, line, f"`{glob}` matches no file{never}.", glob)
