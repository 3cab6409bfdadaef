"""List signals for review: those that most need an analyst come first."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Select, func, select

from sidewatch.records import Driver, Measure, SeriesKind, TriageStatus
from sidewatch.storage.counts.curves import Period
from sidewatch.storage.counts.subjects import about
from sidewatch.storage.db import views
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.signals.episodes import COLUMN_OF

_signals = views.signals
_LATEST = func.coalesce(_signals.c.escalated_at, _signals.c.raised_at)


class ListedSignal(Struct, frozen=True, gc=False):
    """Signals that the same posts raised share an `event`.

    `known` says whether your list of known effects has the pair, and is null if it lacks the drug.
    """

    kind: SeriesKind
    concept: str
    name: str
    drug: str | None
    effect: str | None
    id: str
    event: str
    start: datetime
    end: datetime
    raised_at: datetime
    escalated_at: datetime | None
    open: bool
    driver: Driver
    measure: Measure
    window_start: datetime
    window_end: datetime
    observed: int
    expected: float
    limit: float
    authors: int
    reports: int
    serious: int
    reason: str
    triage: TriageStatus
    withdrawn: bool
    known: bool | None
    country: str | None
    conversations: int
    priority: int
    prominence: float

    @property
    def window_days(self) -> int:
        """How many days `observed`, `expected` and `limit` are taken over."""
        return max(1, (self.window_end - self.window_start).days)


class SignalFilter(Struct, frozen=True, kw_only=True):
    """An open signal lasts until now, so it falls in any period that ends after its start."""

    period: Period | None = None
    open: bool | None = None
    triage: TriageStatus | None = None
    driver: Driver | None = None
    event: str | None = None
    concepts: Collection[str] = ()
    with_dismissed: bool = True


def list_signals(
    connection: Connection,
    dataset: Dataset,
    wanted: SignalFilter,
    limit: int | None = None,
    offset: int = 0,
) -> list[ListedSignal]:
    query = _listed(dataset, wanted).order_by(
        _signals.c.priority.desc(), _LATEST.desc(), _signals.c.id
    )
    return [ListedSignal(*row) for row in connection.execute(query.limit(limit).offset(offset))]


def list_events(
    connection: Connection,
    dataset: Dataset,
    wanted: SignalFilter,
    limit: int | None = None,
    offset: int = 0,
) -> list[list[ListedSignal]]:
    """The signals of each event, led by the one that tells it best."""
    page = (
        select(_signals.c.event)
        .where(*_conditions(dataset, wanted))
        .group_by(_signals.c.event)
        .order_by(func.max(_signals.c.priority).desc(), func.max(_LATEST).desc(), _signals.c.event)
        .limit(limit)
        .offset(offset)
    )
    events: dict[str, list[ListedSignal]] = {event: [] for event in connection.scalars(page)}
    members = _listed(dataset, wanted).where(_signals.c.event.in_(events))
    for row in connection.execute(members.order_by(_signals.c.prominence.desc(), "concept", "id")):
        signal = ListedSignal(*row)
        events[signal.event].append(signal)
    return [signals for signals in events.values() if signals]


def count_events(connection: Connection, dataset: Dataset, wanted: SignalFilter) -> int:
    query = select(func.count(_signals.c.event.distinct())).where(*_conditions(dataset, wanted))
    return connection.execute(query).scalar_one()


def _listed(dataset: Dataset, wanted: SignalFilter) -> Select[*tuple[Any, ...]]:
    by_name = {**_signals.c, "country": func.nullif(_signals.c.country, "")}
    columns = (by_name[COLUMN_OF.get(name, name)] for name in ListedSignal.__struct_fields__)
    return select(*columns).where(*_conditions(dataset, wanted))


def _conditions(dataset: Dataset, wanted: SignalFilter) -> list[ColumnElement[bool]]:
    conditions = [about(_signals, dataset, wanted.concepts)]
    for name in ("open", "triage", "driver", "event"):
        if (value := getattr(wanted, name)) is not None:
            conditions.append(_signals.c[name] == value)
    if not wanted.with_dismissed:
        conditions.append(_signals.c.triage != "dismissed")
    if period := wanted.period:
        conditions.append(_signals.c.started_at < period.until)
        conditions.append(_signals.c.open | (_signals.c.ended_at > period.since))
    return conditions
