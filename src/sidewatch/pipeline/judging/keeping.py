"""Store what was judged, keeping the triage of the signals that were there before."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
from more_itertools import map_reduce
from msgspec.structs import replace
from sqlalchemy import Connection

from sidewatch.buckets import hour_start
from sidewatch.records import Signal, prominence
from sidewatch.signals.run import DailyBands
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.signals.detection import add_bands, clear_bands
from sidewatch.storage.signals.episodes import (
    delete_signals,
    read_event,
    read_signals,
    save_signals,
)
from sidewatch.storage.signals.triage import read_trail, record_decision, triaged_ids


def keep_bands(
    connection: Connection, dataset: Dataset, bands: Sequence[DailyBands], since: datetime | None
) -> None:
    """In place of those from `since` on."""
    clear_bands(connection, dataset, since)
    for day in bands:
        figures = np.stack([day.expected, day.limit], axis=1).reshape(4, -1).round(2).tolist()
        rows = zip(day.series.tolist(), *figures, strict=True)
        add_bands(connection, dataset, hour_start(day.day * 24), rows)


def replace_signals(
    connection: Connection, dataset: Dataset, found: Sequence[Signal], since: datetime | None
) -> None:
    """Make these the signals that were open at `since`, or raised after it.

    One that was triaged keeps its id, or stays as withdrawn.
    """
    stored = [
        signal
        for signal in read_signals(connection, dataset)
        if not (since and signal.closed_at and signal.closed_at <= since and not signal.withdrawn)
    ]
    triaged, found_ids = triaged_ids(connection), {signal.id for signal in found}
    orphans = [s for s in stored if s.id in triaged and s.id not in found_ids]
    inherited: dict[str, str] = {}
    withdrawn = []
    for orphan in orphans:
        heirs = (s for s in found if s.id not in triaged | inherited.keys() and _overlap(s, orphan))
        if heir := next(heirs, None):
            inherited[heir.id] = orphan.id
        else:
            closed_at = orphan.closed_at or orphan.end
            withdrawn.append(replace(orphan, withdrawn=True, closed_at=closed_at))
    renamed = [
        replace(s, id=inherited.get(s.id, s.id), event=inherited.get(s.event, s.event))
        for s in found
    ]
    delete_signals(connection, [signal.id for signal in stored if signal.id not in triaged])
    save_signals(connection, dataset, [*renamed, *withdrawn])
    known = {signal.id for signal in stored}
    decided = {signal.event for signal in renamed if signal.id in triaged}
    extend_decisions(
        connection, dataset, [s for s in renamed if s.id not in known and s.event in decided]
    )


def extend_decisions(connection: Connection, dataset: Dataset, added: Sequence[Signal]) -> None:
    """A class or a group that joins a decided event tells nothing new, so it is decided with it."""
    grouped = (signal for signal in added if signal.breadth > 1 and not signal.country)
    for event, joining in map_reduce(grouped, lambda signal: signal.event).items():
        ids = {signal.id for signal in joining}
        rest = [s for s in read_event(connection, dataset, event) if s.id not in ids]
        rest = [signal for signal in rest if not signal.withdrawn]
        statuses = {signal.triage for signal in rest}
        if len(statuses) == 1 and statuses != {"new"}:
            decision = read_trail(connection, min(rest, key=prominence).id)[-1]
            for signal in joining:
                record_decision(connection, signal, decision)


def _overlap(one: Signal, other: Signal) -> bool:
    same_series = (one.concept, one.country) == (other.concept, other.country)
    return same_series and one.start < other.end and other.start < one.end
