from memory.models.cells import Cell, CellVersion
from memory.models.contradictions import Contradiction, Unchecked
from memory.models.index import Passage, Vector, VectorSpace, WaitingPassage
from memory.models.places import Collection, Scene
from memory.models.receipts import Receipt, RuleSet
from memory.models.rules import AcceptedPair, PairScore, RuleBook, VocabularyEntry

__all__ = [
    "AcceptedPair",
    "Cell",
    "CellVersion",
    "Collection",
    "Contradiction",
    "PairScore",
    "Passage",
    "Receipt",
    "RuleBook",
    "RuleSet",
    "Scene",
    "Unchecked",
    "Vector",
    "VectorSpace",
    "VocabularyEntry",
    "WaitingPassage",
]
