"""Gather what the pages and the report both show."""

from collections.abc import Collection, Sequence
from datetime import datetime

from msgspec import Struct

from sidewatch.buckets import DAY
from sidewatch.dashboards.charts import Chart, collection_chart, series_chart
from sidewatch.dashboards.scope import Scope
from sidewatch.records import SeriesKind
from sidewatch.storage.counts.curves import Period
from sidewatch.storage.counts.rankings import (
    Rise,
    Total,
    rising_series,
    top_of_each_kind,
    top_series,
)
from sidewatch.storage.counts.subjects import statistics_about
from sidewatch.storage.counts.volume import last_observed
from sidewatch.storage.db.heartbeats import silent_sources
from sidewatch.storage.posts.evidence import Evidence, read_evidence
from sidewatch.storage.signals.detection import read_detection
from sidewatch.storage.signals.lists import ListedSignal, SignalFilter, count_events
from sidewatch.storage.signals.pairs import PairStatistics

_LEAD_UP = 28 * DAY


class Event(Struct, frozen=True):
    """A signal with its lead-up, and the other signals that the same posts raised."""

    signal: ListedSignal
    others: Sequence[ListedSignal]
    period: Period
    chart: Chart


class Overview(Struct, frozen=True):
    """Signals are counted by event."""

    open: int
    unreviewed: int
    in_period: int
    collection: Chart
    coverage: float
    top: dict[SeriesKind, list[Total]]
    rising: list[Rise] | None


def overview(scope: Scope, concepts: Collection[str] = (), rows: int = 8) -> Overview:
    connection, dataset, period = scope.connection, scope.dataset, scope.period
    collection = collection_chart(scope)
    shares = [bar.observed for bar in collection.points]
    # The bucket in progress has not been missed, though only part of it has been observed.
    if dataset.live and period.until == scope.extent.until and len(shares) > 1:
        shares.pop()
    rising = rising_series(connection, dataset, period, concepts)
    open_now, unreviewed, in_period = (
        count_events(connection, dataset, wanted)
        for wanted in (
            SignalFilter(concepts=concepts, open=True, with_dismissed=False),
            SignalFilter(concepts=concepts, period=period, triage="new"),
            SignalFilter(concepts=concepts, period=period),
        )
    )
    return Overview(
        open=open_now,
        unreviewed=unreviewed,
        in_period=in_period,
        collection=collection,
        coverage=sum(shares) / len(shares),
        top=top_of_each_kind(connection, dataset, period, concepts, rows),
        rising=rising and rising[:rows],
    )


def event(scope: Scope, signals: Sequence[ListedSignal]) -> Event:
    """The first of the signals stands for the rest."""
    signal, *others = signals
    period = scope.around(signal.start - _LEAD_UP, signal.end + 7 * DAY)
    return Event(
        signal,
        others,
        period,
        series_chart(scope, signal.concept, signal.measure, [signal], period),
    )


def posts_behind(
    scope: Scope, signal: ListedSignal, *, reports_only: bool, limit: int, offset: int = 0
) -> list[Evidence]:
    return read_evidence(
        scope.connection,
        scope.dataset,
        signal.concept,
        min(signal.start, signal.window_start),
        max(signal.end, signal.window_end),
        reports_only=reports_only,
        limit=limit,
        offset=offset,
    )


def pairs_with(
    scope: Scope, concept: str, period: Period, limit: int
) -> list[tuple[Total, PairStatistics | None]]:
    """The most reported pairs that a concept is in, each with its disproportionality."""
    connection, dataset = scope.connection, scope.dataset
    pairs = top_series(
        connection, dataset, period, "pair", by="reports", concepts=[concept], limit=limit
    )
    wanted = [pair.concept for pair in pairs]
    statistics = {s.concept: s for s in statistics_about(connection, dataset, wanted, len(wanted))}
    return [(pair, statistics.get(pair.concept)) for pair in pairs]


def cautions(scope: Scope, now: datetime, silence_minutes: int) -> list[str]:
    """Why an absence of signals may not mean that all is well."""
    connection, dataset = scope.connection, scope.dataset
    found = []
    detection = read_detection(connection, dataset)
    if detection is None:
        found.append("This dataset has not been judged for signals yet.")
    elif not detection.judging or (dataset.live and detection.note):
        found.append(detection.note)
    elif not dataset.live and detection.revision != dataset.revision:
        found.append("Counts have changed since signals were judged. Run `sidewatch signals`.")
    if dataset.live:
        # Read off the clock as well, since a monitor that has died announces nothing.
        silent = silent_sources(connection, dataset)
        reported = last_observed(connection, dataset)
        latest = max(reported.values(), default=now)
        if (now - latest).total_seconds() > silence_minutes * 60:
            silent = reported
        found += [
            f"Nothing has been collected from {source} since {since:%Y-%m-%d %H:%M} UTC."
            for source, since in sorted(silent.items())
        ]
    return found
