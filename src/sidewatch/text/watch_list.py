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
_ANY_NAME = ("names", "concept", "term", "drug", "symptom", "disease", "drugs", "symptoms", "diseases")


def read_watch_list(path: str | Path, names: Names) -> list[Subject]:
    """The names may be in one column, or in a column for each kind."""
    subjects: list[Subject] = []
    columns = {"name": (*_ANY_NAME, "group", "groups"), **_BY_KIND}
    for row in read_table(path, columns, required=()):
        # Beside a drug, a `class` column says what the drug is, and does not ask for its class.
        cells = {column: cell for column, cell in row.values.items() if cell}
        if cells.keys() & {"name", "drug"}:
            cells.pop("class", None)
        try:
            subjects += map(names.find, cells.values())
        except SidewatchError as error:
            raise SidewatchError(f"{row.where}: {error}") from None
    if not subjects:
        raise SidewatchError(f"The watch list {path} holds no names.")
    return subjects
