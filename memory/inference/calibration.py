"""What a model makes of texts that have nothing to do with each other.

Some models give unrelated texts a cosine near 0, and others near 0.75. Measuring that on fixed texts lets one set of
thresholds serve any model, and tells nothing about anyone's memories.
"""

from dataclasses import dataclass

from memory.inference.runtime import Matrix

QUERIES = [
    "tide tables",
    "when was the printing press invented",
    "cheap hotels near the station",
    "how to sharpen a knife",
    "compiler error in a template",
    "what did she say about the wedding",
    "mortgage interest",
    "why is the sky blue",
    "opening hours",
    "who repairs the lift",
    "football transfer news",
    "migraine",
    "how long should rice soak",
    "rename a git branch",
    "election results by district",
    "what is his shoe size",
]
PASSAGES = [
    "The ferry to the island is cancelled in fog.",
    "Copper conducts heat better than steel.",
    "I finally painted the fence last weekend, and it looks much better!",
    "Wrap long lines in the report.",
    "The museum bought a collection of old maps from a private owner.",
    "Our printer on the second floor jams on thick paper.",
    "Owls hunt at night.",
    "The committee postponed its vote on the new car park.",
    "A queue holds the jobs until a worker is free.",
    "He forgot his umbrella at the cinema.",
    "Wheat prices fell after a good harvest.",
    "Please water the ferns while I am away.",
    "The sensor reports humidity once a second over a serial port.",
    "They are learning to dance the tango.",
    "The warranty does not cover scratches.",
    "Thanks, that was a lovely evening.",
]


@dataclass(frozen=True)
class Baseline:
    query: Matrix  # What all queries have in common. A passage near it is near every query.
    passage: Matrix
    spread: float  # Of the cosine between unrelated texts, once both of those are taken out.

    @classmethod
    def of(cls, queries: Matrix, passages: Matrix) -> "Baseline":
        query, passage = queries.mean(axis=0), passages.mean(axis=0)
        return cls(query, passage, max(float(((queries - query) @ (passages - passage).T).std()), 1e-4))
