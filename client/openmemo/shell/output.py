"""What a few commands print, for the command that takes its arguments from them."""

import posixpath
from collections.abc import Sequence

from openmemo.shell.options import GIT_VALUED, parse, program_of

START, ROOT = "$START", "$ROOT"  # The folder in which the script began, and the top of its repository.
SOME_FILE = "…"  # In a path: a file of that folder, whose name is not known.
PASSING_ON = ("sort", "uniq", "head", "tail", "tee", "tr", "tac", "shuf")
SEARCHING = ("grep", "egrep", "rg", "ag")
SEARCH_VALUED = "-e -f -m -g -t -A -B -C --include --exclude --exclude-dir --glob --type"
NAMING = ("-name", "-iname")
NARROWING = ("-not", "!", "-prune", "-regex", "-empty", "-newer", "-mtime", "-mmin", "-size", "-perm", "-user")
EXECUTING = ("-exec", "-execdir", "-ok", "-okdir")


def printed_by(words: Sequence[str], given: str | None, folder: str) -> str | None:
    """Return what the command prints when it is `given` that input, or None if that is not known.

    Files that only the disk could name come as a glob, or as `SOME_FILE`.
    """
    program, rest = program_of(words[0]), list(words[1:])
    if program == "echo":
        return " ".join(rest[1:] if rest[:1] in (["-n"], ["-e"]) else rest)
    if program == "printf":
        return "\n".join(rest[1:] or rest).replace("\\n", "\n")
    if program == "pwd":
        return working_folder(folder)
    if program in ("which", "realpath", "readlink") or (program == "command" and "-v" in rest):
        return "\n".join(parse(rest).operands)
    if program in PASSING_ON or (program == "cat" and not rest):
        return given
    if program == "find":
        return "\n".join(found_by(rest))
    if program == "ls":
        return "\n".join(path for path in parse(rest).operands if "*" in path or "." in path[1:])
    if program in SEARCHING:
        return _searched(rest, given)
    return _printed_by_git(parse(rest, GIT_VALUED, in_order=True).operands) if program == "git" else None


def working_folder(folder: str) -> str:
    return folder if folder.startswith(("/", "~", "$")) else f"{START}/{folder}"


def found_by(arguments: Sequence[str]) -> list[str]:
    """The paths that `find` gives. One that leaves files out is taken to give only something in each of its roots."""
    words = [word for word in arguments if word not in ("-L", "-H", "-P")]
    words = words[: next((place for place, word in enumerate(words) if word in EXECUTING), len(words))]
    end = next((place for place, word in enumerate(words) if word.startswith(("-", "(", "!"))), len(words))
    roots, tests = words[:end] or ["."], list(zip(words[end:], words[end + 1 :], strict=False))
    below = "" if ("-maxdepth", "1") in tests else "**/"
    names = [name for test, name in tests if test in NAMING]
    if any(word in NARROWING for word in words):
        return [f"{root}/{name.replace('*', SOME_FILE)}" for root in roots for name in names or ["*"]]
    if paths := [path for test, path in tests if test in ("-path", "-ipath")]:
        return [path.replace("*/", "**/", path.startswith("*/")) for path in paths]
    return [f"{root}/{below}{name}" for root in roots for name in names] or [f"{root}/{below}*" for root in roots]


def _searched(arguments: list[str], given: str | None) -> str | None:
    options = parse(arguments, SEARCH_VALUED)
    sought = options.value("-e") or "".join(options.operands[:1])
    if options.has("-l --files-with-matches"):
        return "\n".join(map(_within, options.operands[not options.has("-e") :]))
    if given is None:
        return None
    kept = (line for line in given.splitlines() if not (options.has("-v") and sought.strip("^$/") in line))
    return "\n".join(line.replace("**/", "").replace("*", SOME_FILE) for line in kept)


def _printed_by_git(words: list[str]) -> str | None:
    if words == ["rev-parse", "--show-toplevel"]:
        return ROOT
    if words[:1] == ["ls-files"]:
        return "\n".join(map(_within, parse(words[1:]).operands))
    return _searched(words[1:], None) if words[:1] == ["grep"] else None


def _within(path: str) -> str:
    return path if posixpath.splitext(path)[1] else f"{path.rstrip('/')}/{SOME_FILE}"
