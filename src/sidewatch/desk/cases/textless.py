"""Let a case be reviewed when its text, and its analysis with it, is not kept."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from sidewatch.records import Analysis, Entity, Mention, Relation, Situation
from sidewatch.storage.cases.findings import Finding, findings_in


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


def reindexed(found: Sequence[Finding], analysis: Analysis) -> list[Finding]:
    """The same findings in the same order, with the indexes of a rebuilt analysis."""
    rebuilt = findings_in(analysis)

    def counterpart(old: Finding) -> Finding:
        def alike(new: Finding) -> bool:
            return (new.drug, new.effect, new.situation) == (old.drug, old.effect, old.situation)

        new = next(filter(alike, rebuilt), None)
        if new is None:
            return replace(old, drug_entity=None, effect_entity=None)
        rebuilt.remove(new)
        return new

    return list(map(counterpart, found))
