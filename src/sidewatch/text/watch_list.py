"""A user's watch list: a table of the drugs, symptoms and diseases that they follow."""

from pathlib import Path

from sidewatch.errors import SidewatchError
from sidewatch.files.tables import read_table
from sidewatch.text.vocabulary import Concept, Vocabulary

_BY_TYPE = {"drug": ("drugs",), "symptom": ("symptoms",), "disease": ("diseases",)}
_ANY_NAME = ("names", "concept", "term", *_BY_TYPE, "drugs", "symptoms", "diseases")


def read_watch_list(path: str | Path, vocabulary: Vocabulary) -> list[Concept]:
    """The names may be in one column, or in a column for each type."""
    concepts: list[Concept] = []
    for row in read_table(path, {"name": _ANY_NAME, **_BY_TYPE}, required=["name"]):
        try:
            concepts += map(vocabulary.find, filter(None, row.values.values()))
        except SidewatchError as error:
            raise SidewatchError(f"{row.where}: {error}") from None
    if not concepts:
        raise SidewatchError(f"The watch list {path} holds no names.")
    return concepts
