"""Rules for different files are about different things, unless their words say otherwise. No database."""

import re
from functools import lru_cache
from itertools import product, takewhile

from governance import tags
from memory.judge.nomination import Profile
from openmemo.rules.globs import expand
from openmemo.rules.matching import Triggered

WILDCARD = re.compile(r"[*?\[\]]")
EVERYWHERE = re.compile(
    r"\b(?:everywhere|(?:repo|repository|project|monorepo)-wide"
    r"|(?:whole|entire|(?:across|throughout|anywhere in) th\w+) (?:repo|repository|project|monorepo|codebase)"
    r"|(?:all|every|any) (?:other )?(?:languages?|packages?|folders?|director(?:y|ies)))\b",
    re.IGNORECASE,
)
LANGUAGES = {"py": "Python", "go": "Go", "rs": "Rust", "ts": "TypeScript", "js": "JavaScript", "rb": "Ruby"}
LANGUAGES |= {"java": "Java", "kt": "Kotlin", "swift": "Swift", "sql": "SQL", "md": "Markdown", "php": "PHP"}


def meet(a: Triggered, profile_a: Profile, b: Triggered, profile_b: Profile) -> bool:
    """Whether the two rules can be about the same file."""
    if not (a.paths and b.paths) or any(tags.within(rule.tags, *tags.TRIGGERING) for rule in (a, b)):
        return True
    paths_a, paths_b = tuple(a.paths), tuple(b.paths)
    return may_overlap(paths_a, paths_b) or _mentions(profile_a, paths_b) or _mentions(profile_b, paths_a)


@lru_cache(maxsize=4096)
def may_overlap(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    """False only if they begin with different folders, or name files with different endings."""
    for x, y in product(*([variant.lower() for glob in globs for variant in expand(glob)] for globs in (a, b))):
        same_way = all(ours == theirs for ours, theirs in zip(_folders(x), _folders(y), strict=False))
        if same_way and (_ending(x).endswith(_ending(y)) or _ending(y).endswith(_ending(x))):
            return True
    return False


def _folders(glob: str) -> list[str]:
    """Those that every match begins with. As in .gitignore, a glob with no slash inside it matches at any depth."""
    parts = glob.strip("/").split("/") if "/" in glob.rstrip("/") else []
    return list(takewhile(lambda part: not WILDCARD.search(part), parts))


def _ending(glob: str) -> str:
    return found[1] if (found := re.search(r"\*(\.[\w.]+)$", glob)) else ""


def _mentions(profile: Profile, globs: tuple[str, ...]) -> bool:
    names = _names(globs)
    texts = (statement.text for statement in profile.statements)
    return any(EVERYWHERE.search(text) or (names and names.search(text)) for text in texts)


@lru_cache(maxsize=4096)
def _names(globs: tuple[str, ...]) -> re.Pattern[str] | None:
    names = set()
    for spelling in (variant for glob in globs for variant in expand(glob)):
        folders, ending = _folders(spelling), _ending(spelling)
        names.add(f"{folders[0]}/" if len(folders) == 1 else "/".join(folders))
        names |= {f"*{ending}", LANGUAGES.get(ending[1:], "")} if ending else set()
    spelled = [re.escape(name) + (r"\b" if name[-1].isalnum() else "") for name in sorted(names - {""})]
    return re.compile(rf"(?<![\w/])(?:{'|'.join(spelled)})") if spelled else None
