"""A user's watch list: a table of the drugs, conditions and groupings that they follow."""

from pathlib import Path

from sidewatch.errors import SidewatchError
from sidewatch.files.tables import read_table
from sidewatch.records import Subject
from sidewatch.text.names import Names

_BY_KIND = {
    "drug": ("drugs",),
    "symptom": ("symptoms",),
    "disease": ("diseases",),
    "class": ("classes", "drug class"),
    "syndrome": ("syndromes",),
}
# A table needs one such column. A `class` column is the last choice, as it may only describe.
_ANY_NAME = (
    *("names", "concept", "term", "drug", "symptom", "disease", "drugs", "symptoms", "diseases"),
    *("syndrome", "syndromes", "group", "groups", "class", "classes", "drug class"),
)


def read_watch_list(path: str | Path, names: Names) -> list[Subject]:
    """The names may be in one column, or in a column for each kind."""
    subjects: list[Subject] = []
    for row in read_table(path, {"name": _ANY_NAME, **_BY_KIND}, required=["name"]):
        try:
            cells = (row.optional(column) for column in row.values if column != "class")
            named = [names.find(cell) for cell in cells if cell]
            subjects += named
            if row.optional("class") and not _describes(row["class"], named, names):
                subjects.append(names.find(row["class"], "drug"))
        except SidewatchError as error:
            raise SidewatchError(f"{row.where}: {error}") from None
    if not subjects:
        raise SidewatchError(f"The watch list {path} holds no names.")
    return subjects


def _describes(cell: str, named: list[Subject], names: Names) -> bool:
    """Whether a `class` cell only says what its row's drug is, and does not ask for a class."""
    drug_class = names.groupings.lookup(cell, "class")
    return any(not drug_class or subject.concept in drug_class.members for subject in named)
