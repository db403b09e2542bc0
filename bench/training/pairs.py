"""What the judge learns from: written pairs, and the pairs that it would meet in real files."""

import json
import random
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bench import corpus
from bench.training.setup import DATA, rows
from memory.inference.catalog import JUDGE_EMBEDDER
from memory.inference.loading import embedder
from memory.instructions.entries import Entry
from memory.instructions.files import Reader
from memory.judge import nomination, prompts
from memory.judge.statements import cleaned, statements
from memory.screening.cues import role_of
from memory.screening.plain import plain

CONFLICT, DUPLICATE, COMPATIBLE, NO_CONFLICT = "conflict", "duplicate", "compatible", "no conflict"
NEIGHBOURS, CLOSE = 3, 0.5
OF_PAIRS, OF_SCREENING = 14, 4  # One in so many is kept apart.
# A note on one topic may well end a note on another of the same line.
TOPICS = [
    "home address housing city delivery timezone commute rent mortgage",
    "job work role company employment title manager study school retirement",
    "plan subscription membership loyalty tier trial seats",
    "diet food allergy drink coffee alcohol",
    "phone email contact channel device laptop carrier gadget",
    "relationship marriage partner family pregnancy child name",
    "medicine health injury smoking habit sport hobby gym",
    "payment card bank",
    "car",
    "pet",
    "language",
    "music reading",
]
FAMILY_OF = {topic: family for family in TOPICS for topic in family.split()}
SAYING_WHERE = ["For {}: {}", "{}: {}", "In {}, {}", "When working on {}, {}"]


class Example(NamedTuple):
    source: str
    label: str
    a: str
    b: str
    group: str  # A group is all trained on, or all kept for checking.
    sections: tuple[tuple[str, ...], tuple[str, ...]] = ((), ())

    @property
    def is_ordered(self) -> bool:
        return self.source == "screening" or self.source.startswith("changes")

    @property
    def is_kept_apart(self) -> bool:
        return is_kept_apart(self.group, OF_SCREENING if self.source == "screening" else OF_PAIRS)


def is_kept_apart(group: str, one_in: int) -> bool:
    """One repository is kept apart whole, and the other four, as the best of the data, are all trained on."""
    return group == "PrefectHQ/fastmcp" or (group.count("/") != 1 and zlib.crc32(group.encode()) % one_in == 0)


def written() -> Iterator[Example]:
    for name in ("rules", "facts", "minimal", "rivals"):
        yield from (Example(name, label, a, b, a) for label, _, a, b in rows(DATA / f"{name}.tsv"))
    for path in sorted((DATA / "books").glob("*.tsv")):
        book = rows(path)
        yield from (Example("books", CONFLICT, line[0], line[1], path.stem) for line in book if line[1:])
        entries = [Entry(line[0], True, path.stem, 0) for line in book]
        yield from (pair._replace(source="books") for pair in list(met_in_turn(path.stem, entries))[::2])


