"""A stored dataset as the history that detectors look at."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache, lru_cache
from itertools import chain
from typing import Any

import numpy as np
from msgspec import Struct
from sqlalchemy import Connection

from sidewatch.buckets import HOUR, day_number, hour_number, hour_start
from sidewatch.pipeline.intake.regroup import groupings_of
from sidewatch.pipeline.judging.breaks import Breaks
from sidewatch.records import Subject
from sidewatch.settings import Settings
from sidewatch.signals.history import ALL_POSTS, POSTS, RECENT_DAYS, Break, Day, Hours, Integers
from sidewatch.signals.mixtures import Mixture, latest_mixture
from sidewatch.signals.posts import Posts, SeriesPost
from sidewatch.storage.counts.volume import Volume, read_volume
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.posts.counted import counted_posts
from sidewatch.storage.signals import history as stored
from sidewatch.storage.signals.search_terms import series_of_terms

_SERIES_DAYS_AT_HAND = 500
_WINDOWS_AT_HAND = 200
# A window with more posts is confirmed on a sample of its authors.
_MOST_POSTS_READ = 50_000


class _ReadDay(Struct):
    day: Day
    mixture: Mixture
    hours: Hours | None = None
    mixtures_by_hour: list[Mixture] = []
    serious: dict[int, list[SeriesPost]] = {}
    """By series."""


class ReadDays(Struct):
    """The days that have been read, as of a revision. A live dataset keeps them between ticks."""

    revision: int = 0
    groupings: str | None = None
    """The classes and groups that they were counted by, or None while those were being applied."""
    days: dict[int, _ReadDay] = {}


class StoredHistory:
    """Good for one transaction, and for the days from `since` on."""

    def __init__(
        self,
        connection: Connection,
        dataset: Dataset,
        settings: Settings,
        search_terms: Sequence[str],
        since: datetime | None,
        read: ReadDays,
    ) -> None:
        self._connection, self._dataset, self._read = connection, dataset, read.days
        self._settings = settings
        self._volume = {
            day_number(day.bucket): day for day in read_volume(connection, dataset, "day", since)
        }
        self._breaks = Breaks(connection, dataset, settings)
        self.subject = cache(self._subject)
        self._mentions = lru_cache(_SERIES_DAYS_AT_HAND)(self._mentions_of)
        self.posts = lru_cache(_WINDOWS_AT_HAND)(self._posts)
        self._hours_by_series = lru_cache(1)(self._series_among)
        end = stored.archive_end(connection, dataset)
        self.archive_end = hour_number(end) if end else None

        collected = set(search_terms)
        for term in search_terms:
            for its_class in groupings_of(settings).containing(term):
                # A class's name is a concept too, for the posts that only say "my antidepressant".
                collected |= {its_class.id, its_class.id.replace("class:", "drug:")}
        rows = series_of_terms(connection, dataset, collected)
        terms = {concept: series for series, concept, _ in rows if concept in collected}
        self.search_terms = frozenset(terms.values())
        references = {series: terms[drug] for series, _, drug in rows if drug in terms}
        for series, country in stored.countries_of_slices(connection, dataset):
            references[series] = _volume_of(country)
        self._referring = np.array([(ALL_POSTS, ALL_POSTS), *sorted(references.items())]).T

    def observed_days(self) -> list[int]:
        return [number for number, volume in self._volume.items() if volume.observed]

    def end(self) -> datetime | None:
        """The end of the last hour that anyone observed."""
        for day in self.observed_days()[-1:]:
            return hour_start(day * 24 + int(np.flatnonzero(self.hours(day).observed)[-1])) + HOUR
        return None

    def forget_before(self, today: int, days: int) -> None:
        """What a detector that looks back that many days will not ask for again."""
        for number, read in list(self._read.items()):
            if number < today - days:
                del self._read[number]
            elif number <= today - RECENT_DAYS:
                read.hours = None

    def day(self, number: int) -> Day:
        return self._day(number).day

    def hours(self, day: int) -> Hours:
        read, start = self._day(day), hour_start(day * 24)
        if read.hours is None:
            volume, observed, medical = np.zeros((3, 24))
            for hour, posts, share in stored.volume_by_hour(self._connection, self._dataset, start):
                volume[hour.hour], observed[hour.hour] = posts, share
            passed = stored.medical_posts(self._connection, self._dataset, "hour", start)
            read.mixtures_by_hour = [Counter() for _ in range(24)]
            for hour, _, epoch, posts in passed:
                medical[hour.hour] += posts
                read.mixtures_by_hour[hour.hour][epoch] += posts
            counted = stored.counts_of(self._connection, self._dataset, "hour", start)
            rows = ((s, reports, texts, n, hour.hour) for s, reports, texts, n, hour in counted)
            table = _as_table(chain(rows, _country_volumes(passed)), 5)
            read.hours = Hours(table[0], table[4], table[1:4], volume, observed, medical)
        return read.hours

    def breaks(self, days: range) -> list[Break]:
        mixtures = [self._day(day).mixture for day in days]
        self.hours(days[-1])
        latest = latest_mixture(mixtures[:-1], self._day(days[-1]).mixtures_by_hour)
        return self._breaks.within(days, mixtures, latest)

    def references(self, series: Integers) -> Integers:
        ids, references = self._referring
        at = np.minimum(np.searchsorted(ids, series), len(ids) - 1)
        return np.where(ids[at] == series, references[at], ALL_POSTS)

    def _posts(self, series: int, start: int, end: int) -> Posts:
        days = _days_of(start, end)
        most = sum(int(d.counts[POSTS, d.series == series].sum()) for d in map(self.day, days))
        scale = 2 ** math.ceil(math.log2(max(most / _MOST_POSTS_READ, 1)))
        rows = chain.from_iterable(self._mentions(series, day, scale) for day in days)
        return Posts([row for row in rows if start <= row.hour < end], scale)

    def shared(self, posts: Posts, series: int, start: int, end: int) -> int:
        hours = self._hours_by_series(posts).get(series, ())
        return sum(start <= hour < end for hour in hours) * posts.scale

    def _series_among(self, posts: Posts) -> dict[int, list[int]]:
        """One read serves for all the open signals, of which a flood of posts raises hundreds."""
        hours = defaultdict(list)
        for post in counted_posts(self._connection, posts.keys):
            for series, *_ in post.mentions:
                hours[series].append(post.hour)
        return hours

    def is_body_system(self, series: int) -> bool:
        subject = self.subject(series)
        groupings = groupings_of(self._settings).by_id if subject.is_grouped else {}
        group = groupings.get(subject.effect or subject.concept)
        return group is not None and group.is_body_system

    def breadth(self, subject: Subject) -> int:
        if not subject.is_grouped:
            return 1
        groupings = groupings_of(self._settings).by_id
        sides = (subject.drug, subject.effect) if subject.drug else (subject.concept,)
        sizes = (len(groupings[side].members) for side in sides if side in groupings)
        return max(math.prod(sizes), 2)  # A query may lack the table that defined a user's own.

    def serious_authors(self, series: int, start: int, end: int) -> int:
        rows = chain.from_iterable(self._serious(series, day) for day in _days_of(start, end))
        return Posts([row for row in rows if start <= row.hour < end]).figures.serious

    def _day(self, number: int) -> _ReadDay:
        if number not in self._read:
            start, volume = hour_start(number * 24), self._volume.get(number)
            day_of = self._connection, self._dataset
            counted = stored.counts_of(*day_of, "day", start) if volume else ()
            passed = stored.medical_posts(*day_of, "day", start) if volume else ()
            table = _as_table(chain(counted, (row[:4] for row in _country_volumes(passed))), 4)
            mixture: Mixture = Counter()
            for _, _, epoch, posts in passed:
                mixture[epoch] += posts
            seen = volume or Volume(start, 0, 0)
            day = Day(table[0], table[1:], seen.posts, seen.observed, mixture.total())
            self._read[number] = _ReadDay(day, mixture)
        return self._read[number]

    def _subject(self, series: int) -> Subject:
        return stored.read_subjects(self._connection, [series])[series]

    def _mentions_of(self, series: int, day: int, scale: int) -> list[SeriesPost]:
        rows = stored.mentions_of_day(self._connection, series, hour_start(day * 24), scale)
        stray = self._breaks.stray_epochs(series, self._day(day).mixture)
        return [_counted(row) for row in rows if row.epoch_id not in stray]

    def _serious(self, series: int, day: int) -> list[SeriesPost]:
        known = self._day(day).serious
        if series not in known:
            rows = stored.serious_of_day(self._connection, series, hour_start(day * 24))
            known[series] = list(map(_counted, rows))
        return known[series]


def _counted(row: Any) -> SeriesPost:
    return SeriesPost._make((*row[:7], hour_number(row.hour), (row.language or "en")[:2] == "en"))


def _days_of(start: int, end: int) -> range:
    return range(start // 24, (end - 1) // 24 + 1)


def _volume_of(country: str) -> int:
    """The id of the series that stands for all of a country's medical posts."""
    return -int.from_bytes(country.encode())


def _country_volumes(passed: Iterable[Sequence[Any]]) -> list[tuple[int, ...]]:
    """As rows of counts: an id, no reports or texts, the posts, and the hour."""
    totals: Counter[tuple[str, int]] = Counter()
    for bucket, country, _, posts in passed:
        totals[country, bucket.hour] += posts
    return [(_volume_of(where), 0, 0, n, hour) for (where, hour), n in totals.items() if where]


def _as_table(rows: Iterable[Sequence[int]], columns: int) -> Integers:
    # Eight weeks of days stay in memory, and 32 bits halve them.
    return np.fromiter(chain.from_iterable(rows), np.int32).reshape(-1, columns).T  # type: ignore[return-value]
