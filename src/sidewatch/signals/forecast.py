"""What the sliding windows of one day counted, and what the baseline expected of them.

Arrays are by measure, series and window.
"""

import numpy as np

from sidewatch.signals.baseline import Baseline
from sidewatch.signals.exposure import Offset
from sidewatch.signals.history import JUDGED, RECENT_DAYS, Floats, Integers
from sidewatch.signals.table import Periods, SeriesTable

_SHORT_HOURS = 3
_WINDOW_HOURS = (_SHORT_HOURS, 24, 72)
# A series' busiest three hours can well hold this share of its day.
_BUSY_HOURS_SHARE = 0.2
_POSTS_TO_SHOW_CALM = 100
_LEAST_SHORT_DISPERSION = 1.5
_MIDNIGHT = (RECENT_DAYS - 1) * 24


class Forecast:
    """For each width of window ending at each of `hours`, and lastly for today so far."""

    def __init__(
        self, table: SeriesTable, hours: range, offset: Offset, baseline: Baseline
    ) -> None:
        ends = _MIDNIGHT + np.repeat(hours, len(_WINDOW_HOURS))
        widths = np.tile(_WINDOW_HOURS, len(hours))
        start, end = np.append(ends - widths, _MIDNIGHT), np.append(ends, ends[-1])
        self.start, self.end = (table.today * 24 - _MIDNIGHT + hour for hour in (start, end))
        self._days = np.append(widths / 24, 1)
        self._baseline, self._share = baseline, table.live_share

        counts, volume, observed = table.hourly()
        so_far = np.cumsum(counts, axis=-1, out=counts)
        counted = so_far[..., end - 1] - so_far[..., start - 1]
        self.counted = counted[JUDGED]
        self._calm = _short_window_calm(so_far[JUDGED], baseline.dispersion)

        hour = np.arange(len(volume))
        inside = (start[:, np.newaxis] <= hour) & (hour < end[:, np.newaxis])
        in_windows = ((inside * by_hour).sum(axis=1) for by_hour in (volume, observed))
        exposure = offset.exposure(Periods(counted, *in_windows))
        # A window that crosses midnight takes after the weekday that most of its posts fell on.
        by_day = (inside * (volume + 1e-3)).reshape(len(inside), RECENT_DAYS, 24).sum(axis=2)
        by_day /= by_day.sum(axis=1, keepdims=True)
        per_exposure = baseline.rate * baseline.weekday
        by_volume = _blend(per_exposure, by_day) * exposure

        least_exposure = table.least_exposure(baseline.usual_exposure)
        usual = _blend(per_exposure * least_exposure, by_day * self._days[:, np.newaxis])
        short = self._days < 1
        usual[..., short] *= _usual_share(so_far[JUDGED], end[short]) / self._days[short]
        # A rise needs more posts than usual, and not merely fewer about other things.
        self.expected: Floats = np.maximum(by_volume, usual)

    def dispersion(self, measure: Integers, row: Integers, window: Integers) -> Floats:
        """The variance over the mean of these cells, with the baseline's own error allowed for."""
        baseline, its = self._baseline, (measure, row, 0)
        in_usual_days = self.expected[measure, row, window] / baseline.usual_day[its]
        days = np.maximum(self._days[window], 1)

        daily = 1 + (baseline.dispersion[its] - 1) * np.maximum(in_usual_days / days, self._share)
        for_width = np.where(
            self._days[window] < 1,
            self._calm[its],
            1 + 2 * baseline.persistence[its] * (days - 1) / days,
        )
        uncertain_spread = 1 + baseline.days[its] ** -0.5
        uncertain_level = 1 + in_usual_days / baseline.days[its]
        return np.asarray(daily * for_width * uncertain_spread * uncertain_level)


def _blend(by_weekday: Floats, by_day: Floats) -> Floats:
    recent = by_weekday[..., np.arange(1 - RECENT_DAYS, 1) % 7]
    return np.asarray(np.einsum("msd,wd->msw", recent, by_day))


def _usual_share(so_far: Floats, end: Integers) -> Floats:
    """How much of a day a short window held on the last two days. Insomnia peaks every night."""
    yesterday, day_before = end - 25, end - 49
    part = sum(so_far[..., at] - so_far[..., at - _SHORT_HOURS] for at in (yesterday, day_before))
    whole = so_far[..., yesterday] - so_far[..., yesterday - 48]
    return np.asarray(np.maximum((part + 1) / (whole + 1), _BUSY_HOURS_SHARE))


def _short_window_calm(so_far: Floats, daily_dispersion: Floats) -> Floats:
    """A short window's dispersion over a day's. A busy series swings more by day than by hour."""
    blocks = np.diff(so_far[..., _SHORT_HOURS - 1 : _MIDNIGHT : _SHORT_HOURS], prepend=0)
    lag = 24 // _SHORT_HOURS
    later, earlier = blocks[..., lag:], blocks[..., :-lag]
    squares = ((later - earlier) ** 2).sum(axis=-1, keepdims=True) / daily_dispersion
    posts = (later + earlier).sum(axis=-1, keepdims=True)
    calm = (squares + _POSTS_TO_SHOW_CALM) / (posts + _POSTS_TO_SHOW_CALM)
    return np.asarray(np.minimum(np.maximum(calm, _LEAST_SHORT_DISPERSION / daily_dispersion), 1))
