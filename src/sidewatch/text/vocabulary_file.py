"""Read a user's vocabulary: a table of names, each with its type and perhaps its concept."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sidewatch.errors import SidewatchError
from sidewatch.files.tables import Row, read_table

COLUMNS = {
    "name": ("term", "llt name", "phrase"),
    "type": ("kind", "category"),
    "concept": (
        *("preferred term", "preferred name", "pt name", "pt", "concept name", "canonical name"),
        *("canonical", "maps to", "ingredient", "active ingredient", "generic name", "generic"),
    ),
    "synonyms": ("synonym", "aliases", "alias", "other names", "also known as", "brand names"),
    "important": ("medically important", "ime", "serious"),
}
_LONGEST_NAME = 200
_ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0", "x"), True),
    **dict.fromkeys(("no", "n", "false", "0", "0.0"), False),
}


class NameRow(NamedTuple):
    """One row as the user wrote it."""

    where: str
    name: str
    type: str
    concept: str
    synonyms: list[str]
    important: bool | None


def read_names(path: Path) -> Iterator[NameRow]:
    for row in read_table(path, COLUMNS, required=("name", "type")):
        name, concept = row["name"], row.optional("concept")
        synonyms = re.split(r"[;|,\n]", row.optional("synonyms"))
        if max(map(len, (name, concept, *synonyms))) > _LONGEST_NAME:
            raise SidewatchError(
                f"{row.where}: a name may have at most {_LONGEST_NAME} characters."
            )
        yield NameRow(row.where, name, row["type"], concept, synonyms, _importance(row))


def _importance(row: Row) -> bool | None:
    answer = row.optional("important")
    if answer and answer.lower() not in _ANSWERS:
        raise SidewatchError(f"{row.where}: 'important' is yes, no or empty, and not '{answer}'.")
    return _ANSWERS.get(answer.lower())
