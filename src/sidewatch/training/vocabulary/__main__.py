"""Merge the sources into the shipped vocabulary. The written lists have the last word."""

import gzip
from collections.abc import Iterable
from itertools import chain

import msgspec
from msgspec.structs import replace
from wordfreq import top_n_list, zipf_frequency

from sidewatch.models.linking.spelling import Spelling
from sidewatch.text.vocabulary import (
    SHIPPED,
    Compiled,
    Concept,
    Vocabulary,
    concept_id,
    family,
    name_key,
    normal_form,
)
from sidewatch.training.vocabulary import sources
from sidewatch.training.vocabulary.sources import Entry
from sidewatch.training.vocabulary.stems import stems

# On the Zipf scale, where 3 is once in a million words. "Kendrick" is also a brand of cefotaxime.
_EVERYDAY_DRUG_NAME = 2.3
_EVERYDAY_CONDITION_NAME = 3.3
_EVERYDAY_WORD = {"drug": 2.7, "condition": 3.7}
_OFTEN_WRITTEN = 2.5
_ORDINARY_WORDS = 50_000


class Merger:
    def __init__(self) -> None:
        self.concepts: dict[str, Concept] = {}
        self._owners: dict[tuple[str, str], str] = {}

    def add(self, entry: Entry, names: Iterable[str], everyday: Iterable[str]) -> None:
        """An entry whose own name is already taken adds its other names to that concept."""
        owner = self._owners.get(_key(entry, entry.name), concept_id(entry.type, entry.name))
        standard = tuple(normal_form(name) for name in entry.names if name.startswith("="))
        concept = self.concepts.get(
            owner,
            Concept(
                owner,
                entry.type,
                entry.name,
                common=entry.common,
                important=entry.important,
                standard=standard,
            ),
        )
        # Both spellings of a name are kept, since the gate looks for them as they are written.
        free = [
            name
            for name in dict.fromkeys(names)
            if self._owners.setdefault(_key(entry, name), owner) == owner
            and name.replace(" ", "") not in (known.replace(" ", "") for known in concept.names)
        ]
        if free:
            self.concepts[owner] = replace(
                concept,
                names=(*concept.names, *free),
                everyday=(*concept.everyday, *(name for name in everyday if name in free)),
            )


def compile_vocabulary() -> Compiled:
    merger = Merger()
    drug_names, often_misspelt = [], []
    for entry in sources.written():
        names = [normal_form(name) for name in entry.names]
        everyday = [normal_form(name) for name in entry.names if name.startswith("~")]
        merger.add(entry, names, everyday)
        telling = [name for name in names if name not in everyday]
        if entry.type == "drug":
            drug_names += telling
        if entry.type in ("drug", "symptom", "disease"):
            often_misspelt += [n for n in telling if zipf_frequency(n, "en") >= _OFTEN_WRITTEN]
            often_misspelt += telling[:3] if entry.type == "drug" else []
    written = {name for concept in merger.concepts.values() for name in concept.names}
    # A combination's entry lists its ingredients' names too, so single drugs claim theirs first.
    drugs = sorted(sources.drugs(), key=lambda entry: (" and " in entry.name, not entry.common))
    for entry in chain(drugs, sources.diseases(), sources.phenotypes()):
        names = [name for name in map(normal_form, entry.names) if _could_be_typed(name)]
        if entry.common or _could_be_typed(normal_form(entry.name)):
            merger.add(entry, names, [name for name in names if _is_everyday(name, entry.type)])
    concepts = [_with_obscure(concept, written) for concept in merger.concepts.values()]
    beginnings = stems(drug_names, often_misspelt)
    return Compiled(concepts, beginnings, _lookalikes(Vocabulary(concepts)))


def _with_obscure(concept: Concept, written: set[str]) -> Concept:
    """The sources list old brands from every country, and "ceramides" is two slips from one."""
    if concept.type != "drug" or not concept.common:
        return concept
    borrowed = (name for name in concept.names[1:] if name.isalpha() and name not in written)
    return replace(concept, obscure=tuple(n for n in borrowed if not zipf_frequency(n, "en")))


def _key(entry: Entry, name: str) -> tuple[str, str]:
    return family(entry.type), name_key(normal_form(name), family(entry.type))


def _could_be_typed(name: str) -> bool:
    """Not a chemical formula, a laboratory code or an initialism."""
    numbers = sum(not word.isalpha() for word in name.split())
    return 5 <= len(name) <= 40 and name.isascii() and name.count(" ") < 5 and not numbers


def _is_everyday(name: str, kind: str) -> bool:
    if " " in name:
        return all(
            zipf_frequency(word, "en") > _EVERYDAY_WORD[family(kind)] for word in name.split()
        )
    limit = _EVERYDAY_DRUG_NAME if kind == "drug" else _EVERYDAY_CONDITION_NAME
    return bool(zipf_frequency(name, "en") >= limit)


def _lookalikes(vocabulary: Vocabulary) -> list[str]:
    """Ordinary words that would otherwise pass for a misspelt name: "swearing" is no "sweating"."""
    drugs, conditions = Spelling(vocabulary, "drug"), Spelling(vocabulary, "symptom")
    return sorted(
        word
        for word in top_n_list("en", _ORDINARY_WORDS)
        if not vocabulary.lookup(word)
        and (drugs.misspelt(word) or drugs.garbled(word) or conditions.misspelt(word))
        and not _is_a_form_of_a_name(word, vocabulary)
    )


def _is_a_form_of_a_name(word: str, vocabulary: Vocabulary) -> bool:
    return bool(vocabulary.lookup(word.removesuffix("s")) or vocabulary.lookup(f"{word}s"))


if __name__ == "__main__":
    compiled = compile_vocabulary()
    SHIPPED.write_bytes(gzip.compress(msgspec.json.encode(compiled), mtime=0))
    name_count = sum(len(concept.names) for concept in compiled.concepts)
    print(f"{len(compiled.concepts):,} concepts with {name_count:,} names")
