"""Find or make the entity that a reviewer means by a name."""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec.structs import replace

from sidewatch.errors import SidewatchError
from sidewatch.records import Analysis, Entity
from sidewatch.text.names import Names
from sidewatch.text.vocabulary import Concept, family

_Side = Literal["drug", "effect"]


class Marks:
    """A post's entities, which gain or change one for each name that a reviewer gives."""

    def __init__(self, analysis: Analysis, names: Names) -> None:
        self.entities = list(analysis.entities)
        self._text = analysis.text
        self._vocabulary = names.vocabulary
        self._in_use: set[int] = set()

    def keep_if_unchanged(self, index: int | None, name: str | None) -> None:
        """It then keeps its meaning, whatever is done to another row that has it."""
        if index is not None and self._is_shown_as(index, name):
            self._in_use.add(index)

    def index_of(self, side: _Side, name: str | None, old: int | None) -> int | None:
        """The entity for a row's drug or effect, which was the entity `old` before."""
        if old is not None and self._is_shown_as(old, name):
            return old
        if not (name := (name or "").strip()):
            return None
        kind = "drug" if side == "drug" else "symptom"
        concept = self._vocabulary.lookup(name, kind)
        if concept is None and not self._span_of([name]):
            concept = self._vocabulary.find(name, kind)
        if concept and family(concept.type) != family(kind):
            raise SidewatchError(f"{concept.name} is a {concept.type}, so it cannot be the {side}.")
        index = self._marked(kind, name, concept)
        if index is None:
            index = self._mark(kind, name, concept, old)
        self.entities[index] = replace(self.entities[index], negated=False)
        self._in_use.add(index)
        return index

    def _is_shown_as(self, index: int, name: str | None) -> bool:
        entity = self.entities[index]
        return (entity.name or entity.text) == (name or "").strip()

    def _marked(self, kind: str, name: str, concept: Concept | None) -> int | None:
        same = [
            index
            for index, entity in enumerate(self.entities)
            if family(entity.type) == family(kind)
            and (entity.concept == concept.id if concept else entity.text.lower() == name.lower())
        ]
        return min(same, key=lambda index: self.entities[index].negated, default=None)

    def _mark(self, kind: str, name: str, concept: Concept | None, old: int | None) -> int:
        """At its name, if the post has that. Or else the row's old words were linked wrongly."""
        span = self._span_of([name, *(concept.names if concept else ())])
        replaced = self._overlapping(*span) if span else old
        meaning = (concept.type, concept.id, concept.name) if concept else (kind, None, None)
        if replaced is not None and replaced not in self._in_use:
            before = self.entities[replaced]
            start, end = span or (before.start, before.end)
            entity = Entity(start, end, self._text[start:end], *meaning)
            self.entities[replaced] = replace(entity, from_context=before.from_context)
            return replaced
        # Two entities cannot share words, so this one may have to go without.
        start, end = span if span and replaced is None else (0, 0)
        if concept is None and start == end:
            raise SidewatchError(f"Another row of this case has the words {name!r}.")
        self.entities.append(Entity(start, end, self._text[start:end], *meaning))
        return len(self.entities) - 1

    def _overlapping(self, start: int, end: int) -> int | None:
        return next(
            (i for i, e in enumerate(self.entities) if e.start < end and start < e.end), None
        )

    def _span_of(self, phrases: Iterable[str]) -> tuple[int, int] | None:
        for phrase in phrases:
            if found := re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", self._text, re.IGNORECASE):
                return found.span()
        return None
