"""The recent days of every series that could signal, as dense arrays."""

from copy import copy
from typing import NamedTuple, Self

import numpy as np

from sidewatch.signals.history import (
    ALL_POSTS,
    POSTS,
    RECENT_DAYS,
    Floats,
    History,
    Integers,
    Mask,
)

_ACTIVE_DAYS = 14
_FEW_POSTS = 5
_LARGE_SHARE = 0.1
_MOST_USUAL_EXPOSURE = 1.5
# So great that no series stands out in it, and only the time observed is left to go by.
_STAND_IN_VOLUME = 1e9


class Periods(NamedTuple):
    """Days, hours or windows, on the last axis."""

    counts: Floats
    """By measure, series and period."""
    volume: Floats
    observed: Floats
    """In days."""


def stands_out(posts: Floats | Integers, volume: Floats) -> Mask:
    """Whether one series is enough of a period's volume to move it."""
    return (posts >= _FEW_POSTS) & (posts >= _LARGE_SHARE * volume)


def _live_share(volume: Floats, observed: Floats, archived_days: float) -> float:
    days = np.arange(len(volume))
    before, after = days + 1 <= archived_days, days >= archived_days
    after &= observed > 0
    if not (volume[before].any() and observed[before].any() and after.any()):
        return 1.0
    # A quiet day of the source's, since a rise would lift any average.
    live = np.quantile(volume[after] / observed[after], 0.25, method="lower")
    return min(float(live * observed[before].sum() / volume[before].sum()), 1.0)


class SeriesTable:
    """The `days` days before `today`, and today last.

    Its rows are the series that could signal or that move a volume, so that a long tail of rare
    ones costs nothing. No series' verdict depends on which others have a row.
    """

    def __init__(self, history: History, today: int, days: int, min_authors: int) -> None:
        self.today = today
        self._history = history
        numbers = range(today - days, today + 1)
        read = [history.day(number) for number in numbers]
        self.breaks = history.breaks(numbers)
        self.comparable = np.ones(len(read), bool)
        # An archive may hold only medical posts where a live source sees all, so across the two
        # it is the medical posts that measure how much was collected.
        self._by_medical = (
            0 < (archived := (history.archive_end or 0) / 24 - numbers[0]) <= days + 1
        )
        self._by_time = False
        volume = np.array([d.medical if self._by_medical else d.volume for d in read], float)

        observed = np.array([day.observed for day in read], float)
        self.live_share = _live_share(volume, observed, archived) if self._by_medical else 1.0
        """How much of an archive's usual counts the live source can be expected to bring."""

        ids = np.unique(np.concatenate([day.series for day in read]))
        recent, earlier = np.zeros(len(ids), int), np.zeros(len(ids), bool)
        references, wanted = history.references(ids), np.zeros(len(ids), bool)
        places = [np.searchsorted(ids, day.series) for day in read]
        for column, (day, at) in enumerate(zip(read, places, strict=True)):
            posts = day.counts[POSTS]
            recent[at] += posts * (column >= len(read) - _ACTIVE_DAYS)
            earlier[at] |= column < days
            wanted[at] |= stands_out(posts, volume[column] * (references[at] == ALL_POSTS))
        wanted |= recent >= min(min_authors, _FEW_POSTS)
        wanted |= np.isin(ids, references[wanted])

        self.series: Integers = ids[wanted]
        self.watched = int(np.count_nonzero(earlier & (ids > 0)))
        """How many series had posts before today."""
        found = np.isin(references[wanted], self.series)
        self.reference_rows = np.where(found, np.searchsorted(self.series, references[wanted]), -1)
        """For each row, the row whose posts are its volume, or -1 for the whole collection's."""
        self.is_volume = (self.series < 0) | np.isin(self.series, list(history.search_terms))
        """Rows that measure what was collected, so that a jump in one is no surge of interest."""

        counts, rows = np.zeros((3, len(self.series), len(read))), wanted.cumsum() - 1
        for column, (day, at) in enumerate(zip(read, places, strict=True)):
            kept = wanted[at]
            counts[:, rows[at[kept]], column] = day.counts[:, kept]
        self.daily = Periods(counts, volume, observed)

    def restricted_to(self, comparable: Mask) -> Self:
        """The same rows, for a baseline of these days alone."""
        table = copy(self)
        table.comparable = comparable
        # The volume of one watch list says nothing about that of another.
        if any(b.cause == "scope" and (comparable & ~b.comparable).any() for b in self.breaks):
            table._by_time = True
            table.daily = self.daily._replace(volume=self.daily.observed * _STAND_IN_VOLUME)
        return table

    def least_exposure(self, usual: Floats) -> Floats:
        """What a series is held to when its volume falls, given its mean exposure by weekday."""
        # One drug's or country's posts come in bursts, which lift the mean far above a usual day.
        own_volume = self.reference_rows[:, np.newaxis] >= 0
        return (
            np.where(own_volume, np.minimum(usual, _MOST_USUAL_EXPOSURE), usual) * self.live_share
        )

    def row_of(self, series: int) -> int | None:
        row = int(np.searchsorted(self.series, series))
        return row if row < len(self.series) and self.series[row] == series else None

    def hourly(self) -> Periods:
        """Each hour of the `RECENT_DAYS`."""
        days = [self._history.hours(self.today - ago) for ago in reversed(range(RECENT_DAYS))]
        counts = np.zeros((3, len(self.series), RECENT_DAYS * 24))
        for index, day in enumerate(days):
            kept = np.isin(day.series, self.series)
            rows = np.searchsorted(self.series, day.series[kept])
            counts[:, rows, index * 24 + day.hour[kept]] = day.counts[:, kept]
        volume = np.concatenate([day.medical if self._by_medical else day.volume for day in days])
        observed = np.concatenate([day.observed for day in days]) / 24
        return Periods(counts, observed * _STAND_IN_VOLUME if self._by_time else volume, observed)
