"""Rewrite a post's analysis so that it reports what a reviewer says it does."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, Self, get_args

from msgspec import Struct
from msgspec.structs import replace

from sidewatch.desk.cases.filters import situation_named
from sidewatch.desk.cases.rows import Row
from sidewatch.errors import SidewatchError
from sidewatch.records import Analysis, Criterion, Entity, Mention, Relation, Situation
from sidewatch.storage.cases.findings import GRAVEST_FIRST, Finding, Seriousness, findings_in
from sidewatch.text.names import Names
from sidewatch.text.vocabulary import Concept, family

MOST_ROWS = 100

_Side = Literal["drug", "effect"]


class Correction(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A row as it should be: a drug with an effect or a situation.

    A name is any that the vocabulary has or, failing that, words of the post.
    """

    drug: str | None = None
    effect: str | None = None
    situation: str | None = None
    serious: Seriousness | None = None
    on_stopping: bool = False
    row: int | None = None
    """The index of the case's row that it corrects or keeps. A new row has none."""

    @classmethod
    def keeping(cls, row: Row, index: int) -> Self:
        """The row as it is, to keep or to change with `msgspec.structs.replace`."""
        kept = {name: getattr(row, name) for name in cls.__struct_fields__ if name != "row"}
        return cls(**kept, row=index)


def corrected(
    analysis: Analysis, before: Sequence[Finding], rows: Sequence[Correction], names: Names
) -> Analysis:
    """`rows` are all that the case is to report. What else the post mentions stays as it is."""
    _check(rows, before)
    marks = _Entities(analysis, names)
    olds = [Finding() if row.row is None else before[row.row] for row in rows]
    marks.spare(i for old, row in zip(olds, rows, strict=True) for i in marks.unchanged(old, row))
    relations, situations = [], []
    for old, row in zip(olds, rows, strict=True):
        drug = marks.index_of("drug", row.drug, old.drug_entity)
        if row.situation:
            situations.append(Situation(situation_named(row.situation, names), drug))
            continue
        effect = marks.index_of("effect", row.effect, old.effect_entity)
        if drug is not None and effect is not None:
            criterion = None if row.serious == "unspecified" else row.serious
            relations.append(
                Relation("adverse_effect", drug, effect, 1, criterion, row.on_stopping)
            )
        elif (drug, effect, row.serious) != (old.drug_entity, old.effect_entity, old.serious):
            raise SidewatchError("A reaction needs both its drug and its effect.")

    reactions = [row for row in rows if not row.situation]
    if 0 < len(relations) < len(reactions):
        raise SidewatchError("Give every reaction its drug and its effect, or remove its row.")
    if 0 < sum(row.serious == "unspecified" for row in reactions) < len(reactions):
        raise SidewatchError("Say why each serious reaction is serious, or that it is not.")
    blamed = {(relation.drug, relation.condition) for relation in relations}
    others = [
        relation
        for relation in analysis.relations
        if relation.type != "adverse_effect" and (relation.drug, relation.condition) not in blamed
    ]
    return replace(
        analysis,
        voice="personal",
        adr=bool(reactions),
        adr_score=float(bool(reactions)),
        serious=any(row.serious for row in reactions),
        entities=tuple(marks.entities),
        relations=(*relations, *others),
        situations=tuple(situations),
    )


def describe_change(before: Sequence[Finding], analysis: Analysis) -> str | None:
    """For the trail, which outlives the post and so must not quote it. None if nothing changed."""
    old, new = ([_describe(f) for f in found] for found in (before, findings_in(analysis)))
    parts = [
        f"{verb} {'; '.join(rows)}."
        for verb, rows in (
            ("Removed", [row for row in old if row not in new]),
            ("Added", [row for row in new if row not in old]),
        )
        if rows
    ]
    return " ".join(parts) or None


