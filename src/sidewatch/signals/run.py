"""Run a detector as the hours pass. Live detection and backtests differ only in their stretch."""

import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

import numpy as np
from msgspec import Struct, field

from sidewatch.buckets import DAY, hour_number, hour_start
from sidewatch.records import SignalChange
from sidewatch.signals.cohorts import judge_by_cohort
from sidewatch.signals.detectors import detector_for
from sidewatch.signals.episodes import Episodes, Memory
from sidewatch.signals.history import LEAST_OBSERVED, Floats, History, Integers
from sidewatch.signals.rule import Rule
from sidewatch.signals.table import SeriesTable
from sidewatch.signals.verdicts import CannotJudge, Check, Verdict

_FIRST_SUNDAY = 3


class DailyBands(Struct, frozen=True):
    """`expected` and `limit` are by measure and series."""

    day: int
    series: Integers
    expected: Floats
    limit: Floats


def hours_begun(time: datetime) -> int:
    return math.ceil(time.timestamp() / 3600)


class Progress(Struct):
    """Where a run stands. Another that starts from it goes on as this one would have."""

    memory: Memory = field(default_factory=Memory)
    last_asked: int | None = None
    last_judged: int | None = None
    """The last day on which the detector was asked, and on which it could judge."""
    periods: int = 0
    unjudged: int = 0
    """Of the periods before the last that it was asked about, those that it could not judge."""
    restarts: frozenset[str] = frozenset()
    """The causes of the breaks behind those."""
    waiting: CannotJudge | None = None
    """Why some or all of the series were left out when it was last asked."""

    def note(self, day: int, outcome: Verdict | CannotJudge) -> None:
        if self.last_asked is not None and day > self.last_asked:
            self.periods += 1
            if self.waiting and self.last_judged != self.last_asked:
                self.unjudged += 1
                self.restarts |= self.waiting.changed
        self.last_asked = day
        if isinstance(outcome, CannotJudge):
            self.waiting = outcome
            self.last_judged = day - 1 if self.last_judged == day else self.last_judged
        else:
            self.waiting, self.last_judged = outcome.waiting, day


class DetectorRun:
    """Call `judge` for each observed day in turn. Its attributes hold what came of them."""

    def __init__(self, dataset: str, history: History, rule: Rule, progress: Progress) -> None:
        self._history = history
        self._rule = rule
        self._detector = detector_for(rule)
        self.progress = progress
        self.episodes = Episodes(dataset, history, rule, self._detector.period, progress.memory)
        self.changes: list[SignalChange] = []
        self.bands: list[DailyBands] = []

    def judge(self, day: int, since: datetime | None, until: datetime) -> None:
        """From the whole hour `since`. The hour in progress is judged so far."""
        detector = self._detector
        done = hour_number(since) - day * 24 if since else 0
        hours = range(max(done, 0) + 1, min(hours_begun(until) - day * 24, 24) + 1)
        whole = hour_start(day * 24) + DAY <= until
        ends_period = whole and (day - _FIRST_SUNDAY) % detector.period == 0
        if not hours or not (detector.hourly or ends_period):
            return
        table = SeriesTable(self._history, day, detector.days, self._rule.min_authors)
        verdict = judge_by_cohort(detector, table, hours)
        self.progress.note(day, verdict)
        self.progress.memory.forget_before(day * 24)
        if isinstance(verdict, Verdict):
            self.changes += self._take(table, verdict, until, whole=whole)
            if detector.period == 1:
                judged = ~np.isnan(verdict.counted[0]) & (table.series > 0)
                band = verdict.expected[:, judged], verdict.limit[:, judged]
                self.bands.append(DailyBands(day, table.series[judged], *band))

    def _take(
        self, table: SeriesTable, verdict: Verdict, until: datetime, *, whole: bool
    ) -> Iterator[SignalChange]:
        by_hour: defaultdict[int, list[Check]] = defaultdict(list)
        for alarm in verdict.alarms:
            by_hour[alarm.end].append(alarm)
        for hour, alarms in sorted(by_hour.items()):
            yield from self.episodes.take_alarms(alarms, min(hour_start(hour), until))

        midnight = (table.today + 1) * 24
        start = midnight - self._detector.period * 24
        end = min(midnight, hours_begun(until))
        observed = table.daily.observed[-self._detector.period :].mean() >= LEAST_OBSERVED
        figures = verdict.figures
        for series in list(self.progress.memory.open):
            row = table.row_of(series)
            # A series without a row has had next to no posts.
            its = [(0, 0)] * 3 if row is None else figures[..., row].tolist()
            if np.isnan(its).any():  # It waits for a new baseline.
                continue
            period = Check(series, start, end, *its)
            yield from self.episodes.review(period, min(hour_start(midnight), until))
            if whole and observed:
                yield from self.episodes.conclude(period, by_hour[midnight])
