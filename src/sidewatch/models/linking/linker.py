"""Try the surest way of linking first, and refuse rather than guess."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sidewatch.models.bundle import Bundle, open_bundle
from sidewatch.models.linking.diagnoses import may_link
from sidewatch.models.linking.embedding import Embedder, LinkerConfig, example_vectors, name_vectors
from sidewatch.models.linking.makers import means_the_maker
from sidewatch.models.linking.neighbours import Candidates, Neighbours
from sidewatch.models.linking.senses import Senses
from sidewatch.models.linking.spelling import Spelling
from sidewatch.settings import Device
from sidewatch.text.vocabulary import Concept, Vocabulary, family, normal_form

_RULES_VERSION = 2
_PHRASES_REMEMBERED = 50_000
_NO_CONDITION = Concept("", "symptom", "the labelled phrases that state no condition")


class Request(NamedTuple):
    """A phrase to link. Its post settles the sense of a word that has two, such as "numb"."""

    phrase: str
    type: str
    post: str = ""
    start: int = 0
    """Where the phrase begins in the post."""


class Linker:
    """Most mentions are known names, so what the others need is loaded only when one turns up."""

    def __init__(
        self, vocabulary: Vocabulary, bundle: Bundle | None = None, device: Device = "cpu"
    ) -> None:
        self._vocabulary = vocabulary
        self._bundle = bundle or open_bundle("linker")
        self._config = self._bundle.config(LinkerConfig)
        self._device = device
        self._neighbours: dict[str, Neighbours | None] = {}
        self._thresholds: dict[str, float | None] = {}
        self._linked: dict[tuple[str, str], Concept | None] = {}
        self.version = f"{_RULES_VERSION}-{self._bundle.manifest.digest}"

    def link(self, phrase: str, entity_type: str) -> Concept | None:
        return self.link_all([Request(phrase, entity_type)])[0]

    def link_all(self, requests: Sequence[Request]) -> list[Concept | None]:
        """New phrases are embedded together. On a processor, none affects another's result."""
        if len(self._linked) > _PHRASES_REMEMBERED:
            self._linked.clear()
        unnamed = defaultdict(list)
        for phrase, kind in {request[:2] for request in requests}.difference(self._linked):
            concept = self._by_name(phrase, kind)
            if concept or kind == "drug":
                self._linked[phrase, kind] = concept
            else:
                unnamed[kind].append(phrase)
        for kind, phrases in unnamed.items():
            for phrase, candidates in zip(phrases, self.nearest(phrases, kind), strict=True):
                self._linked[phrase, kind] = self._choose(phrase, candidates, family(kind))
        return list(map(self._in_its_post, requests))

    def nearest(self, phrases: Sequence[str], entity_type: str) -> list[Candidates]:
        """For each phrase, the concepts that are nearest in meaning, however far."""
        if family(entity_type) not in self._neighbours:
            self._neighbours[family(entity_type)] = self._index(entity_type)
        if phrases and (neighbours := self._neighbours[family(entity_type)]):
            return neighbours.nearest(self._embed(list(map(normal_form, phrases))))
        return [[] for _ in phrases]

    def _choose(self, phrase: str, candidates: Candidates, of_family: str) -> Concept | None:
        threshold = self._thresholds.get(of_family) or self._config.threshold
        for concept, likeness in candidates:
            if likeness < threshold or concept is _NO_CONDITION:
                break
            if may_link(normal_form(phrase), concept, likeness):
                return concept
        return None

    def _in_its_post(self, request: Request) -> Concept | None:
        phrase, kind, post, start = request
        concept = self._linked[phrase, kind]
        if not (concept and post):
            return concept
        if concept.type == "drug":
            return None if means_the_maker(phrase, post) else concept
        return self._senses.settle(concept, phrase, post, start)

    def _by_name(self, phrase: str, entity_type: str) -> Concept | None:
        if concept := self._vocabulary.lookup(phrase, entity_type):
            return concept
        # The tagger's type gives way to a name that can mean only one thing.
        other = self._vocabulary.lookup(phrase)
        if other and other.common and normal_form(phrase) not in other.everyday:
            return other
        if entity_type == "drug":
            # The tagger takes "insomia" for a drug, but Neutrogena is two slips from neutropenia.
            drug = self._drug_spelling.link_drug(phrase)
            return drug or self._condition_spelling.misspelt(normal_form(phrase), most_slips=1)
        if family(entity_type) == "condition":
            return self._condition_spelling.misspelt(normal_form(phrase))
        return None

    def _index(self, entity_type: str) -> Neighbours | None:
        """The vectors of the family's names, and of the phrases labelled with its concepts."""
        owners = self._vocabulary.common_names(entity_type)
        if not owners:
            return None
        vectors = name_vectors(self._bundle, self._embed, list(owners))
        known = list(zip(owners.values(), vectors, strict=True))
        concepts = {concept.id: concept for concept in owners.values()}
        examples = example_vectors(self._bundle)
        if sum(id in concepts for id, _ in examples) > len(examples) / 2:
            self._thresholds[family(entity_type)] = self._config.labelled_threshold
            concepts[_NO_CONDITION.id] = _NO_CONDITION
            known += [(concepts[id], vector) for id, vector in examples if id in concepts]
        known.sort(key=lambda pair: pair[0].id)
        return Neighbours([owner for owner, _ in known], np.array([vector for _, vector in known]))

    @cached_property
    def _senses(self) -> Senses:
        return Senses(self._vocabulary)

    @cached_property
    def _embed(self) -> Embedder:
        return Embedder(self._bundle.folder, self._config.shape, self._device)

    @cached_property
    def _drug_spelling(self) -> Spelling:
        return Spelling(self._vocabulary, "drug")

    @cached_property
    def _condition_spelling(self) -> Spelling:
        return Spelling(self._vocabulary, "symptom")
