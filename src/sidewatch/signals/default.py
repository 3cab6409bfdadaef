"""The default detector: sliding windows against a negative binomial baseline, every hour."""

from itertools import repeat

import numpy as np
from msgspec import Struct

from sidewatch.signals.baseline import fit_baseline
from sidewatch.signals.exposure import Offset
from sidewatch.signals.forecast import Forecast
from sidewatch.signals.history import JUDGED, LEAST_OBSERVED, Floats, Integers, Mask
from sidewatch.signals.rule import Rule
from sidewatch.signals.slow_rises import SlowRises
from sidewatch.signals.table import Periods, SeriesTable
from sidewatch.signals.tails import chance_of_at_least, discovery_threshold, upper_limit
from sidewatch.signals.verdicts import CannotJudge, Check, Verdict

_ALPHA = 2e-5
# A cumulative test is made once a day and not every hour, so it may take a greater chance.
_SLOW_LEEWAY = 8
_LEAST_HOURS = 24
# A rise that builds over days must not lift its own baseline. So each of the last seven days,
# yesterday last, is left out of it if that leaves this many days before.
_DAYS_BESIDES_GUARD = np.array([21, 21, 21, 21, 7, 7, 7])
_BOTH_MEASURES = np.arange(2)[:, np.newaxis]


class DefaultDetector(Struct, frozen=True):
    rule: Rule
    days: int = 56
    period: int = 1
    hourly: bool = True

    def judge(self, table: SeriesTable, hours: range) -> Verdict | CannotJudge:
        if not table.comparable[-1]:
            return CannotJudge(0, _LEAST_HOURS)
        past = Periods(*(values[..., :-1] for values in table.daily))
        usable = table.comparable[:-1] & (past.observed >= LEAST_OBSERVED)
        if past.observed[usable].sum() < 1:
            past, taken = _first_day(table, hours)
            if taken >= hours[-1]:
                return CannotJudge(min(int(past.observed[-1] * 24), _LEAST_HOURS - 1), _LEAST_HOURS)
            hours, usable = range(max(hours[0], taken + 1), hours.stop), past.observed > 0
        else:
            usable[-7:] &= usable.cumsum()[-7:] <= _DAYS_BESIDES_GUARD

        offset = Offset(table, past, usable)
        baseline = fit_baseline(past.counts[JUDGED], offset.exposure(past), usable)
        forecast = Forecast(table, hours, offset, baseline)
        tests = _Tests(self.rule, table, forecast)
        # The forecast's last window is today so far, which gives the band and raises nothing.
        alarms = tests.alarms(np.s_[:-1])
        if hours[-1] == 24:
            slow = SlowRises(table, offset.exposure(table.daily), baseline)
            alarms += _Tests(self.rule, table, slow).alarms(np.s_[:])
        limit = tests.limits(np.arange(len(table.series)), np.array([-1]))
        return Verdict(alarms, forecast.counted[..., -1], forecast.expected[..., -1], limit)


def _first_day(table: SeriesTable, hours: range) -> tuple[Periods, int]:
    """The first 24 observed hours as if they were yesterday, and how many of today's that takes."""
    earlier: Mask = table.comparable[:-1]
    today = Periods(*(values[..., -24:] for values in table.hourly()))
    so_far = table.daily.observed[:-1][earlier].sum() + np.cumsum([0, *today.observed])
    taken = min(int(np.searchsorted(so_far, 1 - 1e-6)), hours[-1])
    past = Periods(*(np.zeros_like(values[..., :-1]) for values in table.daily))
    for yesterday, by_day, by_hour in zip(past, table.daily, today, strict=True):
        yesterday[..., -1] = by_day[..., :-1][..., earlier].sum(-1) + by_hour[..., :taken].sum(-1)
    return past, taken


class _Tests:
    """Each count of some windows against its negative binomial."""

    def __init__(self, rule: Rule, table: SeriesTable, windows: Forecast | SlowRises) -> None:
        self._series, self._windows = table.series, windows
        counted, expected = windows.counted, windows.expected
        self._least = np.maximum(np.ceil(rule.min_ratio * expected), rule.min_authors)
        high = np.nonzero(counted >= self._least)
        self._chances = np.ones_like(counted)
        self._chances[high] = chance_of_at_least(
            counted[high], expected[high], windows.dispersion(*high)
        )
        self._slow = isinstance(windows, SlowRises)
        leeway = _SLOW_LEEWAY if self._slow else 1
        cut_offs = leeway * _cut_offs(rule, self._chances / leeway, table.watched)
        self._cut_offs = np.minimum(cut_offs, 0.5)

    def alarms(self, among: slice) -> list[Check]:
        windows = self._windows
        passed = (self._chances <= self._cut_offs[:, np.newaxis])[..., among]
        rows, columns = np.nonzero(passed.any(axis=0))
        checks = map(
            Check,
            self._series[rows].tolist(),
            windows.start[columns].tolist(),
            windows.end[columns].tolist(),
            windows.counted[:, rows, columns].T.tolist(),
            windows.expected[:, rows, columns].T.tolist(),
            self.limits(rows, columns).T.tolist(),
            repeat(self._slow),
        )
        return list(checks)

    def limits(self, rows: Integers, columns: Integers) -> Floats:
        cells = _BOTH_MEASURES, rows, columns
        expected, dispersion = self._windows.expected[cells], self._windows.dispersion(*cells)
        by_chance = upper_limit(expected, dispersion, self._cut_offs[:, columns])
        return np.asarray(np.maximum(by_chance, self._least[cells] - 1))


def _cut_offs(rule: Rule, chances: Floats, watched: int) -> Floats:
    """By measure and window: `alpha`, or less where false discoveries call for it."""
    alpha = rule.alpha or _ALPHA
    promising = chances[:, (chances <= alpha).any(axis=(0, 2))].swapaxes(1, 2)
    promising = np.where(promising <= alpha, promising, np.inf)
    cut_offs = discovery_threshold(promising, max(watched, 1), rule.false_discovery_rate)
    return np.minimum(cut_offs, alpha)
