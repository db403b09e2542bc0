"""Command patterns: a program and then words, with `a|b` for either, `*` within a word, and `!-x` for unless."""

import shlex
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from openmemo.shell.options import GIT_VALUED, file_name, parse, program_of

Choices = tuple[str, ...]
OPERATORS = ("|", "||", "&&", ";", "&", ">", ">>", "<")
# Their options are whole words after one dash, so `-refresh` holds no `-f`.
NO_BUNDLES = ("terraform", "tofu", "terragrunt", "packer", "go", "find", "java", "gcc", "openssl", "xcodebuild")
PROSE_OPTIONS = ("--message", "--title", "--body", "--description", "--reason", "--notes", "--grep", "--comment")
GIT_MESSAGES = ("commit", "tag", "merge", "stash", "notes")
GIT_COMMANDS = """add am apply branch checkout cherry-pick clean clone commit config fetch gc init merge mv pull push
    rebase reset restore revert rm stash submodule switch tag worktree"""
ASKING_FOR_HELP = ("--help", "-help")
LONGEST_BUNDLE = 3  # In a pattern. A longer one is a whole word, such as `-delete`.


class Pattern(NamedTuple):
    program: Choices
    words: list[Choices]  # In this order.
    flags: list[Choices]  # Anywhere.
    pairs: list[tuple[Choices, Choices]]  # A flag and the word after it, which a command may join with `=`.
    unless: list[str]  # Flags that make it harmless.


class Invocation(NamedTuple):
    """A command, made ready for many patterns."""

    names: set[str]
    arguments: list[str]
    letters: set[str]  # Of its short flags.
    git_command: str


@lru_cache(maxsize=4096)
def parsed(pattern: str) -> Pattern:
    """Raises ValueError, with a message for the person who wrote it."""
    try:
        tokens = shlex.split(pattern) if {*pattern} & {*"'\"\\"} else pattern.split()
    except ValueError:
        raise ValueError("It has a quote that is not closed, or ends in a backslash.") from None
    if any(token in OPERATORS for token in tokens):
        raise ValueError("It must be one program and its words. Write alternatives with no spaces, as in -f|--force.")
    unless = [flag for token in tokens[1:] if token.startswith("!-") for flag in token[1:].split("|") if flag]
    program, *rest = [_choices(token) for token in tokens if not token.startswith("!-")] or [("",)]
    if not all(all(choices) for choices in (program, *rest)):
        raise ValueError("It has an empty word or alternative.")
    if any(name.startswith("-") or "=" in name or not file_name(name) for name in program):
        raise ValueError("It must begin with the name of a program.")
    if any({*name} & {*" `,()"} for name in program) or pattern.endswith("`"):
        raise ValueError("Write the command bare, with no quotes or backticks around it, and a|b for either program.")
    flags = [choices for choices in rest if any(choice.startswith("-") for choice in choices)]
    words = [tuple(map(_as_path, choices)) for choices in rest if choices not in flags]
    pairs = [pair for pair in pairwise(rest) if pair[0] in flags and pair[1] not in flags]
    return Pattern(tuple(map(file_name, program)), words, flags, pairs, unless)


def _choices(token: str) -> Choices:
    """`push:*` is also `push`, as in Claude Code's permissions."""
    return tuple(dict.fromkeys(form for choice in token.split("|") for form in (choice.removesuffix(":*"), choice)))


def invocation(words: Sequence[str]) -> Invocation:
    program, given = program_of(words[0]), iter(words[1:])
    git_command = "".join(parse(words[1:], GIT_VALUED, in_order=True).operands[:1]) if program == "git" else ""
    arguments: list[str] = []
    letters: set[str] = set()
    has_options = program not in NO_BUNDLES
    for word in given:
        has_options &= word != "--"
        if has_options and word[:1] == "-" and word[1:2].isalnum():
            bundle, message, text = word[1:].partition("m") if git_command in GIT_MESSAGES else (word[1:], "", "")
            bundle = "u" if git_command == "commit" and word.startswith("-u") else bundle  # As in `-uno`.
            letters.update(bundle + message if (bundle + message).isalnum() else word[1])
            if message and not text:
                next(given, None)
        elif word in PROSE_OPTIONS:
            next(given, None)
        arguments.append(word.partition("=")[0] if word.partition("=")[0] in PROSE_OPTIONS else word)
    if git_command == "push":  # `+HEAD:main` forces a push to main.
        letters.update("f" for word in arguments if word.startswith("+"))
        arguments = [form for word in arguments for form in dict.fromkeys([word, word.lstrip("+").rpartition(":")[2]])]
    elif program in ("kubectl", "oc"):  # `ns/shop` is `ns shop`.
        arguments = [form for word in arguments for form in dict.fromkeys([word, *word.split("/", 1)])]
    return Invocation({file_name(words[0]), program}, arguments, letters, git_command)


def matches(pattern: Pattern, command: Invocation) -> bool:
    if not any(_any_fits(pattern.program, name) for name in command.names):
        return False
    # `git stash push` is no push.
    names_git_command = command.git_command and pattern.words and {*pattern.words[0]} <= {*GIT_COMMANDS.split()}
    if names_git_command and command.git_command not in pattern.words[0]:
        return False
    arguments = [part for word in command.arguments for part in _apart(word, pattern)]
    if any(_has_flag(flag, arguments, command) for flag in pattern.unless) or _only_asks_for_help(pattern, arguments):
        return False
    rest = map(_as_path, arguments)
    in_order = all(any(_any_fits(choices, word) for word in rest) for choices in pattern.words)
    return in_order and all(any(_has_flag(flag, arguments, command) for flag in choices) for choices in pattern.flags)


def _only_asks_for_help(pattern: Pattern, arguments: list[str]) -> bool:
    """Only where the pattern has a word: in `sudo x --help`, the flag is another program's."""
    asking = {*ASKING_FOR_HELP} & {*arguments[-1:]} | {"help"} & {*arguments[:1]}
    named = {choice for choices in (*pattern.words, *pattern.flags) for choice in choices}
    return bool(pattern.words and asking - named and "--" not in arguments)


def fits(pattern: str, word: str) -> bool:
    """Whether a word is the pattern, in which `*` stands for anything. It never backtracks."""
    if "*" not in pattern:
        return pattern == word
    first, *middle, last = pattern.split("*")
    position = len(first)
    for part in middle:
        if (position := word.find(part, position)) < 0:
            return False
        position += len(part)
    return word.startswith(first) and word.endswith(last) and position <= len(word) - len(last)


def _any_fits(choices: Choices, word: str) -> bool:
    return any(fits(choice, word) for choice in choices)


def _apart(word: str, pattern: Pattern) -> list[str]:
    flag, equals, value = word.partition("=")
    return [flag, value] if equals and any(_any_fits(flags, flag) for flags, _ in pattern.pairs) else [word]


def _has_flag(flag: str, arguments: list[str], command: Invocation) -> bool:
    letters = flag[1:]
    if flag[0] == "-" and letters.isalnum() and len(letters) <= LONGEST_BUNDLE and {*letters} <= command.letters:
        return True
    if len(flag) == 2 and flag[0] == "-" and "--" in arguments and command.names & {"rm", "git"}:
        arguments = arguments[: arguments.index("--") + 1]  # What follows are files.
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        name, _, value = word.partition("=")
        spellings = [word, f"{word}={following}" if "=" in flag else name if value != "false" else word]
        if any(fits(flag, spelling) for spelling in spellings):
            return True
    return False


def _as_path(word: str) -> str:
    """`./build/` is `build`."""
    return word.rstrip("/").removeprefix("./") or word
