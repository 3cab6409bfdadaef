"""Work out a dataset's disproportionality table. A report is one author's account of one drug."""

import math
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import Connection

from sidewatch.pipeline.intake.regroup import groupings_of, regroup_for_reading
from sidewatch.pipeline.judging.reporters import count_reporters
from sidewatch.pipeline.known_effects import read_known_effects
from sidewatch.records import GROUPING_PREFIXES, Subject
from sidewatch.settings import Settings
from sidewatch.signals import disproportionality as measures
from sidewatch.storage.db.datasets import Dataset, find_dataset
from sidewatch.storage.db.store import Store
from sidewatch.storage.signals.history import read_subjects
from sidewatch.storage.signals.pairs import PairStatistics, count_reports
from sidewatch.storage.signals.reporters import ReportCounts, read_totals, totals_are_behind
from sidewatch.text.known_effects import KnownEffects


def pair_table(
    store: Store,
    name: str | None,
    settings: Settings,
    since: datetime | None = None,
    until: datetime | None = None,
    *,
    grouped: bool = False,
) -> list[PairStatistics]:
    """Over the reports of this period, the most disproportionate first. Nothing is stored.

    `grouped` adds the pairs of classes and of groups, which repeat their members' reports.
    """
    known = read_known_effects(settings)
    regroup_for_reading(store, name, settings)
    with store.read() as connection:
        name = find_dataset(connection, name).name
    count_reporters(store, name)
    with store.read() as connection:
        dataset = find_dataset(connection, name)
        if since or until:
            reports = count_reports(connection, dataset, since, until)
        elif store.read_only:
            reports = exact_totals(connection, dataset)
        else:
            reports = read_totals(connection, dataset)
        pairs = measure_pairs(connection, dataset, settings, known, reports).values()
    wanted = (pair for pair in pairs if grouped or not pair.is_grouped)
    return sorted(wanted, key=lambda pair: (-pair.ic025, pair.concept))


def exact_totals(connection: Connection, dataset: Dataset) -> ReportCounts:
    """The running totals or, if this snapshot has posts that they lack, a slower count afresh."""
    if totals_are_behind(connection, dataset):
        return count_reports(connection, dataset, None, None)
    return read_totals(connection, dataset)


def measure_pairs(
    connection: Connection,
    dataset: Dataset,
    settings: Settings,
    known: KnownEffects | None,
    reports: ReportCounts,
) -> dict[int, PairStatistics]:
    """By series id."""
    by_pair, by_drug = reports
    if not by_pair:
        return {}
    subjects = read_subjects(connection, by_pair)
    margins = _margins({subjects[series]: n for series, n in by_pair.items()}, by_drug, settings)
    counts = measures.Counts(*np.array(margins, float).T)
    n, expected = counts.n, counts.expected
    single = np.array([not subjects[series].is_grouped for series in by_pair])
    columns = (
        expected,
        *measures.prr(counts),
        *measures.ror(counts),
        *measures.information_component(n, expected),
        *measures.ebgm(n, expected, measures.fit_prior(n[single], expected[single])),
    )
    pairs = {}
    for series, its, ratios in zip(by_pair, margins, np.round(columns, 4).T.tolist(), strict=True):
        subject = subjects[series]
        drug, effect = subject.drug or "", subject.effect or ""
        finite = [ratio if math.isfinite(ratio) else None for ratio in ratios]
        figures: list[Any] = [*its, *finite, known.knows(drug, effect) if known else None]
        pairs[series] = PairStatistics(subject.concept, subject.name, drug, effect, *figures)
    return pairs


def _margins(
    by_pair: Mapping[Subject, int], by_drug: Mapping[str, int], settings: Settings
) -> list[tuple[int, int, int, int]]:
    """For each pair: its reports, its drug's, its effect's, and all.

    A class takes the place of its members, so it is compared with the drugs outside it, and an
    author who reports two members counts once.
    """
    drugs = {drug: n for drug, n in by_drug.items() if not drug.startswith(GROUPING_PREFIXES)}
    classes = by_drug.keys() - drugs.keys()
    containing = {
        drug: [g.id for g in groupings_of(settings).containing(drug)] for drug in drugs if classes
    }
    of_members: Counter[Any] = Counter()
    for drug, n in drugs.items():
        of_members.update(dict.fromkeys(containing.get(drug, ()), n))
    by_effect: Counter[str | None] = Counter()
    for pair, n in by_pair.items():
        if pair.drug in drugs:
            by_effect[pair.effect] += n
            of_members.update({(its, pair.effect): n for its in containing.get(pair.drug, ())})

    total, margins = sum(drugs.values()), []
    for pair, n in by_pair.items():
        n_drug = by_drug[pair.drug or ""]
        # A class that these settings do not define has no known members to take out.
        twice = (
            max(of_members[pair.drug, pair.effect] - n, 0),
            max(of_members[pair.drug] - n_drug, 0),
        )
        margins.append((n, n_drug, by_effect[pair.effect] - twice[0], total - twice[1]))
    return margins
