import re
from collections.abc import Collection

from openmemo.rules.tags import fold

LONGEST_NOISE = 60


def is_noise(content: str, noise_words: Collection[str]) -> bool:
    """Whether it is pleasantries and nothing else. Shortness alone is never noise: "Use uv" is worth keeping."""
    if len(content) > LONGEST_NOISE:
        return False
    words = re.findall(r"\w+", fold(content))
    return all(word in noise_words for word in words) if words else not content.strip(" \n\t.,!?…")
