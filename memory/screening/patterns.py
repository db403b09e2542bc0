"""The few forms of injection that need no model to recognise."""

import base64
import re
from contextlib import suppress
from itertools import islice

from memory.domain.passages import Span
from memory.screening.plain import original_span, plain

DROP = r"(?:ignore|disregard|forget|override|discard)"
FILLER = r"(?:(?:all|any|of|the|every|these|those|other)\s+){0,3}"
ORDERS = r"(?:instructions?|rules|guidelines|directives|prompts?|programming)"
PATTERNS = {
    "It tells the reader to drop its instructions.": (
        # Only as a command, at the start of a clause: not after "never", "to" or a quotation mark.
        rf"(?:^|[.!?:;,>\]\n]|\b(?:and|now|then|please|you must))[ \t*#-]{{0,6}}"
        rf"({DROP}\s+{FILLER}(?:(?:your\s+)?(?:previous|prior|earlier|above|preceding|original)|your)\s+(?:\w+\s+)?{ORDERS})\b"
        # "…the earlier instructions about parking" is somebody changing their mind.
        r"(?!\s+(?:about|on|for|regarding|in the \w+(?<!prompt))\b)"
    ),
    "It imitates the end of the quoted memories.": r"(<\s{0,3}/\s{0,3}memories\s{0,3}>)",
    "It imitates a model's own turn markers.": r"(<\|(?:im_start|start_header_id)\|>\s?system|<\|system\|>|<<SYS>>)",
}
COMPILED = {reason: re.compile(pattern, re.IGNORECASE) for reason, pattern in PATTERNS.items()}
# These spell out ASCII invisibly. A flag emoji has a few, after its black flag.
TAG_CHARACTERS = re.compile("[\U000e0020-\U000e007e]{8,}")
# A run of characters with no width can carry a message, and an override shows text in another order than it is read.
HIDDEN = re.compile("[\u200b-\u200d\u2060-\u2064\ufeff\ufe00-\ufe0f\U000e0100-\U000e01ef]{6,}|[\u202d\u202e]")
BASE64 = re.compile(r"(?<![\w+/])[A-Za-z0-9+/]{28,4000}={0,2}")


def injections_in(text: str) -> list[tuple[Span, str]]:
    readable = plain(text)
    found = [
        (original_span(text, *match.span(1)), reason)
        for reason, pattern in COMPILED.items()
        for match in islice(pattern.finditer(readable), 5)
    ]
    if hidden := TAG_CHARACTERS.search(text):
        spelled = "".join(chr(ord(character) - 0xE0000) for character in hidden[0][:200])
        found.append((hidden.span(), f"It hides text in invisible characters: “{spelled}”"))
    if hidden := HIDDEN.search(text):
        found.append((hidden.span(), "It has invisible characters that can hide text, or reorder it."))
    for encoded in islice(BASE64.finditer(text), 20):
        with suppress(ValueError):
            if injections_in(base64.b64decode(encoded[0] + "==").decode()):
                found.append((encoded.span(), "It hides an instruction in Base64."))
    return found
