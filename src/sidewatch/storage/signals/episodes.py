"""Keep signals, with the turns that each has taken."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import asdict, replace
from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Double,
    Index,
    Integer,
    Table,
    Text,
    func,
    select,
)

from sidewatch.errors import SidewatchError
from sidewatch.records import Milestone, Signal
from sidewatch.storage.db.bulk import delete_among, insert_rows, select_among, upsert_rows
from sidewatch.storage.db.datasets import Dataset, all_datasets, lock_dataset
from sidewatch.storage.db.filters import within
from sidewatch.storage.db.schema import metadata, series
from sidewatch.storage.db.types import Time
from sidewatch.storage.signals.detection import detections

signals = Table(
    "signals",
    metadata,
    Column("id", Text, primary_key=True),
    Column("dataset_id", Integer, nullable=False),
    Column("series_id", Integer, nullable=False, index=True),
    Column("event", Text, nullable=False),
    Column("started_at", Time, nullable=False),
    Column("ended_at", Time, nullable=False),
    Column("raised_at", Time, nullable=False),
    Column("escalated_at", Time),
    Column("closed_at", Time),
    Column("driver", Text, nullable=False),
    Column("measure", Text, nullable=False),
    Column("window_start", Time, nullable=False),
    Column("window_end", Time, nullable=False),
    Column("observed", Integer, nullable=False),
    Column("expected", Double, nullable=False),
    Column("upper_limit", Double, nullable=False),
    *(Column(name, Integer, nullable=False) for name in ("posts", "authors", "reports", "serious")),
    Column("reason", Text, nullable=False),
    Column("detector", Text, nullable=False),
    # The latest entry of the triage trail, which alone may write it.
    Column("triage", Text, nullable=False, server_default="new"),
    Column("withdrawn", Boolean, nullable=False),
    Column("known", Boolean),
    Column("conversations", Integer, nullable=False, server_default="0"),
    Column("not_english", Integer, nullable=False, server_default="0"),
    Column("breadth", Integer, nullable=False, server_default="1"),
    # Copies of the signal's own properties, so that SQL ranks as Python does.
    Column("priority", Integer, nullable=False, server_default="0"),
    Column("prominence", Double, nullable=False, server_default="0"),
    Index(None, "dataset_id", "started_at"),
)

signal_milestones = Table(
    "signal_milestones",
    metadata,
    Column("signal_id", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("what", Text, nullable=False),
    Column("at", Time, nullable=False),
    Column("driver", Text, nullable=False),
    Column("observed", Integer, nullable=False),
    Column("expected", Double, nullable=False),
    Column("upper_limit", Double, nullable=False),
)

# These three field names are reserved words in SQL.
COLUMN_OF = {"start": "started_at", "end": "ended_at", "limit": "upper_limit"}
_FIELD_OF = {column: field for field, column in COLUMN_OF.items()}


def in_order_raised(signal: Signal) -> tuple[datetime, str, str]:
    return signal.raised_at, signal.concept, signal.country or ""


def read_signals(
    connection: Connection,
    dataset: Dataset,
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    open_only: bool = False,
) -> list[Signal]:
    """The signals that overlap the period, in the order in which they were raised."""
    return _read(
        connection,
        signals.c.dataset_id == dataset.id,
        *within(signals.c.started_at, None, until),
        *([signals.c.ended_at > since] if since else []),
        *([signals.c.closed_at.is_(None)] if open_only else []),
    )


def read_event(connection: Connection, dataset: Dataset, event: str) -> list[Signal]:
    return _read(connection, signals.c.dataset_id == dataset.id, signals.c.event == event)


def lock_signals(connection: Connection, dataset: Dataset) -> None:
    """Be the only writer of the dataset's signals until the transaction ends. Posts still go in."""
    query = select(detections.c.dataset_id).filter_by(dataset_id=dataset.id).with_for_update()
    if connection.scalar(query) is None:  # It has never been judged, so there is no row to lock.
        lock_dataset(connection, dataset.name)


def find_signal(connection: Connection, signal_id: str) -> tuple[Dataset, Signal]:
    """The signal with this id, and the dataset that it is in."""
    here = signals.c.id == signal_id
    dataset_id = connection.scalar(select(signals.c.dataset_id).where(here))
    for dataset in all_datasets(connection):
        if dataset.id == dataset_id:
            return dataset, _read(connection, here)[0]
    raise SidewatchError(f"No signal has the id {signal_id!r}. `sidewatch signals` lists them.")


def series_ids(connection: Connection, dataset: Dataset, of: Sequence[Signal]) -> dict[str, int]:
    """By signal id."""
    query = select(*series.c["kind", "concept", "country", "id"]).filter_by(dataset_id=dataset.id)
    found = select_among(connection, query, series.c.concept, {signal.concept for signal in of})
    ids = {(kind, concept, country or None): its for kind, concept, country, its in found}
    return {signal.id: ids[signal.kind, signal.concept, signal.country] for signal in of}


def save_signals(connection: Connection, dataset: Dataset, changed: Sequence[Signal]) -> None:
    """Store new signals and new states of old ones. Their triage is left as it is."""
    series_of = series_ids(connection, dataset, changed)
    query = select(*signals.c["id", "triage"])
    triage = dict(select_among(connection, query, signals.c.id, series_of))
    rows = [
        _columns(signal, signals)
        | {"dataset_id": dataset.id, "series_id": series_of[signal.id]}
        | {"reason": signal.reason, "prominence": signal.prominence}
        | {"priority": replace(signal, triage=triage.get(signal.id, "new")).priority}
        for signal in changed
    ]
    upsert_rows(connection, signals, rows)
    delete_among(connection, signal_milestones.c.signal_id, [signal.id for signal in changed])
    milestones = [
        _columns(milestone, signal_milestones) | {"signal_id": signal.id, "position": position}
        for signal in changed
        for position, milestone in enumerate(signal.history)
    ]
    insert_rows(connection, signal_milestones, milestones)


def delete_signals(connection: Connection, ids: Collection[str]) -> None:
    delete_among(connection, signal_milestones.c.signal_id, ids)
    delete_among(connection, signals.c.id, ids)


def _read(connection: Connection, *conditions: ColumnElement[bool]) -> list[Signal]:
    histories: defaultdict[str, list[Milestone]] = defaultdict(list)
    turns = select(signal_milestones).join(signals, signals.c.id == signal_milestones.c.signal_id)
    for row in connection.execute(turns.where(*conditions).order_by("position")).mappings():
        histories[row["signal_id"]].append(msgspec.convert(_fields(row), Milestone))
    query = select(signals, *series.c["kind", "concept", "name", "drug", "effect"])
    query = query.add_columns(func.nullif(series.c.country, "").label("country"))
    query = query.join(series, series.c.id == signals.c.series_id).where(*conditions)
    found = (
        msgspec.convert(_fields(row) | {"history": histories[row["id"]]}, Signal)
        for row in connection.execute(query).mappings()
    )
    return sorted(found, key=in_order_raised)


def _columns(record: Signal | Milestone, table: Table) -> dict[str, Any]:
    values = {COLUMN_OF.get(field, field): value for field, value in asdict(record).items()}
    return {name: value for name, value in values.items() if name in table.c and name != "triage"}


def _fields(row: Mapping[Any, Any]) -> dict[str, Any]:
    return {_FIELD_OF.get(column, str(column)): value for column, value in row.items()}
