from memory.models.cells import Cell, CellVersion
from memory.models.index import Passage, Vector, VectorSpace, WaitingPassage
from memory.models.places import Collection, Scene
from memory.models.rules import AcceptedPair, PairScore, RuleBook, VocabularyEntry

__all__ = [
    "AcceptedPair",
    "Cell",
    "CellVersion",
    "Collection",
    "PairScore",
    "Passage",
    "RuleBook",
    "Scene",
    "Vector",
    "VectorSpace",
    "VocabularyEntry",
    "WaitingPassage",
]
