"""A user's vocabulary: a table of names, each with its type and, if it has one, its concept."""

import re
from pathlib import Path

from msgspec.structs import replace

from sidewatch.errors import SidewatchError
from sidewatch.files.tables import Row, read_table
from sidewatch.text.vocabulary import TYPES, Concept, Vocabulary, concept_id, family, normal_form

_COLUMNS = {
    "name": ("term", "llt name", "phrase"),
    "type": ("kind", "category"),
    "concept": (
        *("preferred term", "preferred name", "pt name", "pt", "concept name", "canonical name"),
        *("canonical", "maps to", "ingredient", "active ingredient", "generic name", "generic"),
    ),
    "synonyms": ("synonym", "aliases", "alias", "other names", "also known as", "brand names"),
}
_LONGEST_NAME = 200


def read_concepts(path: Path, base: Vocabulary) -> list[Concept]:
    """The file's concepts. One that `base` knows keeps its id and names, and gains the file's."""
    concepts: dict[str, Concept] = {}
    owners: dict[tuple[str, str], Concept] = {}
    for row in read_table(path, _COLUMNS, required=("name", "type")):
        kind, title = _type_of(row), _title_of(row, base)
        names = _names_in(row, title)
        concept = (
            owners.get((family(kind), normal_form(title)))
            or base.lookup(title, kind)
            or Concept(concept_id(kind, title), kind, title)
        )
        for name in names:
            owner = owners.setdefault((family(kind), name), concept)
            if owner.id != concept.id:
                raise SidewatchError(
                    f"{row.where}: '{name}' is already a name of {owner.name}, "
                    f"so it cannot also name {concept.name}."
                )
        concept = concepts.get(concept.id, concept)
        concepts[concept.id] = replace(
            concept,
            names=tuple(dict.fromkeys((*concept.names, *names))),
            everyday=tuple(name for name in concept.everyday if name not in names),
            common=True,
        )
    if not concepts:
        raise SidewatchError(f"{path} has a header but no names.")
    # A name that the file gives to one concept is taken from any other that had it.
    return [
        replace(c, names=tuple(n for n in c.names if owners.get((family(c.type), n), c).id == c.id))
        for c in concepts.values()
    ]


def _type_of(row: Row) -> str:
    kind = normal_form(row["type"]).removesuffix("s")
    if kind not in TYPES:
        raise SidewatchError(f"{row.where}: the type '{row['type']}' is none of {', '.join(TYPES)}")
    return kind


def _title_of(row: Row, base: Vocabulary) -> str:
    """The name of the row's concept, which may be given by the id that Sidewatch prints."""
    given = row.optional("concept")
    if known := base.by_id.get(given):
        return known.names[0]
    return given if normal_form(given) else row["name"]


def _names_in(row: Row, title: str) -> list[str]:
    if not normal_form(row["name"]):
        raise SidewatchError(f"{row.where} has no name.")
    given = [title, row["name"], *re.split(r"[;|,\n]", row.optional("synonyms"))]
    if max(map(len, given)) > _LONGEST_NAME:
        raise SidewatchError(f"{row.where}: a name may have at most {_LONGEST_NAME} characters.")
    return list(filter(None, map(normal_form, given)))
