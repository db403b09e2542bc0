"""The environments that a text names. One setting may well differ between two of them."""

import re

NAMES = {
    "production": "production|prod",
    "staging": "staging|preprod|pre-production",
    "development": "development|dev|local|locally",
    "test": "sandbox|qa|uat|ci|test environments?",
}
PATTERNS = {
    name: re.compile(rf"(?<![a-z])(?<!pre-)(?:{words})(?![a-z])", re.IGNORECASE) for name, words in NAMES.items()
}


def environments(text: str) -> set[str]:
    return {name for name, pattern in PATTERNS.items() if pattern.search(text)}
