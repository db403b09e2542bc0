"""Whether a path or a glob that a rule names is dead. In doubt it is not, since a noisy check gets switched off."""

import posixpath
import re
from collections.abc import Collection, Iterator

from openmemo.checks.checkouts import Checkout
from openmemo.checks.mentions import Mention
from openmemo.rules import globs

EXTENSIONS = """md mdc mdx rst txt json jsonc yaml yml toml ini cfg conf xml lock csv sql proto graphql env sh bash ps1
    bat py pyi ipynb js jsx mjs cjs ts tsx mts vue svelte css scss html go rs rb java kt swift cs c h cc cpp hpp php ex
    exs lua tf mk nix zig gradle png svg"""
BUILT = re.compile(
    r"(?:^|/)(?:dist|_?build|target|out|_?site|coverage|htmlcov|tmp|temp|logs?|\.?cache|\.next|\.local)(?:/|$)"
)
ADDRESS = re.compile(r"[\w.-]+\.(?:com|org|io|net|dev|in|ai|co|land)/|(?:origin|upstream|refs)/")
PLACEHOLDER = re.compile(
    r"(?:^|[/_.-])(?:(?i:foo|bar|baz|x+|xyz|my|your|some|something|name|path/to|example|sample|yyyy|nnn+)|[Mm]y(?!py|sql)\w+"
    r"|[A-Z]\w*Name|v?[XN](?:\.[YZM])+)(?:$|[/_.-])|\.\.\.|[<{$]"
)
# What comes after these words is an example, is yet to be made, or is known not to be there.
NOT_A_CLAIM = re.compile(
    r"\b(?:e\.g|for (?:example|instance)|examples?|such as|like|say|creat\w+|add(?:ing|s)?|generat\w+|new|save\w*"
    r"|writ\w+ (?:\w+ ){0,3}(?:to|in)|outputs?|if|optional\w*|branch\w*|no|not|instead of|rather than|former\w*|old"
    r"|removed|deleted|renamed|replaced|legacy|used to|previous\w*)\b",
    re.IGNORECASE,
)
FORBIDS_A_CHANGE = re.compile(r"\bnot (?=(?:\w+ )?(?:edit|modify|change|touch|run))", re.IGNORECASE)
IN_THE_PAST = re.compile(r"\b(?:former\w*|old|removed|deleted|renamed|replaced|used to|previous\w*|no longer)\b", re.I)


def places_of(path: str, homes: Collection[str]) -> list[str]:
    """Where it may be: under each folder that its file belongs to, and the top."""
    return list(dict.fromkeys(posixpath.normpath(posixpath.join(home, path)) for home in (*homes, "")))


def dead_among(
    mentions: Collection[Mention], homes: Collection[str], checkout: Checkout
) -> Iterator[tuple[Mention, bool]]:
    """Yield each dead path, and whether git remembers it."""
    missing = [mention for mention in mentions if _is_missing(places_of(mention.text, homes), checkout)]
    gone = checkout.once_had({place for mention in missing for place in places_of(mention.text, homes)})
    for mention in missing:
        places, ending = places_of(mention.text, homes), re.sub(r"^(?:\.\.?/)+|/$", "", mention.text)
        is_elsewhere = checkout.has_somewhere(ending)
        if gone.intersection(places) and is_plainly_a_path(mention) and not IN_THE_PAST.search(mention.before):
            if "/" in ending or not is_elsewhere:
                yield mention, True
        elif _is_claimed(mention, places, checkout) and (mention.kind == "link" or not is_elsewhere):
            yield mention, False


def _is_missing(places: list[str], checkout: Checkout) -> bool:
    inside = [place for place in places if not place.startswith("..")]
    return bool(inside) and not any(place == "." or checkout.has(place) or checkout.ignores(place) for place in inside)


def is_plainly_a_path(mention: Mention) -> bool:
    """`test` is a word, though there was once a folder of that name."""
    return mention.kind == "link" or bool(re.search(r"[/.]|^[A-Z]\w+file$", mention.text))


def has_extension(path: str) -> bool:
    return posixpath.splitext(path)[1][1:] in EXTENSIONS.split()


def _is_claimed(mention: Mention, places: list[str], checkout: Checkout) -> bool:
    """Whether the text says that it is there, with nothing else to go by."""
    path = mention.text.removeprefix("./")
    if mention.kind == "word" or ADDRESS.match(path) or PLACEHOLDER.search(path) or BUILT.search(path):
        return False
    if mention.kind == "link":
        return has_extension(path) or "/" in path
    if NOT_A_CLAIM.search(FORBIDS_A_CHANGE.sub("", mention.before)):
        return False
    folder = posixpath.dirname(path.rstrip("/"))
    is_rooted = checkout.has(places[-1].partition("/")[0]) or bool(
        folder and (checkout.has_somewhere(folder) or any(checkout.has(posixpath.dirname(place)) for place in places))
    )
    # If not even its first folder is here, it is more likely another repository's, or an example.
    return mention.text.startswith("./") or (is_rooted and (has_extension(path) or "." not in posixpath.basename(path)))


def matches_nothing(glob: str, homes: Collection[str], checkout: Checkout) -> bool:
    """As a rule's trigger would match, from any of the folders. One into what git ignores is not dead."""
    fixed = re.split(r"[*?{[]", glob)[0].rpartition("/")[0].strip("/")
    if fixed and any(checkout.ignores(place) or place in checkout.submodules for place in places_of(fixed, homes)):
        return False
    files = [globs.folded(path.removeprefix(f"{home}/")) for home in (*homes, "") for path in checkout.files]
    return not globs.matches([glob], files)


def is_dead_in_text(mention: Mention, homes: Collection[str], checkout: Checkout) -> bool:
    """For a glob in a rule's text, which may be meant from any folder."""
    glob = mention.text
    is_claimed = not (
        PLACEHOLDER.search(glob.replace("{", "")) or BUILT.search(glob) or NOT_A_CLAIM.search(mention.before)
    )
    is_rooted = checkout.has_somewhere(glob.partition("/")[0])
    return (
        is_claimed
        and not is_ruled_out(mention)
        and is_rooted
        and not ADDRESS.match(glob)
        and matches_nothing(f"**/{glob}", homes, checkout)
        and matches_nothing(glob, homes, checkout)
    )


def is_ruled_out(mention: Mention) -> bool:
    """Whether a command is only named as one not to use, or as an example."""
    return bool(
        re.search(
            r"(?i)\b(?:never|not|no|don['’]t|avoid|instead of|rather than|e\.g|such as|like|if)\b", mention.before
        )
    )
