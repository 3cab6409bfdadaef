"""What every detector answers."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from msgspec import Struct

from sidewatch.signals.history import Floats
from sidewatch.signals.table import SeriesTable

ByMeasure = Sequence[float]
"""A figure for reports, then one for posts."""


class Check(Struct, frozen=True, gc=False):
    """One series from the hour `start` until `end`. A count above its limit is a rise.

    `counted` sums buckets, so it can count an author several times: it is an upper bound.
    """

    series: int
    start: int
    end: int
    counted: ByMeasure
    expected: ByMeasure
    limit: ByMeasure
    is_slow: bool = False
    """Whether it is a cumulative test over weeks."""

    @property
    def days(self) -> float:
        return (self.end - self.start) / 24


_RESTARTS = {
    "model": " The model changed, and days that another one analysed are left out."
    " `sidewatch rescore` brings back those whose text is kept.",
    "vocabulary": " The vocabulary changed, so these names were not collected alike before.",
    "groups": " Stored posts are still being sorted into changed classes, groups or countries.",
    "scope": " It starts again when a source is added or its watch list changes.",
}


class CannotJudge(Struct, frozen=True):
    """The baseline is too short. It is counted in observed hours."""

    hours: int
    hours_needed: int
    changed: frozenset[str] = frozenset()
    """The causes of the breaks that cut it short."""

    @property
    def reason(self) -> str:
        unit, hours = ("hours", 1) if self.hours_needed <= 24 else ("days", 24)
        has = f"{self.hours // hours} of the {self.hours_needed // hours} observed {unit}"
        restarts = (words for cause, words in _RESTARTS.items() if cause in self.changed)
        return f"the baseline has {has} it needs.{''.join(restarts)}"


class Verdict(Struct, frozen=True):
    """The arrays are by measure and row of the table, for the period that ends with today."""

    alarms: list[Check]
    counted: Floats
    expected: Floats
    limit: Floats
    waiting: CannotJudge | None = None
    """Why some series were not judged. Their figures are NaN."""

    @property
    def figures(self) -> Floats:
        return np.stack([self.counted, self.expected, self.limit])


class Detector(Protocol):
    @property
    def days(self) -> int:
        """How many days before today it looks at."""

    @property
    def period(self) -> int:
        """The days in one of its periods. A week ends on Sunday."""

    @property
    def hourly(self) -> bool:
        """Whether it judges within the day. If not, it is called only as a period ends."""

    def judge(self, table: SeriesTable, hours: range) -> Verdict | CannotJudge:
        """Judge as the clock ends each of these hours of today, 1 to 24, blind to later ones."""
