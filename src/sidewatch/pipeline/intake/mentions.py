"""Decide which series a post counts in."""

import re
from collections.abc import Iterator, Sequence

from sidewatch.records import Analysis, Entity, Mention, Subject
from sidewatch.text.groupings import merge_mentions
from sidewatch.text.names import series_subject
from sidewatch.text.situations import SITUATIONS

_A_MEDICINE = re.compile(
    r"\b(?:th(?:e|at|is|ese|ose)|an?|another|other|new|my|his|her|their) (?:[\w-]+ )?"
    r"(?:shot|jab|vaccine|booster|injection|infusion|pill|tablet|med|medication|medicine|drug)s?\b",
    re.IGNORECASE,
)


def mentions_in(analysis: Analysis) -> tuple[Mention, ...]:
    """Of concepts, pairs and situations. `Groupings.expand` adds classes, groups and syndromes."""
    return tuple(merge_mentions(_mentions(analysis)))


def predicted(classifier: str, verdict: Analysis, analysis: Analysis) -> Iterator[Mention]:
    """A classifier's best label is a series of its own, apart from what posts actually mention."""
    for best in verdict.labels[:1]:
        subject = Subject("label", f"{classifier}:{best.label}", f"{classifier}: {best.label}")
        yield Mention(subject, report=analysis.voice == "personal", serious=False)


def _mentions(analysis: Analysis) -> Iterator[Mention]:
    personal = analysis.voice == "personal"
    reported = personal and bool(analysis.adr)
    subjects = [_subject(entity) for entity in analysis.entities]
    for entity, subject in zip(analysis.entities, subjects, strict=True):
        # A thread's title is not counted again for each reply, unless the reply says more of it.
        if subject and not entity.from_context:
            yield Mention(subject, personal, serious=False)

    effects = [relation for relation in analysis.relations if relation.type == "adverse_effect"]
    # A model of bundle format 1 says only that the post is serious, and not which reaction is.
    all_serious = bool(analysis.serious) and not any(relation.serious for relation in effects)
    if analysis.adr and not effects:
        for subject in _unpaired_reaction(analysis, subjects):
            yield Mention(subject, personal, reported and all_serious, reaction=True)
    for relation in effects:
        drug, effect = subjects[relation.drug], subjects[relation.condition]
        serious = reported and (all_serious or relation.serious is not None)
        if drug:
            yield Mention(drug, personal, serious, reaction=True)
        if effect:
            yield Mention(effect, personal, serious, reaction=True)
        if drug and effect:
            join = Subject.on_stopping if relation.on_stopping else Subject.pair
            yield Mention(join(drug, effect), reported, serious, reaction=True)

    for situation in analysis.situations:
        subject = SITUATIONS[situation.type]
        yield Mention(subject, personal, serious=False)
        if situation.drug is not None and (drug := subjects[situation.drug]):
            yield Mention(drug, personal, serious=False)
            yield Mention(Subject.pair(drug, subject), personal, serious=False)


def _unpaired_reaction(analysis: Analysis, subjects: Sequence[Subject | None]) -> list[Subject]:
    """The parts of a reaction that has no pair: its loose symptoms, and a drug beyond doubt."""
    treated = {subjects[relation.condition] for relation in analysis.relations}
    symptoms = [s for s in subjects if s and s.kind == "symptom" and s not in treated]
    drugs = {
        subject or entity.text.casefold()
        for entity, subject in zip(analysis.entities, subjects, strict=True)
        if entity.type == "drug" and not entity.negated
    }
    if len(drugs) > 1 or _may_blame_another(analysis):
        return symptoms
    return [*(drug for drug in drugs if isinstance(drug, Subject)), *symptoms]


def _may_blame_another(analysis: Analysis) -> bool:
    """The model would not tie the post's drug to a condition, or the post has an unnamed drug."""
    related = {relation.condition for relation in analysis.relations}
    entities = [(at, one) for at, one in enumerate(analysis.entities) if not one.negated]
    if any(one.type in ("symptom", "disease") and at not in related for at, one in entities):
        return True
    drugs = [one for _, one in entities if one.type == "drug"]
    # In a review or a thread, "this drug" is the one that it is about.
    return not any(drug.from_context for drug in drugs) and any(
        not any(drug.start < found.end() and found.start() < drug.end for drug in drugs)
        for found in _A_MEDICINE.finditer(analysis.text)
    )


def _subject(entity: Entity) -> Subject | None:
    if entity.negated or entity.concept is None or entity.name is None:
        return None
    match entity.type:
        case "drug" | "symptom" | "disease" as kind:
            return series_subject(kind, entity.concept, entity.name)
    return None
