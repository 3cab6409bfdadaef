"""Turn counts into the bars of a chart."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from sidewatch.buckets import HOUR, floor
from sidewatch.dashboards.folding import read_folds
from sidewatch.dashboards.scope import Scope
from sidewatch.records import Span
from sidewatch.storage.counts.curves import WIDTH, read_collected, read_curve
from sidewatch.storage.counts.subjects import find_series
from sidewatch.storage.posts.behind_figures import Figure
from sidewatch.storage.signals.lists import ListedSignal

MOST_HOURLY_DAYS = 31
UNITS: dict[Figure, str] = {
    "posts": "posts",
    "reports": "reports",
    "reactions": "reactions",
    "serious": "serious reports",
}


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
    def copies(self) -> int:
        return sum(bar.copies for bar in self.points)


def series_id_of(scope: Scope, concept: str, country: str | None) -> int:
    """An id that has no counts, if no post has mentioned the concept."""
    found = find_series(scope.connection, scope.dataset, concept, country)
    return found[0] if found else 0


def series_chart(
    scope: Scope,
    concept: str,
    figure: Figure,
    signals: Sequence[ListedSignal],
    span: Span = "day",
    country: str | None = None,
) -> Chart:
    """Those of the signals that are this series' own mark its bars."""
    series_id = series_id_of(scope, concept, country)
    points = read_curve(scope.connection, scope.dataset, series_id, span, scope.period)
    counts = {point.bucket: getattr(point, figure) for point in points}
    copies = {p.bucket: (p.posts or 0) - (p.texts or 0) for p in points if figure == "posts"}
    if span == "hour":
        # What counts once in a day belongs to the hour that it began in, so hours add up to days.
        folds = read_folds(
            scope.connection, series_id, figure, scope.period.since, scope.period.end
        )
        begun = Counter(floor(fold[0].created_at, HOUR) for fold in folds)
        if figure == "posts":
            copies = {hour: max((posts or 0) - begun[hour], 0) for hour, posts in counts.items()}
        else:
            counts = {hour: None if n is None else begun[hour] for hour, n in counts.items()}
    episodes = [
        s for s in signals if (s.concept, s.country) == (concept, country) and not s.withdrawn
    ]
    bars = [
        Bar(
            point.bucket,
            counts[point.bucket],
            point.observed,
            getattr(point, f"{figure}_expected", None),
            getattr(point, f"{figure}_limit", None),
            any(s.start - WIDTH[span] < point.bucket < s.end for s in episodes),
            copies.get(point.bucket, 0),
        )
        for point in points
    ]
    return Chart(span, UNITS[figure], bars)


def collection_chart(scope: Scope) -> Chart:
    span: Span = "hour" if scope.period.days <= 7 else "day"
    seen = read_collected(scope.connection, scope.dataset, span, scope.period)
    return Chart(span, "posts", [Bar(one.bucket, one.posts, one.observed) for one in seen])
