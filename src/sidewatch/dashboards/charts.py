"""Turn counts into what static/charts.js and the sparkline macro draw."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from sidewatch.dashboards.scope import Scope
from sidewatch.records import Measure, Span
from sidewatch.storage.counts.curves import WIDTH, Period, read_collected, read_curve
from sidewatch.storage.counts.subjects import find_series
from sidewatch.storage.signals.lists import ListedSignal

MOST_HOURLY_DAYS = 31


class Bar(Struct, frozen=True, gc=False):
    """`value` is None in a gap. Its `copies` of other posts are not held against the limit."""

    bucket: datetime
    value: int | None
    observed: float
    expected: float | None = None
    limit: float | None = None
    signal: bool = False
    copies: int = 0


class Chart(Struct, frozen=True):
    span: Span
    unit: str
    points: list[Bar]

    @property
    def total(self) -> int:
        return sum(bar.value or 0 for bar in self.points)

    @property
    def highest(self) -> float:
        return max(max(bar.value or 0, bar.limit or 0, 1) for bar in self.points)


def series_chart(
    scope: Scope,
    concept: str,
    measure: Measure,
    signals: Sequence[ListedSignal],
    period: Period,
    span: Span = "day",
) -> Chart:
    """Those of the signals that are this series' own mark its bars."""
    series_id, _ = find_series(scope.connection, scope.dataset, concept) or (0, None)
    episodes = [s for s in signals if s.concept == concept and not s.withdrawn]
    bars = [
        Bar(
            point.bucket,
            getattr(point, measure),
            point.observed,
            getattr(point, f"{measure}_expected"),
            getattr(point, f"{measure}_limit"),
            any(s.start - WIDTH[span] < point.bucket < s.end for s in episodes),
            (point.posts or 0) - (point.texts or 0) if measure == "posts" else 0,
        )
        for point in read_curve(scope.connection, scope.dataset, series_id, span, period)
    ]
    return Chart(span, measure, bars)


def collection_chart(scope: Scope) -> Chart:
    span: Span = "hour" if scope.period.days <= 7 else "day"
    seen = read_collected(scope.connection, scope.dataset, span, scope.period)
    return Chart(span, "posts", [Bar(one.bucket, one.posts, one.observed) for one in seen])
