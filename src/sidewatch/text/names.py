"""Turn any name that a user types into the subject of a series, and a subject into concepts."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Literal

from sidewatch.errors import SidewatchError
from sidewatch.records import SeriesKind, Subject
from sidewatch.settings import Settings
from sidewatch.text.grouping_tables import shipped_definitions
from sidewatch.text.groupings import Grouping, Groupings, load_groupings
from sidewatch.text.situations import SITUATION_NAMES, SITUATIONS
from sidewatch.text.vocabulary import Concept, concept_id, normal_form

Role = Literal["drug", "condition", "effect"]
"""A drug may be a class. A condition may be a group, a syndrome or a situation, and an effect,
which is the second side of a pair, any of those but a syndrome."""

_GROUPING_KINDS: dict[Role | None, tuple[str, ...]] = {
    None: ("class", "syndrome", "group"),
    "drug": ("class",),
    "condition": ("syndrome", "group"),
    "effect": ("group",),
}
_ENTITY_TYPES: dict[Role | None, tuple[str, ...]] = {
    None: ("drug", "symptom"),
    "drug": ("drug",),
    "condition": ("symptom",),
    "effect": ("symptom",),
}
_UNSPECIFIED = " (unspecified)"
_MOST_WORDS_IN_A_PAIR = 24
_PAIR_MARK = re.compile(r"→|->|[|+,/]")
_LINKING_WORDS = ("and", "with", "on", "from", "after", "causes", "induced")
_ON_STOPPING = re.compile(r"(\|stopping|\(?\b(on|after) stopping\)?)$", re.IGNORECASE)


class UnknownNameError(SidewatchError):
    """Nothing has this name."""


class NotCountedError(SidewatchError):
    """The name is a test's or a treatment's, and those have no series."""


class Names:
    """A name that is both a grouping's and a concept's means the grouping, which holds both."""

    def __init__(self, groupings: Groupings) -> None:
        self.groupings = groupings
        self.vocabulary = groupings.vocabulary

    def find(self, name_or_id: str, role: Role | None = None) -> Subject:
        """What a user means. An unknown name is refused, with suggestions."""
        if found := self.meanings(name_or_id, role):
            return found[0]
        other = self.vocabulary.lookup(name_or_id) or self.vocabulary.by_id.get(name_or_id)
        if other and other.type in ("test", "treatment"):
            raise NotCountedError(
                f"{other.name} is a {other.type}. Only drugs, symptoms and diseases are counted."
            )
        near = self.suggest(name_or_id, role)
        hint = f" Did you mean {', '.join(near)}?" if near else ""
        raise UnknownNameError(f"No {role or 'concept'} is called {name_or_id!r}.{hint}")

    def pair(self, drug: str, effect: str) -> Subject:
        return Subject.pair(self.find(drug, "drug"), self.find(effect, "effect"))

    def meanings(self, name_or_id: str, role: Role | None = None) -> list[Subject]:
        """Everything with exactly this name, the likeliest first. With no role, pairs too."""
        phrase = name_or_id.strip()
        return self._singles(phrase, role) or ([] if role else self._pairs(phrase))

    def members(self, concept: str) -> list[Concept]:
        """The concepts behind an id, by name: a grouping's members, or else the concept itself."""
        grouping = self.groupings.by_id.get(concept)
        ids, known = grouping.members if grouping else [concept], self.vocabulary.by_id
        return sorted((known[i] for i in ids if i in known), key=lambda c: c.name.casefold())

    def suggest(self, phrase: str, role: Role | None = None, limit: int = 3) -> list[str]:
        from rapidfuzz import fuzz, process

        names = [name for name, _ in self._other_names(role)]
        entity_type = _ENTITY_TYPES[role][0] if role else None
        names += self.vocabulary.suggest(phrase, entity_type, limit)
        near = process.extract(
            normal_form(phrase), names, scorer=fuzz.ratio, score_cutoff=70, limit=20
        )
        best: dict[Subject, str] = {}
        for name, _, _ in near:
            for subject in self._singles(name, role)[:1]:
                best.setdefault(subject, name)
        return list(best.values())[:limit]

    def all_names(self) -> Iterator[tuple[str, str]]:
        """Every name in `normal_form`, with the id that it stands for, for completing a search."""
        yield from self._other_names(None)
        for concept in self.vocabulary.concepts:
            yield from ((name, concept.id) for name in concept.names)

    def _other_names(self, role: Role | None) -> Iterator[tuple[str, str]]:
        for grouping in self.groupings.by_id.values():
            if grouping.kind in _GROUPING_KINDS[role]:
                yield from ((name, grouping.id) for name in grouping.names)
        if role != "drug":
            yield from ((name, subject.concept) for name, subject in self._situations.items())

    def _singles(self, phrase: str, role: Role | None) -> list[Subject]:
        groupings = (self.groupings.lookup(phrase, kind) for kind in _GROUPING_KINDS[role])
        found = [grouping.subject for grouping in groupings if isinstance(grouping, Grouping)]
        situation = self._situations.get(normal_form(phrase.removeprefix("situation:")))
        if situation and role != "drug":
            found.append(situation)
        bare = phrase.removesuffix(_UNSPECIFIED)
        concepts = [self.vocabulary.lookup(bare, kind) for kind in _ENTITY_TYPES[role]]
        if concept := self.vocabulary.current(phrase):
            concepts = [concept] if not role or (concept.type == "drug") == (role == "drug") else []
        for concept in filter(None, concepts):
            match concept.type:
                case "drug" | "symptom" | "disease" as kind:
                    found.append(series_subject(kind, concept.id, concept.name))
        return found

    def _pairs(self, phrase: str) -> list[Subject]:
        """As in "Ozempic nausea" or "nausea on Ozempic", or a pair's own name or id."""
        sides = _ON_STOPPING.sub("", phrase)
        join = Subject.pair if sides == phrase else Subject.on_stopping
        words = _PAIR_MARK.sub(" ", sides).split()
        if len(words) > _MOST_WORDS_IN_A_PAIR:
            return []
        # The longest drug is tried first, so that "Claritin D insomnia" keeps its D.
        for size in range(len(words) - 1, 0, -1):
            after, before = words[size:], words[:-size]
            for drug, effect in (
                (words[:size], after),
                (words[:size], after[after[0].lower() in _LINKING_WORDS :]),
                (words[-size:], before),
                (words[-size:], before[: len(before) - (before[-1].lower() in _LINKING_WORDS)]),
            ):
                drugs = self._singles(" ".join(drug), "drug")
                if drugs and (effects := self._singles(" ".join(effect), "effect")):
                    return [join(drugs[0], effect) for effect in effects]
        return []

    @cached_property
    def _situations(self) -> dict[str, Subject]:
        return {name: SITUATIONS[s] for s, names in SITUATION_NAMES.items() for name in names}


def series_subject(kind: SeriesKind, concept: str, name: str) -> Subject:
    """A concept's series. The posts that say only "my SSRI" must not pass for the whole class."""
    if concept in _class_namesakes():
        name = name.removesuffix(_UNSPECIFIED) + _UNSPECIFIED
    return Subject(kind, concept, name)


@cache
def _class_namesakes() -> frozenset[str]:
    return frozenset(concept_id("drug", d.name) for d in shipped_definitions() if d.kind == "class")


def load_names(settings: Settings) -> Names:
    return Names(load_groupings(settings))
