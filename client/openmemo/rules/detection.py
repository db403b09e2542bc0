"""Detect triggering tags in a task's text and file paths."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from openmemo.rules import globs
from openmemo.rules.words import word_sequence

LONGEST_PHRASE = 8


@dataclass(frozen=True)
class Cue:
    tag: str
    words: Collection[str] = ()
    paths: tuple[str, ...] = ()


class Detector:
    def __init__(self, cues: Iterable[Cue]) -> None:
        self.phrases: dict[tuple[str, ...], set[str]] = defaultdict(set)
        self.by_path = []
        for cue in cues:
            for phrase in (cue.tag.partition(":")[2], *cue.words):
                self.phrases[tuple(word_sequence(phrase)[:LONGEST_PHRASE])].add(cue.tag)
            if cue.paths:
                self.by_path.append(cue)
        self.first_words = {phrase[0] for phrase in self.phrases if phrase}

    def detect(self, text: str, files: Collection[str]) -> set[str]:
        found = {cue.tag for cue in self.by_path if globs.matches(cue.paths, files)}
        for source in (text, *files):
            # "PostgreSQL" is one word and "deployService" is two, and nothing says which is which.
            for words in (word_sequence(source), word_sequence(source, split_camel_case=True)):
                for start, word in enumerate(words):
                    if word in self.first_words:
                        for end in range(start + 1, start + LONGEST_PHRASE + 1):
                            found |= self.phrases.get(tuple(words[start:end]), set())
        return found
