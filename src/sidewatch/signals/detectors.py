"""The detectors by name: the default, and published rules to compare it with."""

from collections.abc import Callable
from functools import partial

import numpy as np
from msgspec import Struct

from sidewatch.errors import SidewatchError
from sidewatch.signals import ears
from sidewatch.signals.default import DefaultDetector
from sidewatch.signals.farrington import (
    ANNIVERSARIES,
    FARRINGTON,
    HALF_WINDOW,
    NOUFAILY,
    farrington,
)
from sidewatch.signals.history import JUDGED, Floats
from sidewatch.signals.rule import Rule
from sidewatch.signals.table import SeriesTable
from sidewatch.signals.verdicts import CannotJudge, Check, Detector, Verdict

_LEAST_OBSERVED = 0.75


class Method(Struct, frozen=True):
    limits: Callable[[Floats, float], tuple[Floats, Floats]]
    alpha: float
    needs: int
    """Periods of history."""
    period: int = 1


METHODS = {
    "ears-c1": Method(ears.c1, 0.001, needs=7),
    "ears-c2": Method(ears.c2, 0.001, needs=9),
    "ears-c3": Method(ears.c3, 0.02275, needs=11),  # a sum above 2
    "epitweetr": Method(ears.epitweetr, 0.025, needs=7),
    "farrington": Method(partial(farrington, variant=FARRINGTON), 0.05, 52 + HALF_WINDOW, 7),
    "noufaily": Method(partial(farrington, variant=NOUFAILY), 0.05, 52 + HALF_WINDOW, 7),
}


def detector_for(rule: Rule) -> Detector:
    if rule.detector == "default":
        return DefaultDetector(rule)
    if rule.detector not in METHODS:
        names = ", ".join(["default", *METHODS])
        raise SidewatchError(f"No detector is called {rule.detector!r}. Choose one of: {names}")
    return Comparator(METHODS[rule.detector], rule)


class Comparator(Struct, frozen=True):
    """A published rule, which skips gaps and heeds the minimum of authors."""

    method: Method
    rule: Rule
    hourly: bool = False

    @property
    def period(self) -> int:
        return self.method.period

    @property
    def days(self) -> int:
        return 28 if self.period == 1 else (ANNIVERSARIES[-1] + HALF_WINDOW + 1) * 7 - 1

    def judge(self, table: SeriesTable, hours: range) -> Verdict | CannotJudge:
        observed = (table.daily.observed * table.comparable).reshape(-1, self.period).mean(axis=1)
        usable = observed[:-1] >= _LEAST_OBSERVED
        if usable.sum() < self.method.needs or not table.comparable[-1]:
            length = self.period * 24
            return CannotJudge(int(usable.sum()) * length, self.method.needs * length)
        counts = table.daily.counts[JUDGED].reshape(-1, len(observed), self.period).sum(axis=2)
        if self.period == 1:
            past = counts[:, :-1][:, usable]
        else:  # Weeks must keep their place in the year.
            past = np.where(usable, counts[:, :-1], np.nan)[:, usable.argmax() :]
        expected, limit = self.method.limits(past, self.rule.alpha or self.method.alpha)
        limit = np.maximum(limit, self.rule.min_authors - 1)
        counted, expected, limit = (a.reshape(2, -1) for a in (counts[:, -1], expected, limit))

        end = (table.today + 1) * 24
        alarms = [
            Check(
                int(table.series[row]),
                end - self.period * 24,
                end,
                *(figures[:, row].tolist() for figures in (counted, expected, limit)),
            )
            for row in np.flatnonzero((counted > limit).any(axis=0))
        ]
        return Verdict(alarms, counted, expected, limit)
