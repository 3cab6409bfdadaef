"""What a dataset would have raised, and when. No post is analysed again, and nobody is told."""

from datetime import datetime

from msgspec import Struct
from sqlalchemy import Connection

from sidewatch.pipeline.intake.regroup import regroup_for_reading
from sidewatch.pipeline.judging.disproportionality import exact_totals, measure_pairs
from sidewatch.pipeline.judging.judge import (
    Judgement,
    Start,
    as_json,
    decode_progress,
    judge,
    marked,
    search_terms_of,
)
from sidewatch.pipeline.judging.keeping import keep_bands, replace_signals
from sidewatch.pipeline.judging.reporters import count_reporters
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.pipeline.known_effects import known_effects_version, read_known_effects
from sidewatch.records import BusyConversation, Signal
from sidewatch.settings import Settings
from sidewatch.signals.rule import Rule
from sidewatch.storage.counts.subjects import names_of
from sidewatch.storage.db.datasets import Dataset, find_dataset
from sidewatch.storage.db.store import Store
from sidewatch.storage.signals import checkpoints, conversations
from sidewatch.storage.signals.detection import Detection, read_detection, save_detection
from sidewatch.storage.signals.episodes import lock_signals, read_signals
from sidewatch.storage.signals.history import days_changed_since
from sidewatch.storage.signals.pairs import replace_pair_statistics
from sidewatch.storage.signals.search_terms import stated_search_terms
from sidewatch.storage.signals.status import judging_status
from sidewatch.text.known_effects import KnownEffects


class Findings(Struct, frozen=True):
    signals: list[Signal]
    conversations: list[BusyConversation]
    judging: bool
    """False if the latest period could not be judged, so that silence means nothing."""
    note: str
    collected_by: list[str]
    """The names of the drugs that the dataset is taken to have been collected by."""


def read_findings(
    store: Store,
    name: str | None,
    settings: Settings,
    since: datetime | None = None,
    until: datetime | None = None,
    now: datetime | None = None,
) -> Findings:
    """The dataset's own signals, with their triage, that overlap the period."""
    refresh(store, name, settings)
    with store.read() as connection:
        dataset = find_dataset(connection, name)
        status, last = judging_status(connection, dataset, now), read_detection(connection, dataset)
        terms = last.search_terms.split() if last else []
        return Findings(
            read_signals(connection, dataset, since=since, until=until),
            conversations.list_busy_conversations(connection, dataset, since, until),
            status.judging,
            status.note,
            sorted(names_of(connection, dataset, terms).values()),
        )


def backtest(
    store: Store,
    name: str | None,
    settings: Settings,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Findings:
    """Try a detector and its settings on any dataset. Nothing is stored."""

    def overlaps(start: datetime, end: datetime) -> bool:
        return (not since or end > since) and (not until or start < until)

    name = _counted(store, name, settings)
    with store.read() as connection:
        dataset = find_dataset(connection, name)
        terms = search_terms_of(connection, dataset)
        judgement = judge(connection, dataset, settings, terms, read_known_effects(settings))
        names = sorted(names_of(connection, dataset, terms).values())
    signals = [signal for signal in judgement.signals if overlaps(signal.start, signal.end)]
    busy = [one for one in judgement.conversations[::-1] if overlaps(one.started_at, one.ended_at)]
    cause, note = judgement.status()
    return Findings(signals, busy, cause is None, note, names)


def refresh(store: Store, name: str | None, settings: Settings) -> None:
    """Bring a replayed dataset's stored signals, bands and pair statistics up to date.

    It judges again from the first day that changed, and only reads if none did. A live dataset is
    left to `judge_live`.
    """
    name = _counted(store, name, settings)
    with store.read() as connection:
        dataset = find_dataset(connection, name)
        last = read_detection(connection, dataset)
        stated = stated_search_terms(connection, dataset)
        rule = as_json([Rule.of(settings), known_effects_version(settings), stated])
        unchanged = last and (last.revision, last.rule) == (dataset.revision, rule)
        if dataset.live or unchanged or store.read_only:
            return
        terms, known = search_terms_of(connection, dataset), read_known_effects(settings)
        alike = last if last and (last.rule, last.search_terms.split()) == (rule, terms) else None
        start = _resumption(connection, dataset, alike) if alike else None
        judgement = judge(connection, dataset, settings, terms, known, start=start)
        reports = exact_totals(connection, dataset)
        pairs = measure_pairs(connection, dataset, settings, known, reports)
    with store.write() as connection:
        lock_signals(connection, dataset)
        overtaken = read_detection(connection, dataset) != last
        if not overtaken and not find_dataset(connection, name).live:
            keep_from(connection, dataset, judgement, start, known)
            replace_pair_statistics(connection, dataset, pairs)
            save_detection(connection, dataset, judgement.as_detection(dataset, rule, terms))
    if overtaken:  # By a run that may have seen fewer posts than this one.
        refresh(store, name, settings)


def keep_from(
    connection: Connection,
    dataset: Dataset,
    judgement: Judgement,
    start: Start | None,
    known: KnownEffects | None,
) -> None:
    """Put a judgement in place of whatever was stored from its start on."""
    since = start.since if start else None
    before = decode_progress(start.progress if start else "{}").memory
    signals = {e.signal.id: marked(e.signal, known) for e in before.open.values()}
    signals |= {signal.id: signal for signal in judgement.signals}
    replace_signals(connection, dataset, list(signals.values()), since)
    keep_bands(connection, dataset, judgement.bands, since)
    busy = before.busy | {one.id: one for one in judgement.conversations}
    conversations.clear_conversations(connection, dataset, since)
    conversations.save_conversations(connection, dataset, list(busy.values()))
    kept = {one.since: one.progress for one in judgement.checkpoints}
    checkpoints.replace_checkpoints(connection, dataset, kept, since)


def _resumption(connection: Connection, dataset: Dataset, last: Detection) -> Start | None:
    changed = days_changed_since(connection, dataset, last.revision)
    found = checkpoints.last_checkpoint(connection, dataset, changed[0] if changed else None)
    return Start(*found) if found else None


def _counted(store: Store, name: str | None, settings: Settings) -> str:
    with store.read() as connection:
        name = find_dataset(connection, name).name
    regroup_for_reading(store, name, settings)
    roll_up(store, name)
    count_reporters(store, name)
    return name
