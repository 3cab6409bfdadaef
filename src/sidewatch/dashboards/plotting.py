"""Lay a chart out for the `chart` macro, in percentages, so that it fits any screen or sheet."""

from datetime import datetime
from math import ceil, floor, log10
from statistics import median

from more_itertools import chunked
from msgspec import Struct

from sidewatch.dashboards.charts import Bar, Chart

_MOST_DAYS_APART = 400
_MOST_TIME_LABELS = 8


class Plot(Struct, frozen=True):
    bars: list[Bar]
    each: str
    """How long one bar is, in words."""
    top: int
    levels: list[int]
    time_labels: dict[int, str]
    """By the index of the bar that each stands under."""

    def height(self, value: float) -> float:
        return round(100 * min(value, self.top) / self.top, 2)


def plot(chart: Chart) -> Plot:
    bars, each = chart.points, str(chart.span)
    if chart.span == "day" and len(bars) > _MOST_DAYS_APART:
        days, each = (7, "week") if len(bars) <= 7 * _MOST_DAYS_APART else (28, "four weeks")
        bars = [_joined(some) for some in chunked(bars, days)]
    tallest = max(bar.value or 0 for bar in bars)
    limits = [bar.limit for bar in bars if bar.limit is not None] or [0]
    # One day's huge limit runs off the top, where it would otherwise flatten every bar.
    highest = max(4, tallest, min(max(limits), 1.25 * max(tallest, median(limits))))
    step = _round_step(highest / 4)
    top = ceil(highest / step) * step
    return Plot(bars, each, top, list(range(0, top + 1, step)), _time_labels(bars, each))


def _joined(days: list[Bar]) -> Bar:
    """Limits hold for single days, so a longer bar has none."""
    values = [day.value for day in days if day.value is not None]
    return Bar(
        days[0].bucket,
        sum(values) if values else None,
        sum(day.observed for day in days) / len(days),
        signal=any(day.signal for day in days),
        copies=sum(day.copies for day in days),
    )


def _round_step(least: float) -> int:
    power: int = 10 ** floor(log10(least))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least)


def _time_labels(bars: list[Bar], each: str) -> dict[int, str]:
    step = ceil(len(bars) / _MOST_TIME_LABELS)
    days = (bars[-1].bucket - bars[0].bucket).days
    first = step // 2
    if each == "hour" and days >= 2:
        step, first = ceil(step / 24) * 24, 12

    def label(time: datetime) -> str:
        if each == "hour" and days < 2:
            return f"{time:%H:%M}"
        return f"{time:%b %Y}" if days > 300 else f"{time.day} {time:%b}"

    return {index: label(bars[index].bucket) for index in range(first, len(bars), step)}
