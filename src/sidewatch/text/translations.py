"""Diseases and symptoms in Spanish, French, German and Portuguese, found by name alone."""

import csv
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from sidewatch.records import Entity
from sidewatch.text.languages import COUNTED_BY_NAME
from sidewatch.text.phrases import Phrases, Word, phrase_key, words_of
from sidewatch.text.vocabulary import Concept, Vocabulary, normal_form

SHIPPED = Path(__file__).parent / "data" / "translations.tsv"

_DENIALS = {
    "es": frozenset({"no", "sin", "ni"}),
    "fr": frozenset({"pas", "sans", "ni", "aucun", "aucune"}),
    "de": frozenset({"kein", "keine", "keinen", "ohne", "weder"}),
    "pt": frozenset({"nao", "sem", "nem"}),
}
# What may stand between a denial and the condition: "no tengo fiebre", "pas eu de fièvre".
_AFTER_A_DENIAL = frozenset(
    {"tengo", "tiene", "tuve", "es", "hay", "de", "d", "eu", "la", "le", "tenho", "tem", "tive"}
    | {"estou", "com", "e"}
)
_FIGURE_OF_SPEECH = "-"
"""The row of phrases that hold a name but mean no illness, such as "fiebre del oro"."""


class Translations:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._concepts: dict[str, dict[str, Concept | None]] = {key: {} for key in COUNTED_BY_NAME}
        self._names: list[tuple[str, str]] = []
        for english, language, name in _shipped():
            concept = (
                None if english == _FIGURE_OF_SPEECH else vocabulary.lookup(english, "symptom")
            )
            self._concepts[language][phrase_key(name)] = concept
            if concept:
                self._names.append((language, name))
        self._phrases = {language: Phrases(names) for language, names in self._concepts.items()}

    def added_to(self, vocabulary: Vocabulary) -> Vocabulary:
        """For the gate, which then lets these names through too."""
        names = set()
        for language, name in self._names:
            names.add(plain := normal_form(name))
            if language == "fr" and plain[0] in "aeiouh":
                names.update((f"l{plain}", f"d{plain}"))  # The gate drops the apostrophe.
        foreign = Concept("disease:", "disease", "", tuple(sorted(names)), common=False)
        concepts = [*vocabulary.concepts, foreign]
        return Vocabulary(concepts, vocabulary.stems, vocabulary.lookalikes, vocabulary.version)

    def entities_in(self, text: str, language: str) -> list[Entity]:
        if language not in self._phrases:
            return []
        words = words_of(text)
        entities = []
        for first, stop, concept in self._phrases[language].found_in(text, words):
            if concept:
                start, end = words[first].start, words[stop - 1].end
                denied = _is_denied(text, words, first, language)
                found = concept.type, concept.id, concept.name
                entities.append(Entity(start, end, text[start:end], *found, negated=denied))
        return entities


def _is_denied(text: str, words: list[Word], first: int, language: str) -> bool:
    at = first - 1
    while at > 0 and words[at].plain in _AFTER_A_DENIAL:
        at -= 1
    if at < 0 or words[at].plain not in _DENIALS[language]:
        return False
    return not any(mark in text[words[at].end : words[first].start] for mark in ".,;:!?\n")


@cache
def _shipped() -> list[tuple[str, str, str]]:
    def names(row: dict[str, str]) -> Iterator[tuple[str, str, str]]:
        for language in COUNTED_BY_NAME:
            yield from ((row["en"], language, name) for name in row[language].split(", ") if name)

    with SHIPPED.open(encoding="utf-8") as file:
        return [name for row in csv.DictReader(file, delimiter="\t") for name in names(row)]
