"""Judge a stretch of a stored dataset, and keep the result."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from sidewatch.buckets import hour_start
from sidewatch.pipeline.judging.history import StoredHistory
from sidewatch.records import Signal, SignalChange
from sidewatch.signals.clock import Clock, DailyBands, hours_begun
from sidewatch.signals.detectors import detector_for
from sidewatch.signals.episodes import Episode
from sidewatch.signals.rule import Rule
from sidewatch.signals.verdicts import CannotJudge
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.signals.detection import add_bands, clear_bands
from sidewatch.storage.signals.episodes import delete_signals, read_signals, save_signals
from sidewatch.storage.signals.triage import triaged_ids
from sidewatch.text.known_effects import KnownEffects


class Judgement(Struct, frozen=True):
    changes: list[SignalChange]
    ongoing: list[Episode]
    bands: list[DailyBands]
    until: datetime | None
    """The whole hour from which to go on."""
    judging: bool | None
    """None if the stretch ended no period of the detector's."""
    note: str
    rows_read: int

    @property
    def signals(self) -> list[Signal]:
        """Each in its last state, in the order in which they were raised."""
        last = {change.signal.id: change.signal for change in self.changes}
        return sorted(last.values(), key=lambda signal: (signal.raised_at, signal.concept))


def judge(
    connection: Connection,
    dataset: Dataset,
    rule: Rule,
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    ongoing: Iterable[Episode] = (),
    known: KnownEffects | None = None,
) -> Judgement:
    """Only reads. The clock stops where the observed time ends, so that it waits for a backlog."""
    detector = detector_for(rule)
    history = StoredHistory(connection, dataset, detector.days)
    clock = Clock(dataset.name, history, rule, ongoing)
    if end := history.end():
        end = min(end, until or end)
        clock.run(history.observed_days(), since, end)
        # The last hour observed may be only partly in, so a live dataset's is judged again.
        last_hour = hour_start(hours_begun(end) - 1)
        since = max(last_hour, since or last_hour)
    ongoing = list(clock.episodes.open.values())
    judging, note = _status(clock.outcomes, detector.period)
    if judging and clock.waiting:
        note = f"Judging only the names tracked all along. For the rest, {clock.waiting.reason}"
    changes = [replace(change, signal=marked(change.signal, known)) for change in clock.changes]
    return Judgement(changes, ongoing, clock.bands, since, judging, note, history.rows_read)


def marked(signal: Signal, known: KnownEffects | None) -> Signal:
    """With whether its effect is known."""
    if known and signal.drug and signal.effect:
        return replace(signal, known=known.knows(signal.drug, signal.effect))
    return replace(signal, known=None)


def keep_bands(connection: Connection, dataset: Dataset, bands: Sequence[DailyBands]) -> None:
    if bands:
        clear_bands(connection, dataset, hour_start(bands[0].day * 24))
    for day in bands:
        figures = np.stack([day.expected, day.limit], axis=1).reshape(4, -1).round(2).tolist()
        rows = zip(day.series.tolist(), *figures, strict=True)
        add_bands(connection, dataset, hour_start(day.day * 24), rows)


def replace_signals(connection: Connection, dataset: Dataset, found: Sequence[Signal]) -> None:
    """Make these the dataset's signals. One that was triaged keeps its id, or stays withdrawn."""
    stored = read_signals(connection, dataset)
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


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _overlap(one: Signal, other: Signal) -> bool:
    return one.concept == other.concept and one.start < other.end and other.start < one.end


def _status(outcomes: Mapping[int, CannotJudge | None], period: int) -> tuple[bool | None, str]:
    unit = "day" if period == 1 else "week"
    if not outcomes:
        return None, f"Cannot judge yet: no whole {unit} has been observed."
    unjudged = [outcome for outcome in outcomes.values() if outcome]
    if last := outcomes[max(outcomes)]:
        judged = [day for day, outcome in outcomes.items() if not outcome]
        when = f"after {hour_start(judged[-1] * 24):%Y-%m-%d}" if judged else "yet"
        return False, f"Cannot judge {when}: {last.reason}"
    if not unjudged:
        return True, ""
    note = f"{len(unjudged):,} of {len(outcomes):,} {unit}s had too short a baseline to judge."
    changed = any(outcome.analyser_changed for outcome in unjudged)
    return True, f"{note} The analyser changed, which starts a new one." if changed else note
