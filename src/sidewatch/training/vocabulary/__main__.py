"""Merge the sources into the shipped vocabulary. The written lists have the last word."""

import gzip
from collections.abc import Iterable, Iterator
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

# On the Zipf scale, where 3 is once in a million words. "Kendrick" is also a brand of cefotaxime.
_EVERYDAY_DRUG_NAME = 2.3
_EVERYDAY_CONDITION_NAME = 3.3
_EVERYDAY_WORD = 4.0
_SHORTEST_STEM = 5
_ORDINARY_WORDS = 60_000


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
    drug_names = []
    for entry in sources.written():
        names = [normal_form(name) for name in entry.names]
        everyday = [normal_form(name) for name in entry.names if name.startswith("~")]
        merger.add(entry, names, everyday)
        drug_names += [name for name in names if entry.type == "drug" and name not in everyday]
    # A combination's entry lists its ingredients' names too, so single drugs claim theirs first.
    drugs = sorted(sources.drugs(), key=lambda entry: (" and " in entry.name, not entry.common))
    for entry in chain(drugs, sources.diseases(), sources.phenotypes()):
        names = [name for name in map(normal_form, entry.names) if _could_be_typed(name)]
        if entry.common or _could_be_typed(normal_form(entry.name)):
            merger.add(entry, names, [name for name in names if _is_everyday(name, entry.type)])
    concepts = list(merger.concepts.values())
    return Compiled(concepts, sorted(set(_stems(drug_names))), _lookalikes(Vocabulary(concepts)))


def _key(entry: Entry, name: str) -> tuple[str, str]:
    return family(entry.type), name_key(normal_form(name), family(entry.type))


def _could_be_typed(name: str) -> bool:
    """Not a chemical formula, a laboratory code or an initialism."""
    numbers = sum(not word.isalpha() for word in name.split())
    return 5 <= len(name) <= 40 and name.isascii() and name.count(" ") < 5 and not numbers


def _is_everyday(name: str, kind: str) -> bool:
    if " " in name:
        return all(zipf_frequency(word, "en") > _EVERYDAY_WORD for word in name.split())
    limit = _EVERYDAY_DRUG_NAME if kind == "drug" else _EVERYDAY_CONDITION_NAME
    return bool(zipf_frequency(name, "en") >= limit)


def _stems(drug_names: list[str]) -> Iterator[str]:
    """Let "seroquil" and "#zoloftlife" through the gate, by how they begin."""
    ordinary = set(top_n_list("en", _ORDINARY_WORDS)).difference(drug_names)
    taken = {word[:length] for word in ordinary for length in range(len(word) + 1)}
    for name in filter(str.isalpha, drug_names):
        starts = (name[:length] for length in range(_SHORTEST_STEM, len(name) + 1))
        if stem := next((start for start in starts if start not in taken), None):
            yield stem


def _lookalikes(vocabulary: Vocabulary) -> list[str]:
    """Ordinary words that would otherwise pass for a misspelt name: "swearing" is no "sweating"."""
    spellings = [Spelling(vocabulary, kind) for kind in ("drug", "symptom")]
    return sorted(
        word
        for word in top_n_list("en", _ORDINARY_WORDS // 2)
        if not vocabulary.lookup(word) and any(spelling.misspelt(word) for spelling in spellings)
    )


if __name__ == "__main__":
    compiled = compile_vocabulary()
    SHIPPED.write_bytes(gzip.compress(msgspec.json.encode(compiled), mtime=0))
    name_count = sum(len(concept.names) for concept in compiled.concepts)
    print(f"{len(compiled.concepts):,} concepts with {name_count:,} names")
