"""Gather what the pages and the report both show."""

from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from sidewatch.buckets import DAY
from sidewatch.dashboards.charts import Chart, collection_chart, series_chart, series_id_of
from sidewatch.dashboards.folding import Fold, read_folds
from sidewatch.dashboards.scope import Scope
from sidewatch.records import SeriesKind
from sidewatch.storage.counts.rankings import (
    RECENT_DAYS,
    Rise,
    Total,
    rising_series,
    top_of_each_kind,
    top_series,
)
from sidewatch.storage.counts.subjects import statistics_about
from sidewatch.storage.posts.behind_figures import Figure
from sidewatch.storage.signals.detection import judged_days
from sidewatch.storage.signals.lists import ListedSignal, SignalFilter, count_events
from sidewatch.storage.signals.pairs import PairStatistics

_LEAD_UP, _AFTERMATH = 28 * DAY, 7 * DAY


class Event(Struct, frozen=True):
    """A signal with its lead-up, and the other signals that the same posts raised."""

    signal: ListedSignal
    others: Sequence[ListedSignal]
    scope: Scope
    chart: Chart


class Overview(Struct, frozen=True):
    """Signals are counted by event, and only those of the period."""

    open: int
    unreviewed: int
    in_period: int
    collection: Chart
    coverage: float
    top: dict[SeriesKind, list[Total]]
    rising: list[Rise] | None
    recently: Scope
    """The days that `rising` counts."""


def overview(scope: Scope, concepts: Collection[str] = (), rows: int = 8) -> Overview:
    connection, dataset, period = scope.connection, scope.dataset, scope.period
    collection = collection_chart(scope)
    risen = rising(scope, concepts)
    still_open, unreviewed, in_period = (
        count_events(connection, dataset, wanted)
        for wanted in (
            SignalFilter(concepts=concepts, period=period, open=True, with_dismissed=False),
            SignalFilter(concepts=concepts, period=period, triage="new"),
            SignalFilter(concepts=concepts, period=period),
        )
    )
    return Overview(
        open=still_open,
        unreviewed=unreviewed,
        in_period=in_period,
        collection=collection,
        coverage=coverage(scope, collection),
        top=top_of_each_kind(connection, dataset, period, concepts, rows),
        rising=risen and risen[:rows],
        recently=scope.between(max(period.since, period.end - RECENT_DAYS * DAY), period.end),
    )


def rising(scope: Scope, concepts: Collection[str]) -> list[Rise] | None:
    """Classes and groups repeat their members' rises, so they are left out unless named."""
    found = rising_series(scope.connection, scope.dataset, scope.period, concepts)
    return found and [r for r in found if r.kind not in ("class", "group") or r.concept in concepts]


def coverage(scope: Scope, collection: Chart) -> float:
    """The share of the period that was observed."""
    shares = [bar.observed for bar in collection.points]
    # The bucket in progress has not been missed, though only part of it has been observed.
    if scope.dataset.live and scope.period.until == scope.extent.until and len(shares) > 1:
        shares.pop()
    return sum(shares) / len(shares)


def days_judged(scope: Scope) -> int:
    return len(judged_days(scope.connection, scope.dataset, scope.period.since, scope.period.until))


def event(scope: Scope, signals: Sequence[ListedSignal]) -> Event:
    """The first of the signals stands for the rest."""
    signal, *others = signals
    around = scope.between(signal.start - _LEAD_UP, signal.end + _AFTERMATH)
    chart = series_chart(around, signal.concept, signal.measure, [signal], country=signal.country)
    return Event(signal, others, around, chart)


def folds_behind(scope: Scope, signal: ListedSignal, figure: Figure) -> Iterator[Fold]:
    """Over its whole episode, in which an author who tells of serious harm counts only once."""
    return read_folds(
        scope.connection,
        series_id_of(scope, signal.concept, signal.country),
        figure,
        min(signal.start, signal.window_start),
        max(signal.end, signal.window_end),
        by_day=figure != "serious",
    )


def pairs_with(scope: Scope, concept: str, limit: int) -> list[tuple[Total, PairStatistics | None]]:
    """The most reported pairs that a concept is in, each with its disproportionality."""
    connection, dataset = scope.connection, scope.dataset
    pairs = top_series(
        connection, dataset, scope.period, "pair", by="reports", concepts=[concept], limit=limit
    )
    wanted = [pair.concept for pair in pairs]
    statistics = {s.concept: s for s in statistics_about(connection, dataset, wanted, len(wanted))}
    return [(pair, statistics.get(pair.concept)) for pair in pairs]
