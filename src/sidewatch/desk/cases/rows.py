"""A case as an analyst sees it, and its rows in a listing."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from sidewatch.desk.details import Details, Outcome, Sex, details_of
from sidewatch.records import Analysis, SituationType
from sidewatch.storage.cases.findings import Finding, Seriousness
from sidewatch.storage.cases.reading import StoredCase
from sidewatch.storage.cases.reviews import Review
from sidewatch.storage.cases.tables import Status, case_id
from sidewatch.storage.db.datasets import Dataset
from sidewatch.text.known_effects import KnownEffects


class Row(Struct, frozen=True, kw_only=True, gc=False):
    """One case, drug and effect or situation. What the post does not state is None.

    `drug` and `effect` are the vocabulary's names or, where it has none, the post's words.
    """

    case: str
    created_at: datetime | None
    drug: str | None
    effect: str | None
    situation: SituationType | None
    serious: Seriousness | None
    score: float | None
    known: bool | None
    status: Status
    text: str | None
    drug_words: str | None
    effect_words: str | None
    on_stopping: bool
    dose: str | None
    onset: str | None
    outcome: Outcome | None
    stopping_helped: bool | None
    age: int | None
    sex: Sex | None
    country: str | None
    duplicate_of: str | None
    corrected: bool
    drug_concept: str | None
    effect_concept: str | None
    link: str | None
    simulated: bool


class Case(Struct, frozen=True, kw_only=True):
    id: str
    dataset: str
    simulated: bool
    created_at: datetime
    status: Status
    corrected: bool
    country: str | None
    duplicate_of: str | None
    """An earlier case with the same long text, or in which the same author reported the same."""
    analysis: Analysis | None
    """With the post's text, for as long as that is kept."""
    link: str | None
    rows: list[Row]
    trail: list[Review]
    version: str
    """Changes with its text or its rows, as when the post is edited or analysed again."""


def version_of(stored: StoredCase) -> str:
    shown = stored.analysis and stored.analysis.text, stored.findings
    return hashlib.blake2b(msgspec.json.encode(shown), digest_size=6).hexdigest()


def present(
    stored: StoredCase, dataset: Dataset, known: KnownEffects | None, trail: Sequence[Review] = ()
) -> Case:
    shared: dict[str, Any] = {
        "simulated": dataset.simulated,
        "created_at": stored.created_at,
        "status": stored.status,
        "corrected": stored.corrected,
        "country": stored.country,
        "duplicate_of": None if stored.duplicate_of is None else case_id(stored.duplicate_of),
        "link": stored.link,
    }
    case, analysis = case_id(stored.key), stored.analysis
    rows = [
        Row(case=case, **shared, **finding_cells(finding, analysis, known))
        for finding in stored.findings
    ]
    return Case(
        id=case,
        dataset=dataset.name,
        analysis=analysis,
        rows=rows,
        trail=list(trail),
        version=version_of(stored),
        **shared,
    )


def finding_cells(
    finding: Finding, analysis: Analysis | None, known: KnownEffects | None
) -> dict[str, Any]:
    """The part of a row that follows from the post alone, whether it is stored or not."""

    def words(index: int | None) -> str | None:
        if analysis is None or index is None:
            return None
        entity = analysis.entities[index]
        return analysis.text[entity.start : entity.end] or None

    drug_words, effect_words = words(finding.drug_entity), words(finding.effect_entity)
    details = details_of(analysis, finding) if analysis else Details()
    drug, effect = finding.drug, finding.effect
    return {
        "drug": finding.drug_name or drug_words,
        "effect": finding.effect_name or effect_words,
        "situation": finding.situation,
        "serious": finding.serious,
        "score": None if finding.score is None else round(finding.score, 4),
        "known": known.knows(drug, effect) if known and drug and effect else None,
        "text": analysis.text if analysis else None,
        "drug_words": drug_words,
        "effect_words": effect_words,
        "on_stopping": finding.on_stopping,
        "dose": details.dose,
        "onset": details.onset,
        "outcome": details.outcome,
        "stopping_helped": details.stopping_helped,
        "age": details.age,
        "sex": details.sex,
        "drug_concept": drug,
        "effect_concept": effect,
    }
