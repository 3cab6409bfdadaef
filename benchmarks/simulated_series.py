"""Simulated counts with planted outbreaks, as a history that the detectors can be run over."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sidewatch.records import Subject
from sidewatch.signals.history import ALL_POSTS, Break, Day, Hours
from sidewatch.signals.posts import Posts, SeriesPost

SIZES = (3, 5, 8, 12)
"""An outbreak's peak, in standard deviations of an ordinary day."""
SHAPES = {
    "two hours": [1.0],
    "one day": [1.0],
    "wave": [0.3, 0.8, 1.0, 0.8, 0.5, 0.3, 0.15],
    "plateau": [1.0] * 7,
    "ramp": np.linspace(0.1, 1, 10).tolist(),
}
LAWS = {"negative binomial": 0.5, "Poisson": 0.1, "correlated log-normal": 0.2, "bunched": 0.2}
COUNTRIES = {"US": 0.3, "GB": 0.08, "CA": 0.04, "MT": 0.02}
"""Their shares of the posts. The rest have no country."""
_HOURLY_DAYS_BEFORE = 3


class Outbreak(NamedTuple):
    series: int
    first_day: int
    last_day: int
    size: int
    shape: str


class Simulation:
    """`counts` is by series and day. The days from `first_day` on also have outbreaks and hours.

    Every post is a personal report by an author of its own, in a conversation of its own. With
    `by_country`, each series also has a slice in each of `COUNTRIES`, and the outbreaks are of the
    size of the smallest country's days and all in it. Nothing is observed before `starts_on`.
    """

    search_terms: frozenset[int] = frozenset()
    archive_end = None

    def __init__(
        self,
        series: int,
        first_day: int,
        days: int,
        seed: int,
        *,
        by_country: bool = False,
        starts_on: int = 0,
    ) -> None:
        self.first_day, self.days = first_day, first_day + days
        self._random = random = np.random.default_rng(seed)
        self._shares = list(COUNTRIES.values()) if by_country else []
        self.means = np.exp(random.uniform(np.log(0.05), np.log(100), series))
        self.laws = random.choice(list(LAWS), series, p=list(LAWS.values()))
        self.observed = self._coverage()
        self.observed[:starts_on] = 0
        ordinary = self._ordinary_counts()
        self.outbreaks = self._outbreaks(days) if days > 14 else []
        # The rows of all posts come first, and then each country's.
        self._hourly = self._by_hour(ordinary)
        self._counts = self._sliced(ordinary * self.observed.min(axis=1))
        self._counts[:, first_day - _HOURLY_DAYS_BEFORE :] = self._hourly.sum(axis=2).T
        self.counts = self._counts[:series]
        self.day = lru_cache(64)(self._day)
        self.hours = lru_cache(5)(self._hours)

    def breaks(self, days: range) -> list[Break]:
        return []

    def references(self, series: np.ndarray) -> np.ndarray:
        return np.where(series > 0, -((series - 1) // len(self.means)), ALL_POSTS)

    def posts(self, series: int, start: int, end: int) -> Posts:
        """A slice's posts are the first of its series' in each hour, so the two share them."""
        zero, whole = (self.first_day - _HOURLY_DAYS_BEFORE) * 24, (series - 1) % len(self.means)
        rows = []
        for hour in range(start, end):
            if hour >= zero:
                count = self._hourly[(hour - zero) // 24, series - 1, hour % 24]
            else:
                count = self._counts[series - 1, hour // 24] * (hour % 24 == 12)
            for key in range(first := (whole << 40) + (hour << 20), first + int(count)):
                rows.append(SeriesPost(key, key, key, True, False, False, key, hour))
        return Posts(rows)

    def shared(self, posts: Posts, series: int, start: int, end: int) -> int:
        return len(posts.keys & self.posts(series, start, end).keys)

    def serious_authors(self, series: int, start: int, end: int) -> int:
        return 0

    def is_body_system(self, series: int) -> bool:
        return False

    def breadth(self, subject: Subject) -> int:
        return 1

    def subject(self, series: int) -> Subject:
        place, whole = divmod(series - 1, len(self.means))
        return Subject("disease", str(whole), f"series {whole}", country=["", *COUNTRIES][place])

    def _day(self, number: int) -> Day:
        ids, counts, volume = self._with_volumes(self._counts[:, number])
        [rows] = counts[-1].nonzero()
        return Day(ids[rows], counts[:, rows], volume, self.observed[number].mean())

    def _hours(self, day: int) -> Hours:
        by_hour = self._hourly[day - self.first_day + _HOURLY_DAYS_BEFORE].astype(int)
        ids, counts, volume = self._with_volumes(by_hour)
        rows, hour = counts[-1].nonzero()
        return Hours(ids[rows], hour, counts[:, rows, hour], volume, self.observed[day], volume)

    def _with_volumes(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The ids and counts of the series and of the countries' volumes; then all posts."""
        totals = counts.reshape(-1, len(self.means), *counts.shape[1:]).sum(axis=1)
        ids = np.concatenate([np.arange(len(counts)) + 1, -np.arange(1, len(totals))])
        judged, posts = (np.concatenate([counts, totals[1:] * times]) for times in (0, 1))
        return ids, np.stack([judged, judged, posts]), totals[0]

    def _sliced(self, counts: np.ndarray) -> np.ndarray:
        """With each country's rows after those given."""
        if not self._shares:
            return counts
        split = self._random.multinomial(counts, [*self._shares, 1 - sum(self._shares)])
        return np.concatenate([counts, *np.moveaxis(split, -1, 0)[:-1]])

    def _coverage(self) -> np.ndarray:
        """By day and hour. There is an outage of 3 hours to 4 days about every two months."""
        observed = np.ones(self.days * 24, int)
        for start in self._random.integers(
            self.first_day * 24, self.days * 24, (self.days - self.first_day) // 60
        ):
            observed[start : start + self._random.integers(3, 96)] = 0
        return observed.reshape(-1, 24)

    def _ordinary_counts(self) -> np.ndarray:
        random, day = self._random, np.arange(self.days)
        column = (len(self.means), 1)

        def wave(period: np.ndarray | float, height: np.ndarray) -> np.ndarray:
            return height * np.sin(2 * np.pi * (day / period + random.random(column)))

        season = wave(365.25, random.uniform(0, 0.3, column))
        drift = wave(random.uniform(150, 1500, column), random.uniform(0, 0.4, column))
        weekend = np.where(day % 7 // 2 == 1, random.uniform(0.4, 1.2, column), 1)
        mean = self.means[:, None] * np.exp(season + drift) * weekend

        dispersion = random.uniform(1.1, 2.5, column) + 0.02 * self.means[:, None]
        dispersion[self.laws == "Poisson"] = 1
        share = min(self._shares, default=1)
        self._deviations = np.sqrt(
            np.maximum(self.means * share * (1 + share * (dispersion[:, 0] - 1)), 1)
        )
        counts = random.poisson(mean)
        for law, draw in (
            ("negative binomial", self._negative_binomial),
            ("correlated log-normal", self._log_normal),
            ("bunched", self._bunched),
        ):
            rows = self.laws == law
            counts[rows] = draw(mean[rows], dispersion[rows])
        return counts

    def _negative_binomial(self, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return self._random.negative_binomial(mean / (dispersion - 1), 1 / dispersion)

    def _log_normal(self, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        noise = self._random.normal(size=mean.shape)
        for day in range(1, self.days):
            noise[:, day] = 0.5 * noise[:, day - 1] + np.sqrt(0.75) * noise[:, day]
        variance = np.log1p((dispersion - 1) / np.maximum(mean.mean(axis=1, keepdims=True), 1))
        return self._random.poisson(mean * np.exp(np.sqrt(variance) * noise - variance / 2))

    def _bunched(self, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        """Threads start at random, and each holds a geometric number of posts."""
        posts_per_thread = (dispersion + 1) / 2
        threads = self._random.poisson(mean / posts_per_thread)
        return threads + self._random.negative_binomial(threads + 1e-9, 1 / posts_per_thread)

    def _outbreaks(self, days: int) -> list[Outbreak]:
        random, found = self._random, []
        for series in range(0, len(self.means), 2):
            shape, first = random.choice(list(SHAPES)), self.first_day + random.integers(days - 14)
            last = first + len(SHAPES[shape]) - 1
            found.append(Outbreak(series, int(first), int(last), random.choice(SIZES), shape))
        return found

    def _by_hour(self, ordinary: np.ndarray) -> np.ndarray:
        """By day, series and hour. Each series has its own time of day."""
        random, zero = self._random, self.first_day - _HOURLY_DAYS_BEFORE
        peak = random.normal(18, 3, (len(self.means), 1))
        rhythm = 1 + 0.7 * np.cos(2 * np.pi * (np.arange(24) - peak) / 24)
        bunched = self.laws == "bunched"
        rows = len(self.means) * (1 + len(self._shares))
        hourly = np.zeros((self.days - zero, rows, 24), np.int16)
        for day in range(zero, self.days):
            odds = rhythm.copy()
            evenness = 0.3 + self.means[bunched, None] / 24
            odds[bunched] *= random.gamma(evenness, size=odds[bunched].shape)
            posts = random.multinomial(ordinary[:, day], odds / odds.sum(1)[:, None])
            hourly[day - zero] = self._sliced(posts)
        for series, first, last, size, shape in self.outbreaks:
            odds = rhythm[series]
            if shape == "two hours":
                odds = np.roll(np.arange(24) < 2, random.integers(23))
            extra = np.outer(SHAPES[shape], odds / odds.sum()) * size * self._deviations[series]
            posts = random.poisson(extra)
            for row in {series, series + rows - len(self.means)}:
                hourly[first - zero : last + 1 - zero, row] += posts
        return hourly * self.observed[zero:, None].astype(np.int16)
