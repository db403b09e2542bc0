"""What looks like a path in a text."""

import re

PATH_IN_TEXT = re.compile(r"[\w.~@/\\-]+")


def paths_in(text: str) -> set[str]:
    words = (word.rstrip(".") for word in PATH_IN_TEXT.findall(text))
    return {word for word in words if len(word) <= 300 and ("." in word or "/" in word or "\\" in word)}
