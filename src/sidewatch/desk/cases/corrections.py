"""Rewrite a post's analysis so that it reports what a reviewer says it does."""

from collections.abc import Sequence
from typing import Self, get_args

from msgspec import Struct
from msgspec.structs import replace

from sidewatch.desk.cases.filters import situation_named
from sidewatch.desk.cases.marks import Marks
from sidewatch.desk.cases.rows import Row
from sidewatch.errors import SidewatchError
from sidewatch.records import Analysis, Criterion, Relation, Situation
from sidewatch.storage.cases.findings import GRAVEST_FIRST, Finding, Seriousness, findings_in
from sidewatch.text.names import Names

MOST_ROWS = 100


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
    marks = Marks(analysis, names)
    olds = [Finding() if row.row is None else before[row.row] for row in rows]
    for old, row in zip(olds, rows, strict=True):
        marks.keep_if_unchanged(old.drug_entity, row.drug)
        marks.keep_if_unchanged(old.effect_entity, row.effect)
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
    # Rows that lack a half are worked out from the entities, so they stay or go only all together.
    unpaired = len(reactions) - len(relations)
    if unpaired and (relations or unpaired != sum(not old.situation for old in before)):
        raise SidewatchError("Give every reaction its drug and its effect, or remove its row.")
    if 0 < sum(row.serious == "unspecified" for row in reactions) < len(reactions):
        raise SidewatchError(
            "This case is serious for no stated reason. Say for all its reactions at once why each "
            "is serious, or that it is not."
        )
    blamed = {(relation.drug, relation.condition) for relation in relations}
    others = [
        relation
        for relation in analysis.relations
        if relation.type != "adverse_effect"
        and (relation.drug, relation.condition) not in blamed
        and marks.entities[relation.drug].type == "drug" != marks.entities[relation.condition].type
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


def describe_change(before: Analysis, after: Analysis) -> str:
    """For the trail, which outlives the post and so must not quote it."""
    old, new = (list(map(_describe, findings_in(analysis))) for analysis in (before, after))
    parts = [
        f"{verb} {'; '.join(rows)}."
        for verb, rows in (
            ("Removed", [row for row in old if row not in new]),
            ("Added", [row for row in new if row not in old]),
        )
        if rows
    ]
    if not parts and before.entities == after.entities:
        raise SidewatchError("That correction changes nothing.")
    return " ".join(parts) or "Gave a row other words of the post."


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
