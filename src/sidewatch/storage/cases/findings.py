"""Decide whether a post is a case, and what it reports."""

from collections.abc import Iterator
from typing import Literal, get_args

from more_itertools import map_reduce
from msgspec import Struct
from msgspec.structs import replace

from sidewatch.records import Analysis, Criterion, Entity, SituationType

Seriousness = Criterion | Literal["unspecified"]
"""It is unspecified where the model called the whole post serious, and gave no criterion."""

GRAVEST_FIRST = (*get_args(Criterion), "unspecified", None)


class Finding(Struct, frozen=True, kw_only=True, gc=False):
    """A drug with one effect or one situation. It holds none of the post's words.

    `drug` and `effect` are concept ids. One that the vocabulary lacks has only its index among
    the analysis's entities, and one that the post does not give has nothing.
    """

    drug: str | None = None
    drug_name: str | None = None
    drug_entity: int | None = None
    effect: str | None = None
    effect_name: str | None = None
    effect_entity: int | None = None
    situation: SituationType | None = None
    serious: Seriousness | None = None
    on_stopping: bool = False
    score: float | None = None


def findings_in(analysis: Analysis) -> list[Finding]:
    """Each drug and effect or situation once, the gravest first. A post with none is no case."""
    if analysis.voice != "personal":
        return []
    found = [*_reactions(analysis), *_situations(analysis)]
    if analysis.adr and analysis.serious and not any(finding.serious for finding in found):
        found = [f if f.situation else replace(f, serious="unspecified") for f in found]

    def identity(finding: Finding) -> tuple[str | None, ...]:
        entities = finding.drug_entity, finding.effect_entity
        names = (None if i is None else _identity(analysis.entities[i]) for i in entities)
        return *names, finding.situation

    return sorted(map(_merged, map_reduce(found, identity).values()), key=_gravity)


def _reactions(analysis: Analysis) -> list[Finding]:
    if not analysis.adr:
        return []
    entities, score = analysis.entities, analysis.adr_score
    linked = [
        replace(
            _finding(analysis, relation.drug, relation.condition),
            serious=relation.serious,
            on_stopping=relation.on_stopping,
            score=relation.score if score is None else min(score, relation.score),
        )
        for relation in analysis.relations
        if relation.type == "adverse_effect"
        and not (entities[relation.drug].negated or entities[relation.condition].negated)
    ]
    if linked:
        return linked
    # The model saw a reaction and could not pair it. A reviewer can, given either half.
    halves = (
        [_finding(analysis, drug, None) for drug in _affirmed(analysis, "drug")]
        or [_finding(analysis, None, effect) for effect in _affirmed(analysis, "symptom")]
        or [Finding()]
    )
    return [replace(half, score=score) for half in halves]


def _situations(analysis: Analysis) -> Iterator[Finding]:
    for situation in analysis.situations:
        finding = _finding(analysis, situation.drug, None)
        yield replace(finding, situation=situation.type, score=situation.score)


def _affirmed(analysis: Analysis, entity_type: str) -> list[int]:
    return [i for i, e in enumerate(analysis.entities) if e.type == entity_type and not e.negated]


def _finding(analysis: Analysis, drug: int | None, effect: int | None) -> Finding:
    def concept_and_name(index: int | None) -> tuple[str | None, str | None]:
        if index is None:
            return None, None
        return analysis.entities[index].concept, analysis.entities[index].name

    (drug_id, drug_name), (effect_id, effect_name) = map(concept_and_name, (drug, effect))
    return Finding(
        drug=drug_id,
        drug_name=drug_name,
        drug_entity=drug,
        effect=effect_id,
        effect_name=effect_name,
        effect_entity=effect,
    )


def _identity(entity: Entity) -> str:
    return entity.concept or entity.text.casefold() or f"at {entity.start}"


def _merged(repeats: list[Finding]) -> Finding:
    if len(repeats) == 1:
        return repeats[0]
    best = max(repeats, key=lambda finding: finding.score or 0)
    return replace(best, serious=min(repeats, key=_gravity).serious)


def _gravity(finding: Finding) -> int:
    return GRAVEST_FIRST.index(finding.serious)
