"""The files that the common commands write, move or delete. What they only read is left out."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from openmemo.shell.options import GIT_VALUED, joined, parse, program_of
from openmemo.shell.output import ROOT, SOME_FILE, found_by

IsFolder = Callable[[str], bool]
# These change every operand. Each has its options that take a value.
CHANGING = {"touch": "-d -r -t --date --reference", "truncate": "-s -r --size --reference", "mkdir": "-m --mode"}
CHANGING |= {"shred": "-n -s"} | dict.fromkeys(["tee", "sponge", "unlink", "rmdir", "dos2unix", "unix2dos"], "")
CHANGING |= dict.fromkeys(["vi", "vim", "nvim", "ex", "ed", "nano"], "-c -u -S")
COPYING = {"cp": "-t -S", "mv": "-t -S", "ln": "-t -S", "install": "-t -m -o -g", "scp": "-i -P -o -F"}
COPYING |= {"rsync": "-e --exclude --include --filter --exclude-from --files-from"}
# With the first options they edit in place. The second give the program, which is otherwise the first operand.
EDITING = {"sed": ("-i --in-place", "-e -f --expression --file"), "perl": ("-i", "-e -E"), "ruby": ("-i", "-e")}
EDITING |= {"gsed": EDITING["sed"], "yq": ("-i --inplace --in-place", "--from-file")}
EDITING |= dict.fromkeys(["awk", "gawk"], ("-i", "-f"))
OUTPUT_OPTIONS = {"curl": "-o --output", "wget": "-O --output-document", "sort": "-o --output"}
# A formatter changes its operands if it has one of these words, or with none listed, unless it is only to look.
FORMATTERS = {"prettier": "-w --write", "gofmt": "-w", "goimports": "-w", "clang-format": "-i", "shfmt": "-w"}
FORMATTERS |= {"eslint": "--fix", "ruff": "format --fix", "biome": "--write", "black": "", "isort": "", "rustfmt": ""}
LOOKING = "--check --check-only --diff"
CONFIGURING = "-c -l --config --ignore-path --exclude --extend-exclude --ignore-pattern --line-length"


class Change(NamedTuple):
    path: str  # As it is written, from the command's folder.
    whole: bool = False  # If it is a folder, all that it holds goes with it.


def changes_by(words: Sequence[str], is_folder: IsFolder) -> Iterator[Change]:
    program, rest = program_of(words[0]), words[1:]
    if program in ("rm", "trash", "rimraf"):
        own = parse(rest)
        yield from (Change(path, program != "rm" or own.has("-r -R --recursive")) for path in own.operands)
    elif program in CHANGING:
        yield from map(Change, parse(rest, CHANGING[program]).operands)
    elif program in COPYING:
        yield from _copied(program, rest, is_folder)
    elif program in EDITING:
        yield from _edited(program, rest)
    elif program in FORMATTERS:
        yield from _formatted(program, rest)
    elif program == "git":
        own = parse(rest, GIT_VALUED, in_order=True)
        for path, whole in _changed_by_git(own.operands, lambda path: is_folder(joined(own.value("-C"), path))):
            yield Change(joined(own.value("-C"), ROOT + path[1:] if path.startswith(":/") else path), whole)
    else:
        yield from _changed_by_others(program, rest)


def _copied(program: str, arguments: Sequence[str], is_folder: IsFolder) -> Iterator[Change]:
    own = parse(arguments, f"{COPYING[program]} --target-directory")
    into = own.value("-t --target-directory")
    *sources, target = [*own.operands, into] if into else own.operands or [""]
    if program == "install" and own.has("-d"):
        yield from map(Change, own.operands)
    if not sources or own.has("--dry-run") or (program == "rsync" and own.has("-n")):
        return
    if program == "mv":
        yield from (Change(source, whole=True) for source in sources)
    if ":" in target.partition("/")[0][2:]:  # On another machine.
        return
    goes_inside = into or sources[1:] or target.endswith(("/", ".")) or (is_folder(target) and not own.has("-T"))
    for source in sources:
        only_contents = source.endswith("/.") or (program == "rsync" and source.endswith("/"))
        name = SOME_FILE if only_contents else posixpath.basename(source.rstrip("/")).replace("*", SOME_FILE)
        yield Change(path := f"{target}/{name}" if goes_inside or only_contents else target)
        if is_folder(source) or own.has("-r -R -a --recursive --archive"):
            yield Change(f"{path}/{SOME_FILE}")
    if own.has("--delete"):
        yield Change(target, whole=True)


def _edited(program: str, arguments: Sequence[str]) -> Iterator[Change]:
    in_place, script = EDITING[program]
    is_awk = program.endswith("awk")
    # What follows -i in one word is the suffix of a backup.
    words = [word[: word.index("i") + 1] if word.startswith("-i") and not is_awk else word for word in arguments]
    own = parse([word for word in words if word], f"{script} -M -I -F -v {'-i' * is_awk}")
    if own.has(in_place):
        yield from map(Change, own.operands[not own.has(script) :])


def _formatted(program: str, arguments: Sequence[str]) -> Iterator[Change]:
    own, switches = parse(arguments, CONFIGURING), FORMATTERS[program].split()
    if not own.has(LOOKING) and (not switches or any(word in switches for word in arguments)):
        yield from (Change(path) for operand in own.operands for path in (operand, f"{operand}/{SOME_FILE}"))


def _changed_by_git(words: Sequence[str], is_folder: IsFolder) -> Iterator[Change]:
    verb, own = "".join(words[:1]), parse(words[1:], "-s -b -B -e --source --exclude")
    if own.has("-n --dry-run --cached"):
        return
    if verb == "rm":
        yield from (Change(path, own.has("-r")) for path in own.operands)
    elif verb == "mv":
        yield from _copied("mv", words[1:], is_folder)
    elif verb in ("clean", "checkout", "restore") and (own.has("-W --worktree") or not own.has("-S --staged")):
        if verb == "checkout" and "--" in words:
            paths = list(words[words.index("--") + 1 :])
        else:
            paths = [] if own.has("-b -B") else own.operands
        yield from (Change(f"{path}/{SOME_FILE}" if is_folder(path) else path) for path in paths)


def _changed_by_others(program: str, arguments: Sequence[str]) -> Iterator[Change]:
    paths: list[str] = []
    if program == "find" and "-delete" in arguments:
        paths = found_by(arguments)
    elif program == "dd":
        paths = [word[3:] for word in arguments if word.startswith("of=")]
    elif program in OUTPUT_OPTIONS:
        paths = [parse(arguments, f"{OUTPUT_OPTIONS[program]} -H -X -d -u").value(OUTPUT_OPTIONS[program])]
    elif program == "patch" and not (own := parse(arguments, "-i -o -p -d")).has("--dry-run"):
        paths = [own.value("-o")] if own.has("-o") else own.operands[:1]
    elif program in ("gzip", "gunzip", "xz", "bzip2") and not (own := parse(arguments)).has("-c -k -t -l --stdout"):
        paths = own.operands
    elif program == "unzip" and (into := parse(arguments, "-d").value("-d")):
        paths = [f"{into}/{SOME_FILE}"]
    elif program == "tar" and arguments:
        own = parse([f"-{arguments[0].removeprefix('-')}", *arguments[1:]], "-f -C --file --directory")
        unpacked = [f"{own.value('-C --directory') or '.'}/{member}" for member in own.operands or [SOME_FILE]]
        paths = unpacked if own.has("-x --extract") and not own.has("-O") else []
        paths += [own.value("-f --file")] if own.has("-c --create") else []
    return (Change(path) for path in paths if path)
