"""The paths in a text, and the names that a repository might have for each. When in doubt, there is one more."""

import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

LONGEST_PATH, MOST_CUTS = 300, 12
PATH_IN_TEXT = re.compile(r"[\w.~@/\\-]+")
# With whatever else a name may hold, as in app/(shop)/[id]/+page.svelte.
WIDE_PATH = re.compile(r"(?:\\ |(?!\]\()[^\s\"'`<>|,;，。、；：！？（）「」『』“”‘’])+")
QUOTED_PATH = re.compile(r"(?=[\"'`]([^\s\"'`/]+(?: [^\s\"'`/]+){0,3}/[^\n\"'`]{0,300})[\"'`])")
BARE_NAME = re.compile(r"@\w+|[A-Z]\w+file")
UNSPACED_FROM = "\u0e00"  # Thai. From here on, most scripts put no space between a word and a path.

ABSOLUTE = re.compile(r"/|~/|\.\./|[A-Za-z]:/")
VARIABLE_ROOT = re.compile(r"[$%<]|\.{3}/|…/")
PREFIX = re.compile(r"[@#]|[abciow]/")  # A mention in a prompt, or a side of a diff.
SHELL_ESCAPE = re.compile(r"\\([][ (){}$&+@'])")
GIT_ESCAPES = re.compile(r"(?:\\[23][0-7]{2})+")
POSITION = re.compile(r":\d|::|#L\d")


def paths_in(text: str) -> set[str]:
    """Return what looks like a path, once for each place where it might begin and end."""
    text = unicodedata.normalize("NFC", text)
    words = {*PATH_IN_TEXT.findall(text), *WIDE_PATH.findall(text), *QUOTED_PATH.findall(text)}
    found = {word for word in words if BARE_NAME.fullmatch(word)}
    for word in filter(_is_like_path, words):
        if not word.isascii():
            spaced = "".join(" " if letter >= UNSPACED_FROM else letter for letter in word)
            found.update(cut for part in spaced.split() if _is_like_path(part) for cut in _cuts(part))
        found.update(_cuts(word))
    return {path for path in found if len(path) <= LONGEST_PATH and (_is_like_path(path) or BARE_NAME.fullmatch(path))}


def _is_like_path(word: str) -> bool:
    return "." in word or "/" in word or "\\" in word


def _cuts(word: str) -> Iterator[str]:
    """The word, and what is left without the punctuation or the prose before its first slash and after its last."""
    if len(word) > 2 * LONGEST_PATH:
        return
    first, last = word.find("/"), word.rfind("/")
    starts, ends = [], []
    if not (word.isascii() and PATH_IN_TEXT.fullmatch(word) and "_" not in (word[0], word[-1])):
        starts = [i + 1 for i in range(first) if word[i] in "([{*_:=" or word[i] >= UNSPACED_FROM]
        starts += [i for i in range(first) if word[i] >= UNSPACED_FROM]
        ends = [i for i in range(last + 1, len(word)) if word[i] in "([{)]}*:#?!" or word[i] >= UNSPACED_FROM]
    for start in {0, *sorted(set(starts))[-MOST_CUTS:]}:
        for end in {len(word), len(word.rstrip("._")), *ends[:MOST_CUTS]}:
            yield word[start:end].rstrip(".")


def spellings(files: Iterable[str]) -> set[str]:
    """Each file as a repository might name it. An absolute path does not say where that root is."""
    found: set[str] = set()
    for written in (form for file in files for form in _decoded(file.strip())):
        path = unicodedata.normalize("NFC", written).replace("\\", "/").lower().removeprefix("file:")
        for form in {path, path[prefix.end() :] if (prefix := PREFIX.match(path)) else path}:
            parts = (normal := posixpath.normpath(form)).split("/")
            rootless = ABSOLUTE.match(normal) or VARIABLE_ROOT.match(normal)
            names = {"/".join(parts[i:]) for i in range(len(parts) if rootless else 1) if parts[i]}
            found |= names
            if form.endswith(("/", "/.")) or "." not in parts[-1][1:]:  # It may be a folder.
                found.update(f"{name}/" for name in names)
    return found - {".", "./"}


def _decoded(file: str) -> set[str]:
    """As it is, and without the escapes of a URL, a shell or git, and the line number of a compiler."""
    position = POSITION.search(file, file.rfind("/") + 1)
    forms = {file, file[: position.start()] if position else file}
    if "%" in file or "\\" in file:
        forms |= {decoded for form in forms for decoded in (unquote(form), SHELL_ESCAPE.sub(r"\1", form))}
        forms.add(GIT_ESCAPES.sub(_from_octal, file))
    return forms


def _from_octal(found: re.Match[str]) -> str:
    return bytes(int(digits, 8) for digits in found[0].split("\\")[1:]).decode(errors="replace")
