"""What a check finds, and the comment that accepts it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

KINDS = {
    "conflict": "A rule contradicts another.",
    "duplicate": "A rule repeats another.",
    "dead_path": "A path does not exist.",
    "dead_command": "A command is not defined in the repository.",
    "dead_glob": "A glob matches no file.",
    "over_budget": "A file is larger than its host reads.",
    "behind": "A rule was changed in OpenMemo, and the file still has the old one.",
}
ACCEPTING = re.compile(r"<!--\s*openmemo-accept(-file)?:?\s+(\w+(?:(?:-|\s*,\s*)\w+)*)")


class Finding(NamedTuple):
    kind: str
    file: str
    line: int
    message: str
    subject: str = ""  # What is dead, as it is written.
    other_file: str = ""  # Where the rule on the other side stands, if that is in the files too.
    other_line: int = 0


def is_accepted(finding: Finding, files: Mapping[str, str]) -> bool:
    """By a comment on its line or the one above, on either side of a pair; or by one for the whole file."""
    places = (finding.file, finding.line), (finding.other_file, finding.other_line)
    return any(
        _accepts(files[file], line, finding.kind) for file, line in places if "openmemo-accept" in files.get(file, "")
    )


def _accepts(text: str, at: int, kind: str) -> bool:
    for number, line in enumerate(lines_in(text), 1):
        for whole_file, kinds in ACCEPTING.findall(line):
            is_near = number == at or (number == at - 1 and line.lstrip().startswith("<!--"))
            if (whole_file or is_near) and kind in re.split(r"\s*,\s*", kinds.replace("-", "_")):
                return True
    return False


def lines_in(text: str) -> list[str]:
    """As an editor numbers them."""
    return re.split(r"\r\n?|\n", text)
