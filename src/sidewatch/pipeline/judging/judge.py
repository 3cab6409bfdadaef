"""Judge a stretch of a stored dataset. It only reads, so it holds up no writer."""

from collections.abc import Sequence
from datetime import datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from sidewatch.buckets import DAY, day_number, floor, hour_start
from sidewatch.pipeline.judging.history import ReadDays, StoredHistory
from sidewatch.records import BusyConversation, JudgingCause, Signal, SignalChange
from sidewatch.settings import Settings
from sidewatch.signals.detectors import detector_for
from sidewatch.signals.rule import Rule
from sidewatch.signals.run import DailyBands, DetectorRun, Progress, hours_begun
from sidewatch.signals.search_terms import guess_search_terms
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.signals.detection import Detection
from sidewatch.storage.signals.episodes import in_order_raised
from sidewatch.storage.signals.search_terms import count_posts, sample_of_drugs, stated_search_terms
from sidewatch.text.known_effects import KnownEffects

# A dump is mostly added to at its end, so each of its last days is a point to resume from.
_LAST_DAYS_RESUMABLE = 10
_RESUMABLE_EVERY = 28


class Start(Struct, frozen=True):
    """A whole hour to judge from, and the `Progress` of the run that stopped there, as JSON."""

    since: datetime
    progress: str


class Judgement(Struct, frozen=True):
    changes: list[SignalChange]
    conversations: list[BusyConversation]
    bands: list[DailyBands]
    progress: Progress
    checkpoints: list[Start]
    until: datetime | None
    """The whole hour from which to go on."""
    period: int

    @property
    def signals(self) -> list[Signal]:
        """Those that changed, each in its last state, in the order in which they were raised."""
        last = {change.signal.id: change.signal for change in self.changes}
        return sorted(last.values(), key=in_order_raised)

    def as_detection(self, dataset: Dataset, rule: str, search_terms: Sequence[str]) -> Detection:
        """The record of this run. A replayed dataset goes on from its checkpoints instead."""
        cause, note = self.status()
        return Detection(
            revision=dataset.revision,
            live=dataset.live,
            rule=rule,
            search_terms=" ".join(search_terms),
            judged_until=self.until,
            judging=cause is None,
            cause=cause,
            note=note,
            progress=as_json(self.progress) if dataset.live else "{}",
        )

    def status(self) -> tuple[JudgingCause | None, str]:
        """Why the latest period was not judged, if it was not, and a note for the user."""
        progress, unit = self.progress, "day" if self.period == 1 else "week"
        waiting, last = progress.waiting, progress.last_judged
        if progress.last_asked is None:
            return "starting", f"Cannot judge yet: no whole {unit} has been observed."
        if waiting and last != progress.last_asked:
            when = "yet" if last is None else f"after {hour_start(last * 24):%Y-%m-%d}"
            cause: JudgingCause = "restarted" if waiting.changed else "starting"
            return cause, f"Cannot judge {when}: {waiting.reason}"
        if waiting:
            return (
                None,
                f"Judging only the series that did not change. For the rest, {waiting.reason}",
            )
        if progress.unjudged * self.period <= 1:  # Every dataset has a first day.
            return None, ""
        share = f"{progress.unjudged:,} of {progress.periods + 1:,} {unit}s"
        note = f"{share} had too short a baseline to judge."
        changed = not progress.restarts.isdisjoint({"model", "vocabulary"})
        return None, f"{note} The analyser changed, which starts a new one." if changed else note


def search_terms_of(connection: Connection, dataset: Dataset) -> list[str]:
    """The drugs that it was collected by. A live source declares its own, and is not guessed at."""
    stated = stated_search_terms(connection, dataset)
    if stated is not None or dataset.live:
        return stated or []
    medical, seen = count_posts(connection, dataset)
    return guess_search_terms(sample_of_drugs(connection, dataset), medical / max(seen, 1))


def judge(
    connection: Connection,
    dataset: Dataset,
    settings: Settings,
    search_terms: Sequence[str],
    known: KnownEffects | None,
    *,
    start: Start | None = None,
    until: datetime | None = None,
    read: ReadDays | None = None,
) -> Judgement:
    """It stops where the observed time ends, so that it waits for a backlog."""
    rule = Rule.of(settings)
    detector, since = detector_for(rule), start.since if start else None
    earliest = floor(since, DAY) - detector.days * DAY if since else None
    history = StoredHistory(
        connection, dataset, settings, search_terms, earliest, read or ReadDays()
    )
    progress = decode_progress(start.progress) if start else Progress()
    run, checkpoints = DetectorRun(dataset.name, history, rule, progress), []
    if end := history.end():
        end = min(end, until or end)
        days = [day for day in history.observed_days() if not since or day >= day_number(since)]
        for day in days:
            resumable = day % _RESUMABLE_EVERY == 0 or day in days[-_LAST_DAYS_RESUMABLE:]
            if resumable and not dataset.live:
                checkpoints.append(Start(hour_start(day * 24), as_json(progress)))
            if hour_start(day * 24) < end:
                history.forget_before(day, detector.days)
                run.judge(day, since, end)
        # The last hour observed may be only partly in, so a live dataset's is judged again.
        last_hour = hour_start(hours_begun(end) - 1)
        since = max(last_hour, since or last_hour)
    changes = [replace(change, signal=marked(change.signal, known)) for change in run.changes]
    conversations = list(run.episodes.conversations.values())
    return Judgement(
        changes, conversations, run.bands, progress, checkpoints, since, detector.period
    )


def marked(signal: Signal, known: KnownEffects | None) -> Signal:
    """With whether its effect is known."""
    if known and signal.kind == "pair" and signal.drug and signal.effect:
        return replace(signal, known=known.knows(signal.drug, signal.effect))
    return replace(signal, known=None)


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


decode_progress = msgspec.json.Decoder(Progress).decode
