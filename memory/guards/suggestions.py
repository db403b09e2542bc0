"""The guards that a rule's own words suggest. A person chooses among them, so it offers only what is plainly said."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from governance.errors import Invalid
from memory.domain.guards import clean_guards
from memory.judge.statements import statements
from openmemo.guards import patterns
from openmemo.guards.form import Guard, kind_of
from openmemo.rules.outline import Layout
from openmemo.shell.script import read_script

LONGEST_READ, MOST_OFFERS = 4000, 8
# Programs whose name means nothing else, even outside backticks; and those that it takes an argument to recognise.
TOOL_NAMES = """npm npx yarn pnpm bun pip pip3 pipx pipenv poetry uv conda virtualenv prettier eslint biome black
    isort flake8 pylint ruff mypy pyright pytest tox jest vitest mocha tsc rustfmt gofmt clang-format terraform tofu
    kubectl helm docker-compose sudo wget curl rg grep sed awk nano vim"""
TOOLS = TOOL_NAMES.split()
COMMON_NAMES = """git gh docker cargo go make just python python3 node deno rm mv cp cat find ls cd chmod chown kill
    pkill killall aws gcloud az psql mysql dropdb redis-cli prisma brew apt apt-get mvn gradle dotnet bundle rails
    rake composer zig bazel cmake swift flutter pulumi wrangler vercel supabase alembic ssh sleep"""
COMMON = COMMON_NAMES.split()
SYNONYMS = {
    "git push --force": "git push --force|-f",
    "git push -f": "git push --force|-f",
    "git add -A": "git add -A|--all",
    "git commit --no-verify": "git commit --no-verify|-n",
    "rm -rf": "rm -r|-R|--recursive -f|--force",
    "npm install": "npm install|i",
}
IDIOMS = {
    r"force[- ]push(?:ing|es)?(?! to)": "git push --force|-f",
    r"(?:use |pass |commit with )?`?--no-verify`?(?: option| flag)?": "git --no-verify",
    r"(?:skip|bypass) (?:the )?(?:git|pre-commit|commit) hooks": "git --no-verify",
    r"push (?:directly )?to (?:the )?(?:`([\w./-]+)`|(main|master))(?: branch)?": "git push {0}|*:{0}",
    r"amend (?:existing |previous )?commits": "git commit --amend",
}

CODE = r"`[^`\n]{1,120}`"
PROSE = """in on at to by as or and nor for with without unless except until when if before after against from here
    directly manually yourself because since instead rather over commands? is are"""
ARGUMENTS = rf"(?: (?!(?:{'|'.join(PROSE.split())})\b)-{{0,2}}\w[\w-]*){{1,3}}"
BARE = rf"\b(?:{'|'.join(TOOLS)})\b(?![-./]\w)"
NAME = rf"(?:{CODE}|{BARE})"
# Outside backticks, only "run" makes the words after a program its arguments.
TO_RUN = rf"(?:{CODE}|\b(?:{'|'.join(TOOLS + COMMON)}){ARGUMENTS}|{BARE})"
LIST = r"{0}(?:(?:,? or |,? and |,? nor |, | ?/ ?){0}){{0,7}}"
NEVER = r"(?P<never>never|do not|don['’]t|must not|should not|avoid)\b:?(?: ever| manually| directly)? "
CHANGE = r"(?:hand[- ])?(?:edit|modify|change|touch|write to|update)(?:ing)?"
OTHER_CHANGE = (
    rf"(?:{CHANGE}|create|add|delete|remove|move|rename|overwrite)"  # Alone, these ban less than a guard would.
)
CHANGES = rf"(?:{OTHER_CHANGE}(?:,? or |, )){{0,3}}{CHANGE}(?:(?:,? or |, ){OTHER_CHANGE}){{0,3}}"
RUNNING = re.compile(
    rf"{NEVER}(?:run|execute|running) (?:the |a |bare |raw |plain )?(?P<what>{LIST.format(TO_RUN)})(?: commands?)?",
    re.IGNORECASE,
)
USING = re.compile(
    rf"{NEVER}(?:(?:invoke|use|call|using|install [\w ]{{1,30}} with) )?"
    r"(?:the \w+ |the |a |bare |raw |plain )?"
    rf"(?P<what>{LIST.format(NAME)})(?: commands?)?",
    re.IGNORECASE,
)
PREFERRING = re.compile(
    rf"\b(?:use|run|prefer) (?P<instead>{NAME})[^`.;]{{0,50}}?[ (]"
    rf"(?P<never>never|not|instead of|rather than|over) (?P<what>{LIST.format(NAME)})"
    r"(?: (?:for|to) (?:all )?(?:install|manag|dependenc|package|format|lint)[\w ]*)?",
    re.IGNORECASE,
)
EDITING = re.compile(
    rf"{NEVER}{CHANGES} (?:(?:[\w-]+ ){{0,2}}(?:files?|anything|code|docs) (?:in|under|inside) )?"
    rf"(?:the |an? |any )?(?:(?:auto-?)?generated )?(?P<what>{LIST.format(CODE)})"
    r"(?: (?:files?|director(?:y|ies)|folders?))?",
    re.IGNORECASE,
)
GENERATED = re.compile(
    rf"^(?:[\w ]{{1,12}} )?(?P<what>{LIST.format(CODE)})[^`]{{0,60}}generat[^`]{{0,40}}?"
    rf"{NEVER}(?:be )?(?:edit|modify)\w*(?: it| them| these files| this file)?",
    re.IGNORECASE,
)
CONSENT = re.compile(
    r" ?\(?unless\b| ?(?:without|until)\b.{0,50}?"
    r"\b(?:ask|permission|approv|consent|confirm|request|told|instruct)",
    re.IGNORECASE,
)
# What may follow the forbidden thing and leave the ban whole.
UNCONDITIONAL = re.compile(
    r"(?: (?:directly|manually|by hand|yourself|at all|ever|here|in this (?:repo|repository|project)))*"
    r" ?(?:$|because|since|as |or [a-z]+ \w+\.?$|(?:[.!;:)(—–,]|- |--)(?! ?(?:unless|except|but|when|if|only)\b))",
    re.IGNORECASE,
)
CONDITION = re.compile(
    r"\b(?:when|whenever|if|unless|while|during|before|after|except)\b|^(?:in|for|on) ", re.IGNORECASE
)
PLACEHOLDER = re.compile(r"<[^<>]*>|\[[^][]*\]|\.\.\.(?!\S)|…")
SHELL_WORDS = re.compile(r"[\w./-]+(?: [\w./:=@*+~-]+)*")
SCRIPT = re.compile(r"(?:\./)?(?:scripts?|bin)/[\w-]+|[\w./-]+\.sh")
EXTENSIONS = (
    "json|ya?ml|toml|lock|sum|mod|mdx?|txt|xml|sql|snap|csv|py|pyi|[cm]?[jt]sx?|go|rs|rb|java|cs|[ch]|css|html|sh|tf"
)
FILE = re.compile(rf"~?[\w.*@/-]*(?:/[\w.*@-]*|\.(?:{EXTENSIONS}))|\.(?:env|git\w+|\w+rc)[\w.*]*")
FOLDER = re.compile(r"\b(?:in|under|inside) (?:the )?`|` (?:director|folder)", re.IGNORECASE)


def suggest_guards(text: str, layout: Layout | None = None, present: Sequence[Guard] | None = None) -> list[Guard]:
    """Return the guards that the text suggests, but for those that the rule has, with whatever action."""
    text, folder = text[:LONGEST_READ], _folder_of(layout.file) if layout else ""
    found = [pair for statement in statements(text) for pair in _offers(statement.text, folder)]
    forbidden = {source for source, _ in found}
    advised = [code[1:-1] for code in re.findall(CODE, text) if code[1:-1] not in forbidden]
    offers: dict[str, Guard] = {}
    for _, guard in found:
        if _is_valid(guard) and not any(_stops(guard, command) for command in advised):
            offers.setdefault(guard[kind_of(guard)], guard)
    taken = {guard[kind_of(guard)] for guard in present or ()}
    return [guard for pattern, guard in offers.items() if pattern not in taken][:MOST_OFFERS]


def _offers(sentence: str, folder: str) -> Iterator[tuple[str, Guard]]:
    """Each with the words that it was made from."""
    if not folder:  # A guard on a command would hold in every other folder too.
        yield from _banned_commands(sentence)
    for found, action in (*_bans(EDITING, sentence), *_bans(GENERATED, sentence)):
        paths = [code[1:-1] for code in re.findall(CODE, found["what"])]
        if FOLDER.search(found[0]):
            paths = [f"{path}/" if re.fullmatch(r"\.?[\w-]+", path) else path for path in paths]
        yield from (
            (path, {"path": _as_glob(path, folder), "action": action}) for path in paths if FILE.fullmatch(path)
        )
    for idiom, pattern in IDIOMS.items():
        for found, action in _bans(re.compile(f"{NEVER}(?:{idiom})", re.IGNORECASE), sentence):
            yield "", {"command": pattern.format(found[found.lastindex or 0]), "action": action}


def _banned_commands(sentence: str) -> Iterator[tuple[str, Guard]]:
    for found, action in _bans(RUNNING, sentence):
        yield from _commands(found["what"], action, surely=True)
    for found, action in _bans(USING, sentence):
        yield from _commands(found["what"], action, surely=False)
    for found, action in _bans(PREFERRING, sentence):
        if found["instead"].strip("`").lower().partition(" ")[0] in (*TOOLS, *COMMON):
            yield from _commands(found["what"], action, surely=False)


def _bans(wording: re.Pattern[str], sentence: str) -> Iterator[tuple[re.Match[str], str]]:
    """Each ban that holds at all times, with its action. A guard cannot tell when a condition is met."""
    for found in wording.finditer(sentence):
        before, after = sentence[: found.start()], sentence[found.end() :]
        if CONDITION.search(re.sub(rf"(?i)^when \w+ {CODE}:|{CODE}", "", before)):
            continue
        if CONSENT.match(re.sub(r"^(?: directly| manually|,)+", "", after)):
            yield found, "ask"
        elif UNCONDITIONAL.match(after):
            is_mild = found["never"].lower() in ("avoid", "instead of", "rather than", "over")
            yield found, "warn" if is_mild or found[0].lower().startswith("prefer") else "deny"


def _commands(listed: str, action: str, *, surely: bool) -> Iterator[tuple[str, Guard]]:
    for name in re.findall(TO_RUN, listed, re.IGNORECASE):
        written = name[1:-1] if name.startswith("`") else name if " " in name else name.lower()
        if pattern := _as_pattern(written, surely=surely):
            yield written, {"command": pattern, "action": action}


def _as_pattern(written: str, *, surely: bool) -> str:
    """Empty if it is no command. It `surely` is one if the rule speaks of running it."""
    words = PLACEHOLDER.sub("", written).split()
    if not SHELL_WORDS.fullmatch(command := " ".join(words)) or command.startswith("-"):
        return ""
    is_known = words[0] in TOOLS or (words[0] in COMMON and len(words) > 1) or SCRIPT.fullmatch(words[0])
    return SYNONYMS.get(command, command) if is_known or surely else ""


def _folder_of(file: str) -> str:
    """The folder that an instruction file is about: its own, or the one above a tool's, such as `.cursor`."""
    above, *of_a_tool = re.split(r"(?:^|/)\.\w", posixpath.dirname(file))
    return above if of_a_tool or posixpath.basename(file).partition(".")[0].isupper() else ""


def _as_glob(path: str, folder: str) -> str:
    glob = f"{path}**" if path.endswith("/") else path
    if not folder or glob.startswith((f"{folder}/", "/", "~")):
        return glob
    return posixpath.normpath(f"{folder}/{glob}" if "/" in glob else f"{folder}/**/{glob}")


def _is_valid(guard: Guard) -> bool:
    try:
        return bool(clean_guards([guard]))
    except Invalid:
        return False


def _stops(guard: Guard, advised: str) -> bool:
    """As a guard on `pytest` would stop the `uv run pytest` that the rule asks for."""
    commands = [command.words for command in read_script(advised).commands if command.words]
    return "command" in guard and any(
        patterns.matches(patterns.parsed(guard["command"]), patterns.invocation(words)) for words in commands
    )
