"""MedDRA codes, which are licensed and so can only come from the user's own vocabulary file."""

import re
from collections import defaultdict

from msgspec import Struct

from sidewatch.errors import SidewatchError
from sidewatch.files.tables import Row, read_table
from sidewatch.settings import Settings
from sidewatch.text.vocabulary import load_vocabulary, normal_form
from sidewatch.text.vocabulary_file import COLUMNS as VOCABULARY_COLUMNS

_COLUMNS = {
    **VOCABULARY_COLUMNS,
    "meddra code": ("llt code", "meddra llt code", "meddra id", "meddra"),
    "pt code": ("meddra pt code",),
    "code": (),
    "meddra version": ("version",),
}
# A spreadsheet or pandas may have saved the number with a fraction.
_CODE = re.compile(r"(1[0-9]{7})(?:\.0+)?")
_VERSION = re.compile(r"v?([0-9]{1,2})(?:[.,]([0-9]))?", re.IGNORECASE)


class Term(Struct, frozen=True):
    code: str
    version: str | None


class Meddra:
    def __init__(self, settings: Settings) -> None:
        self._by_name: dict[str, Term] = {}
        self._by_concept: dict[str, Term] = {}
        if settings.vocabulary is None:
            return
        vocabulary = load_vocabulary(settings)
        preferred: defaultdict[str, set[Term]] = defaultdict(set)
        lowest: defaultdict[str, set[Term]] = defaultdict(set)
        for row in read_table(settings.vocabulary, _COLUMNS, required=["name"]):
            own, parent = _term(row, "meddra code") or _term(row, "code"), _term(row, "pt code")
            if not (term := own or parent):
                continue
            name = normal_form(row["name"])
            self._by_name[name] = term
            if concept := vocabulary.lookup(name, "symptom"):
                lowest[concept.id].add(term)
                is_title = name == normal_form(row.optional("concept") or concept.name)
                if parent or is_title:
                    preferred[concept.id].add(parent or term)
        for concept_id, terms in (lowest | preferred).items():
            if len(terms) == 1:  # Between two codes, only a coder can choose.
                [self._by_concept[concept_id]] = terms

    def term_for(self, words: str, concept: str | None) -> Term | None:
        """The term of exactly these words, or else their concept's."""
        return self._by_name.get(normal_form(words)) or self._by_concept.get(concept or "")


def _term(row: Row, column: str) -> Term | None:
    if not (cell := row.optional(column)):
        return None
    if not (code := _CODE.fullmatch(cell)):
        if column == "code":
            return None  # Of some other terminology
        raise SidewatchError(f"{row.where}: a MedDRA code has eight digits, unlike '{cell}'.")
    version = _VERSION.fullmatch(row.optional("meddra version"))
    return Term(code[1], f"{version[1]}.{version[2] or 0}" if version else None)