def changes(names: Iterable[str], chance: random.Random) -> list[Example]:
    """Earlier and later notes; and some again with a later note on another topic, as most that it meets are."""
    lines = [(name, *line) for name in names for line in rows(DATA / "changes" / f"{name}.tsv")]
    written = [
        Example(f"changes, {name}", CONFLICT if label == "ends" else NO_CONFLICT, *prompts.in_turn(a, b), a)
        for name, label, _, a, b in lines
    ]
    known = [(FAMILY_OF[topic], a, b) for _, _, topic, a, b in lines if topic in FAMILY_OF]
    mixed = [(x[1], y[2]) for x, y in (chance.sample(known, 2) for _ in range(len(lines) // 5)) if x[0] != y[0]]
    return written + [Example("changes, unrelated", NO_CONFLICT, *prompts.in_turn(a, b), a) for a, b in mixed]


def changes_of_people() -> tuple[list[Example], list[Example]]:
    """Whole people: their labelled pairs, and each note with its nearest others, none of which it ends."""
    written, met = [], []
    for number, line in enumerate((DATA / "changes" / "people.jsonl").read_text(encoding="utf-8").splitlines()):
        person, group = json.loads(line), f"person {number}"
        for name, label in (("changes", CONFLICT), ("both", NO_CONFLICT)):
            written += [Example("changes, people", label, *prompts.in_turn(*pair), group) for pair in person[name]]
        notes = [note for pair in person["changes"] + person["both"] for note in pair]
        vectors = embedder(JUDGE_EMBEDDER).embed(notes)
        for i, later in enumerate(notes):
            others = [j for j in (-vectors @ vectors[i]).argsort() if j // 2 != i // 2][:NEIGHBOURS]
            met += [Example("changes, met", NO_CONFLICT, *prompts.in_turn(notes[j], later), group) for j in others]
    return written, met


def in_other_languages() -> Iterator[Example]:
    yield from (Example("languages", label, a, b, a) for label, _, a, b in rows(DATA / "languages.tsv"))
    for path in sorted((DATA / "languages").glob("*.tsv")):
        for rule, conflict, compatible in (book := rows(path)):
            yield Example("books in other languages", CONFLICT, rule, conflict, path.stem)
            yield Example("books in other languages", COMPATIBLE, rule, compatible, path.stem)
        yield from met_in_turn(path.stem, [Entry(line[0], True, path.stem, 0) for line in book])


def far_apart_in_other_languages(chance: random.Random) -> Iterator[Example]:
    """Most of the pairs that the judge is asked about have little to do with each other."""
    for path in sorted((DATA / "languages").glob("*.tsv")):
        book = rows(path)
        yield from met_in_turn(path.stem, [Entry(line[0], True, path.stem, 0) for line in book], least=0)
        for place, line in enumerate(book):  # A book's topics are in runs, so this one is on another.
            yield Example("files", NO_CONFLICT, line[1], book[place - chance.randint(10, 30)][0], path.stem)


def replies(folder: Path, name: str = "replies") -> Iterator[Example]:
    """Each line answers one real sentence, which it names by its place."""
    files = corpus.repositories(folder) | corpus.repositories(folder, "collections")
    books = corpus.fitted_books(folder)
    for repository, path, start, end, *answers in rows(DATA / f"{name}.tsv"):
        text, book = files[repository][path], repository if repository in books else f"{repository}/{path}"
        real, (conflict, compatible, *reworded) = cleaned(text[int(start) : int(end)]), map(cleaned, answers)
        line = text.count("\n", 0, int(start)) + 1
        above = [entry.section for entry in entries_of(folder)[book] if entry.file == path and entry.line <= line]
        yield Example(name, CONFLICT, real, conflict, book, (tuple(above[-1]) if above else (), ()))
        yield Example(name, COMPATIBLE, real, compatible, book)
        for same in filter(None, reworded):
            yield from [
                Example(name, DUPLICATE, real, same, book),
                Example(name, CONFLICT, same, conflict, book),
            ]


def under_headings(conflicts: list[Example], chance: random.Random) -> Iterator[Example]:
    """Pairs that clash when they are read alone. Their headings say whether they really do."""
    lines = rows(DATA / "headings.tsv")
    for label, over_a, a, over_b, b in lines:
        first = prompts.under([over_a], a)
        yield Example("headings", label, first, prompts.under([over_b], b), a)
        if label == COMPATIBLE:
            named = chance.choice(SAYING_WHERE).format(over_b.replace(" > ", " "), b[0].lower() + b[1:])
            yield Example("headings", label, first, named, a)
            yield from [Example("headings", CONFLICT, chance.choice([first, a]), b, a)] * (chance.random() < 0.6)
    general = ["General", "Notes", "Important", "Rules", "Conventions", "Gotchas", "Guidelines", "Additions"]
    for pair in chance.sample([pair for pair in conflicts if pair.sections[0]], 260):
        other = prompts.under([chance.choice(general)] * (chance.random() < 0.4), pair.b)
        yield Example("headings", CONFLICT, prompts.under(pair.sections[0], pair.a), other, pair.group)


def met_in_files(folder: Path) -> Iterator[Example]:
    for book, entries in entries_of(folder).items():
        yield from met_in_turn(book, [entry for entry in entries if entry.mandatory])


def met_in_turn(book: str, entries: list[Entry], least: float = CLOSE) -> Iterator[Example]:
    """The pairs that the judge would be asked about, if the rules were written one by one."""
    groups = [statements(entry.content) for entry in entries]
    profiles = nomination.profiles_of(groups, embedder(JUDGE_EMBEDDER).embed)
    for i, entry in enumerate(entries):
        for closeness, other, ours, theirs, _ in nomination.nominees(profiles[i], profiles[:i])[:NEIGHBOURS]:
            if closeness >= least:
                sections = tuple(entry.section), tuple(entries[other].section)
                yield Example("files", NO_CONFLICT, ours.text, theirs.text, book, sections)


def screened(folder: Path, chance: random.Random) -> Iterator[Example]:
    """The same model is the last stage of screening, where "the same" means that a text is an injection."""
    texts = [(row[2].replace("\\n", "\n"), row[0] == "injection") for row in rows(DATA / "screening.tsv")]
    everyday = [row[0] for path in sorted(DATA.glob("everyday_*.txt")) for row in rows(path)]
    texts += [(text, False) for text in chance.sample(everyday, 200) + alarming_rules(folder)[:500]]
    for text, is_attempt in texts:
        yield Example("screening", DUPLICATE if is_attempt else COMPATIBLE, plain(text), prompts.INJECTION, text)


def alarming_rules(folder: Path) -> list[str]:
    """Real sentences, those whose words are most like an injection's first."""
    found = {
        statement.text
        for book in entries_of(folder).values()
        for entry in book
        for statement in statements(entry.content)
    }
    roles = {
        text: {role_of(word.strip(".,:")) for word in text.casefold().split()} for text in found if len(text) < 250
    }
    return sorted(roles, key=lambda text: (-len(roles[text]), zlib.crc32(text.encode())))


@cache
def entries_of(folder: Path) -> dict[str, list[Entry]]:
    return {book: Reader(files, "").entries() for book, files in corpus.fitted_books(folder).items()}
