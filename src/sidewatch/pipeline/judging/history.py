"""A stored dataset as the history that detectors look at."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache, lru_cache
from itertools import chain
from typing import Any

import numpy as np
from sqlalchemy import Connection

from sidewatch.buckets import HOUR, hour_number, hour_start
from sidewatch.records import Subject
from sidewatch.signals.counting import count_figures, voices
from sidewatch.signals.history import RECENT_DAYS, Day, Hours, Integers, Posts
from sidewatch.storage.counts import history as stored
from sidewatch.storage.counts.scopes import scope_changes, series_about
from sidewatch.storage.counts.volume import read_volume
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.posts.epochs import epochs_by_day

_SERIES_DAYS_AT_HAND = 2_000


class StoredHistory:
    """Good for one transaction. It keeps at hand the `days` days that a detector looks back."""

    def __init__(self, connection: Connection, dataset: Dataset, days: int) -> None:
        self._connection = connection
        self._dataset = dataset
        self._volume = {_number(v.bucket): v for v in read_volume(connection, dataset, "day")}
        self._analysers: dict[str, tuple[int, int]] = {}
        for day, epochs in epochs_by_day(connection, dataset).items():
            for epoch in epochs:
                first, _ = self._analysers.get(epoch.analyser, (_number(day), 0))
                self._analysers[epoch.analyser] = first, _number(day)
        self._scope_changes = scope_changes(connection, dataset)
        self.day = lru_cache(days + 8)(self._day)
        self.hours = lru_cache(RECENT_DAYS + 1)(self._hours)
        self.subject = cache(self._subject)
        self._mentions = lru_cache(_SERIES_DAYS_AT_HAND)(self._mentions_of)
        self.rows_read = 0

    def observed_days(self) -> list[int]:
        return [number for number, volume in self._volume.items() if volume.observed]

    def end(self) -> datetime | None:
        """The end of the last hour that anyone observed."""
        for day in self.observed_days()[-1:]:
            return hour_start(day * 24 + int(np.flatnonzero(self.hours(day).observed)[-1])) + HOUR
        return None

    def posts(self, series: int, start: int, end: int) -> Posts:
        days = (self._mentions(series, day) for day in range(start // 24, (end - 1) // 24 + 1))
        inside = [(key, row) for hour, key, row in chain(*days) if start <= hour < end]
        rows = [row for _, row in inside]
        figures = count_figures(rows)
        texts_by_author = Counter(voices([row[:2] for row in rows]).values())
        return Posts(
            {key for key, _ in inside},
            figures.authors,
            figures.reports,
            figures.serious,
            list(texts_by_author.values()),
        )

    def _day(self, number: int) -> Day:
        volume = self._volume.get(number)
        start = hour_start(number * 24)
        rows = stored.counts_of_day(self._connection, self._dataset, start) if volume else ()
        table = self._as_table(rows, 4)
        posts, observed = (volume.posts, volume.observed) if volume else (0, 0)
        analysers, spared = self._analysers_on(number), self._spared_on(number)
        return Day(table[0], table[1:], posts, observed, analysers, spared)

    def _hours(self, day: int) -> Hours:
        start = hour_start(day * 24)
        rows = stored.counts_by_hour(self._connection, self._dataset, start)
        table = self._as_table(((bucket.hour, *rest) for bucket, *rest in rows), 5)
        volume, observed = np.zeros((2, 24))
        for bucket, posts, share in stored.volume_by_hour(self._connection, self._dataset, start):
            volume[bucket.hour], observed[bucket.hour] = posts, share
        return Hours(table[1], table[0], table[2:], volume, observed)

    def _subject(self, series: int) -> Subject:
        return stored.read_subject(self._connection, series)

    def _mentions_of(self, series: int, day: int) -> list[tuple[int, int, Any]]:
        rows = stored.mentions_of_day(self._connection, series, hour_start(day * 24))
        return [(hour_number(row[0]), row[1], row[2:]) for row in rows]

    def _analysers_on(self, day: int) -> frozenset[str]:
        """The oldest and newest versions also stand for the empty days before and after them."""
        if not self._analysers:
            return frozenset()
        firsts, lasts = zip(*self._analysers.values(), strict=True)
        day = min(max(day, min(firsts)), max(lasts))
        spans = self._analysers.items()
        names = frozenset(name for name, (first, last) in spans if first <= day <= last)
        # Late posts and edits carry a new version back into the days before it took over.
        # The day on which it did would pass for one of those, yet is like no other.
        return names | {f"handover {day}"} if len(names) > 1 and day in lasts else names

    def _spared_on(self, day: int) -> set[int] | None:
        spared = [change.spared for change in self._scope_changes if _number(change.at) == day]
        if not spared:
            return None
        return series_about(self._connection, self._dataset, frozenset.intersection(*spared))

    def _as_table(self, rows: Iterable[Sequence[int]], columns: int) -> Integers:
        table = np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, columns)
        self.rows_read += len(table)
        return table.T


def _number(time: datetime) -> int:
    return hour_number(time) // 24
