from memory.models.cells import Cell, CellVersion
from memory.models.contradictions import Contradiction, Unchecked
from memory.models.imports import CleanEntries, Mirror, RuleImport
from memory.models.index import IndexEntry, Passage, Segment, Vector, VectorSpace, WaitingPassage
from memory.models.lifecycle import Placement, Playbook, Signal, Summary, Untended
from memory.models.places import Collection, Scene
from memory.models.receipts import Receipt, RuleSet
from memory.models.rules import AcceptedPair, PairScore, RuleBook, VocabularyEntry
from memory.models.snapshots import Snapshot, SnapshotPart
from memory.models.violations import Violation

__all__ = [
    "AcceptedPair",
    "Cell",
    "CellVersion",
    "CleanEntries",
    "Collection",
    "Contradiction",
    "IndexEntry",
    "Mirror",
    "PairScore",
    "Passage",
    "Placement",
    "Playbook",
    "Receipt",
    "RuleBook",
    "RuleImport",
    "RuleSet",
    "Scene",
    "Segment",
    "Signal",
    "Snapshot",
    "SnapshotPart",
    "Summary",
    "Unchecked",
    "Untended",
    "Vector",
    "VectorSpace",
    "Violation",
    "VocabularyEntry",
    "WaitingPassage",
]
