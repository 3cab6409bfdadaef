"""Decide which series a post counts in."""

from collections.abc import Iterator

from sidewatch.records import Analysis, Entity, Mention, Subject


def mentions_in(analysis: Analysis) -> tuple[Mention, ...]:
    personal = analysis.voice == "personal"
    reaction = personal and bool(analysis.adr)
    serious = reaction and bool(analysis.serious)
    subjects = [_subject(entity) for entity in analysis.entities]
    reported = {subject: personal for subject in subjects if subject}
    for relation in analysis.relations:
        drug, effect = subjects[relation.drug], subjects[relation.condition]
        if relation.type == "adverse_effect" and drug and effect:
            reported[Subject.pair(drug, effect)] = reaction
    return tuple(Mention(subject, report, serious) for subject, report in reported.items())


def predicted(classifier: str, verdict: Analysis, analysis: Analysis) -> Iterator[Mention]:
    """A classifier's best label is a series of its own, apart from what posts actually mention."""
    for best in verdict.labels[:1]:
        subject = Subject("label", f"{classifier}:{best.label}", f"{classifier}: {best.label}")
        yield Mention(subject, report=analysis.voice == "personal", serious=False)


def _subject(entity: Entity) -> Subject | None:
    if entity.negated or entity.concept is None or entity.name is None:
        return None
    match entity.type:
        case "drug" | "symptom" | "disease" as kind:
            return Subject(kind, entity.concept, entity.name)
    return None
