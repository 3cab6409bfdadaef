"""Judge each series only on the days that were collected and analysed as today is."""

import numpy as np
from msgspec.structs import replace

from sidewatch.signals.history import Mask
from sidewatch.signals.table import SeriesTable
from sidewatch.signals.verdicts import CannotJudge, Detector, Verdict


def judge_by_cohort(detector: Detector, table: SeriesTable, hours: range) -> Verdict | CannotJudge:
    """A cohort is the series that the same breaks touch."""
    if not table.breaks:
        return detector.judge(table, hours)
    # The last stands for a series that has no row yet, which a break may touch too.
    series = np.append(table.series, np.iinfo(np.int64).max)
    touched = np.array([one.touches(series) for one in table.breaks]).T
    patterns, cohort_of = np.unique(touched, axis=0, return_inverse=True)
    outcomes = [_judge(detector, table, hours, pattern) for pattern in patterns]

    waiting = [outcome for outcome in outcomes if isinstance(outcome, CannotJudge)]
    if len(waiting) == len(outcomes):
        return waiting[0]
    alarms, figures = [], np.full((3, 2, len(table.series)), np.nan)
    for cohort, outcome in enumerate(outcomes):
        if isinstance(outcome, Verdict):
            rows = cohort_of.ravel()[:-1] == cohort
            members = set(table.series[rows].tolist())
            alarms += [alarm for alarm in outcome.alarms if alarm.series in members]
            figures[..., rows] = outcome.figures[..., rows]
    counted, expected, limit = figures
    return Verdict(alarms, counted, expected, limit, waiting[-1] if waiting else None)


def _judge(
    detector: Detector, table: SeriesTable, hours: range, touched: Mask
) -> Verdict | CannotJudge:
    breaks = [one for one, applies in zip(table.breaks, touched, strict=True) if applies]
    comparable = np.all([table.comparable, *(one.comparable for one in breaks)], axis=0)
    outcome = detector.judge(table.restricted_to(comparable), hours)
    if isinstance(outcome, CannotJudge):
        return replace(outcome, changed=frozenset(one.cause for one in breaks))
    return outcome
