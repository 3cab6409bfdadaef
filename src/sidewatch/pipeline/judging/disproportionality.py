"""Work out a dataset's disproportionality table. A report is one author's account of one drug."""

import math
from collections import Counter
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import Connection

from sidewatch.signals import disproportionality as measures
from sidewatch.signals.counting import voices
from sidewatch.storage.counts.history import read_subjects
from sidewatch.storage.db.datasets import Dataset, find_dataset
from sidewatch.storage.db.store import Store
from sidewatch.storage.signals.pairs import PairStatistics, pair_reports, ranked
from sidewatch.text.known_effects import KnownEffects


def pair_table(
    store: Store,
    name: str | None,
    known: KnownEffects | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> list[PairStatistics]:
    """Over the reports of this period, the most disproportionate first. Nothing is stored."""
    with store.read() as connection:
        dataset = find_dataset(connection, name)
        return ranked(measure_pairs(connection, dataset, known, since, until).values())


def measure_pairs(
    connection: Connection,
    dataset: Dataset,
    known: KnownEffects | None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> dict[int, PairStatistics]:
    """By series id."""
    rows = pair_reports(connection, dataset, since, until)
    if not rows:
        return {}
    subjects = read_subjects(connection, dataset, "pair")
    voice = voices([(author, wording) for _, author, wording in rows])
    told = {(series, voice[wording]) for series, _, wording in rows}
    by_pair = Counter(series for series, _ in told)
    by_drug = Counter(drug for drug, _ in {(subjects[series].drug, who) for series, who in told})
    by_effect = Counter(subjects[series].effect for series, _ in told)
    margins = {
        series: (n, by_drug[subjects[series].drug], by_effect[subjects[series].effect])
        for series, n in by_pair.items()
    }
    total = by_drug.total()
    n, n_drug, n_effect = np.array(list(margins.values()), float).T
    counts = measures.Counts(n, n_drug, n_effect, np.full_like(n, total))
    columns = (
        counts.expected,
        *measures.prr(counts),
        *measures.ror(counts),
        *measures.information_component(n, counts.expected),
        *measures.ebgm(n, counts.expected, measures.fit_prior(n, counts.expected)),
    )

    pairs = {}
    for series, ratios in zip(margins, np.round(columns, 4).T.tolist(), strict=True):
        subject = subjects[series]
        drug, effect = subject.drug or "", subject.effect or ""
        finite = [ratio if math.isfinite(ratio) else None for ratio in ratios]
        marked = known.knows(drug, effect) if known else None
        figures: list[Any] = [*margins[series], total, *finite, marked]
        pairs[series] = PairStatistics(subject.concept, subject.name, drug, effect, *figures)
    return pairs
