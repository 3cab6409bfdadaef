"""Cumulative tests over one to four weeks, for rises too small to show on any one day.

Each window ends at midnight, and is set against the days before it. Arrays are by measure, series
and window.
"""

import numpy as np

from sidewatch.signals.baseline import UNSEEN_POSTS, Baseline
from sidewatch.signals.history import JUDGED, Floats, Integers, Mask
from sidewatch.signals.table import SeriesTable

_WINDOW_DAYS = (7, 14, 28)
_LEAST_DAYS_BEFORE = 14
# How far a level wanders in a week by itself, as a share of it. Its variance grows with time.
_WEEKLY_DRIFT = 0.05


class SlowRises:
    def __init__(self, table: SeriesTable, exposure: Floats, baseline: Baseline) -> None:
        """`exposure` is by series and day, today included."""
        self._baseline = baseline
        counts, _, observed = table.daily
        weekdays = np.arange(len(observed)) % 7
        # As in a short window, a rise needs more posts than usual, whatever the volume.
        usual = table.least_exposure(baseline.usual_exposure)[..., weekdays] * observed
        shape = baseline.weekday[..., weekdays] * np.maximum(exposure, usual)
        fitted = baseline.weight * (baseline.weekday[..., weekdays] * exposure)[..., :-1]
        posts = baseline.weight * baseline.trimmed

        usable = np.asarray(baseline.weight.any(axis=(0, 1)))
        self._days = np.array(
            [d for d in _WINDOW_DAYS if _fits(d, table.comparable, usable)], np.int64
        )
        self.end = np.full(len(self._days), (table.today + 1) * 24)
        self.start = self.end - self._days * 24
        self.counted, self.expected, self._days_before = np.zeros(
            (3, *posts.shape[:2], len(self._days))
        )
        for window, days in enumerate(self._days):
            before = np.s_[..., : 1 - days]
            rate = (posts[before].sum(axis=-1) + UNSEEN_POSTS) / fitted[before].sum(axis=-1)
            self.expected[..., window] = rate * shape[..., -days:].sum(axis=-1)
            # One great day is no slow rise, so it counts only as much as the next greatest.
            ranked = np.sort(counts[JUDGED, :, -days:])
            self.counted[..., window] = ranked[..., :-1].sum(axis=-1) + ranked[..., -2]
            weight = baseline.weight[before]
            self._days_before[..., window] = weight.sum(axis=-1) ** 2 / (weight**2).sum(axis=-1)

    def dispersion(self, measure: Integers, row: Integers, window: Integers) -> Floats:
        """The variance over the mean of these cells, with the baseline's own error allowed for."""
        baseline, its, days = self._baseline, (measure, row, 0), self._days[window]
        expected = self.expected[measure, row, window]
        in_usual_days = expected / baseline.usual_day[its]
        daily = 1 + (baseline.dispersion[its] - 1) * np.maximum(in_usual_days / days, 1)
        carried_over = 1 + 2 * baseline.persistence[its] * (days - 1) / days
        uncertain_spread = 1 + baseline.days[its] ** -0.5
        uncertain_level = (
            1 + np.maximum(in_usual_days, days) / self._days_before[measure, row, window]
        )
        drift = _WEEKLY_DRIFT**2 * days / 7 * expected
        return np.asarray(daily * carried_over * uncertain_spread * uncertain_level + drift)


def _fits(days: int, comparable: Mask, usable: Mask) -> bool:
    enough_before = usable[: 1 - days].sum() >= max(_LEAST_DAYS_BEFORE, days * 3 // 4)
    return bool(comparable[-days:].all() and enough_before)