def analysis_without_text(found: Sequence[Finding], mentions: Iterable[Mention]) -> Analysis:
    """What must have been made of a post whose text is gone, to give these findings and counts."""
    entities = [
        Entity(0, 0, "", subject.kind, subject.concept, subject.name)
        for subject in (mention.subject for mention in mentions)
        if subject.kind in ("drug", "symptom", "disease")
    ]
    indexes: dict[str | int | None, int] = {e.concept: i for i, e in enumerate(entities)}

    def index(kind: str, concept: str | None, name: str | None, entity: int | None) -> int | None:
        if (identity := concept or entity) is None:
            return None
        if identity not in indexes:
            indexes[identity] = len(entities)
            # Only its position tells one unlinked entity from another.
            entities.append(Entity(len(entities), len(entities), "", kind, concept, name))
        return indexes[identity]

    relations, situations = [], []
    for one in found:
        drug = index("drug", one.drug, one.drug_name, one.drug_entity)
        effect = index("symptom", one.effect, one.effect_name, one.effect_entity)
        score = 1 if one.score is None else one.score
        if one.situation:
            situations.append(Situation(one.situation, drug, score))
        elif drug is not None and effect is not None:
            why = None if one.serious == "unspecified" else one.serious
            relations.append(Relation("adverse_effect", drug, effect, score, why, one.on_stopping))
    scores = [one.score for one in found if not one.situation]
    return Analysis(
        "",
        adr=bool(scores),
        adr_score=max(filter(None, scores), default=None),
        voice="personal",
        serious=any(one.serious for one in found),
        entities=tuple(entities),
        relations=tuple(relations),
        situations=tuple(situations),
    )


class _Entities:
    """A post's entities, which gain or change one for each name that a reviewer gives."""

    def __init__(self, analysis: Analysis, names: Names) -> None:
        self.entities = list(analysis.entities)
        self._text = analysis.text
        self._vocabulary = names.vocabulary
        self._in_use: set[int] = set()

    def unchanged(self, old: Finding, row: Correction) -> list[int]:
        sides = (old.drug_entity, row.drug), (old.effect_entity, row.effect)
        return [i for i, name in sides if i is not None and self._is_shown_as(i, name)]

    def spare(self, indexes: Iterable[int]) -> None:
        """These entities keep their meaning, whatever happens to another row that has them."""
        self._in_use.update(indexes)

    def index_of(self, side: _Side, name: str | None, old: int | None) -> int | None:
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
        """At its name, if the post has that. Or else the old words were linked wrongly."""
        span = self._span_of([name, *(concept.names if concept else ())])
        if span:
            overlapping = (
                i for i, e in enumerate(self.entities) if e.start < span[1] and span[0] < e.end
            )
            old = next(overlapping, None)
        relinks = old is not None and old not in self._in_use
        if not relinks or old is None:
            span = span if old is None and span else (0, 0)  # Two entities cannot share words.
            old = len(self.entities)
            self.entities.append(Entity(*span, "", kind))
        entity = self.entities[old]
        start, end = span or (entity.start, entity.end)
        if concept is None and start == end:
            raise SidewatchError(f"Another row of this case has the words {name!r}.")
        meaning = (concept.type, concept.id, concept.name) if concept else (kind, None, None)
        text = self._text[start:end]
        self.entities[old] = replace(
            Entity(start, end, text, *meaning), from_context=entity.from_context
        )
        return old

    def _span_of(self, phrases: Iterable[str]) -> tuple[int, int] | None:
        for phrase in phrases:
            if found := re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", self._text, re.IGNORECASE):
                return found.span()
        return None


def _check(rows: Sequence[Correction], before: Sequence[Finding]) -> None:
    if not rows:
        raise SidewatchError("That would leave the case with nothing to report. Reject it instead.")
    if len(rows) > max(MOST_ROWS, len(before)):
        raise SidewatchError(f"A correction has at most {MOST_ROWS} rows.")
    for row in rows:
        if row.serious not in GRAVEST_FIRST:
            criteria = ", ".join(get_args(Criterion))
            raise SidewatchError(
                f"A reaction is serious by one of {criteria}, not {row.serious!r}."
            )
        if row.row is not None and row.row not in range(len(before)):
            raise SidewatchError(f"The case has no such row. It has {len(before)}.")
        if row.situation and (row.effect or row.serious):
            raise SidewatchError("A situation has no effect or seriousness. Add a row for those.")
        if row.row is None and not (row.situation or (row.drug and row.effect)):
            raise SidewatchError("A new row needs a drug and an effect, or a situation.")


def _describe(finding: Finding) -> str:
    def side(name: str | None, entity: int | None, noun: str) -> str:
        return name or (f"no {noun}" if entity is None else f"an unlinked {noun}")

    what = finding.situation or side(finding.effect_name, finding.effect_entity, "effect")
    notes = [
        finding.on_stopping and "on stopping",
        finding.serious and f"serious: {finding.serious}",
    ]
    note = ", ".join(note for note in notes if note)
    row = f"{side(finding.drug_name, finding.drug_entity, 'drug')} → {what}"
    return (f"{row} ({note})" if note else row).replace("_", " ")
