"""What a dataset would have raised, and when. No post is analysed again, and nobody is told."""

from datetime import datetime

from msgspec import Struct
from sqlalchemy import Connection

from sidewatch.pipeline.judging.disproportionality import measure_pairs
from sidewatch.pipeline.judging.judge import Judgement, as_json, judge, keep_bands, replace_signals
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.records import Signal
from sidewatch.settings import Settings
from sidewatch.signals.rule import Rule
from sidewatch.storage.db.datasets import Dataset, find_dataset, lock_dataset
from sidewatch.storage.db.store import Store
from sidewatch.storage.signals.detection import (
    Detection,
    clear_bands,
    read_detection,
    save_detection,
)
from sidewatch.storage.signals.episodes import read_signals
from sidewatch.storage.signals.pairs import replace_pair_statistics
from sidewatch.text.known_effects import known_effects_version, read_known_effects


class Findings(Struct, frozen=True):
    signals: list[Signal]
    judging: bool
    """False if the latest period could not be judged, so that silence means nothing."""
    note: str


def list_signals(
    store: Store,
    name: str | None,
    settings: Settings,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Findings:
    """The dataset's own signals, with their triage, that overlap the period."""
    refresh(store, name, settings)
    with store.read() as connection:
        dataset = find_dataset(connection, name)
        signals = read_signals(connection, dataset, since=since, until=until)
        if last := read_detection(connection, dataset):
            return Findings(signals, last.judging, last.note)
    return Findings(signals, False, "Not judged yet: `watch` or `worker` judges a live dataset.")


def backtest(
    store: Store,
    name: str | None,
    settings: Settings,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Findings:
    """Try a detector and its settings on any dataset. Nothing is stored."""
    dataset = _rolled_up(store, name)
    with store.read() as connection:
        judgement = judge(
            connection, dataset, Rule.of(settings), known=read_known_effects(settings)
        )
    overlapping = [
        signal
        for signal in judgement.signals
        if (not since or signal.end > since) and (not until or signal.start < until)
    ]
    return Findings(overlapping, bool(judgement.judging), judgement.note)


def refresh(store: Store, name: str | None, settings: Settings) -> None:
    """Bring a replayed dataset's stored signals, bands and pair statistics up to date.

    It only reads if they are, and leaves a live dataset to `detect`.
    """
    name = _rolled_up(store, name).name
    rule = as_json([Rule.of(settings), known_effects_version(settings)])
    # The work is done before the lock is taken, so that it holds up no writer.
    with store.read() as connection:
        dataset = find_dataset(connection, name)
        last = read_detection(connection, dataset)
        if dataset.live or (last and (last.revision, last.rule) == (dataset.revision, rule)):
            return
        pairs = measure_pairs(connection, dataset, read_known_effects(settings))
        judgement = judge(
            connection, dataset, Rule.of(settings), known=read_known_effects(settings)
        )
    with store.write() as connection:
        if lock_dataset(connection, name).live or _overtaken(connection, dataset):
            return
        keep_whole(connection, dataset, judgement)
        replace_pair_statistics(connection, dataset, pairs)
        detection = Detection(
            revision=dataset.revision,
            live=False,
            rule=rule,
            judged_until=judgement.until,
            judging=bool(judgement.judging),
            note=judgement.note,
            episodes="[]",
        )
        save_detection(connection, dataset, detection)


def keep_whole(connection: Connection, dataset: Dataset, judgement: Judgement) -> None:
    """Put a judgement of the whole dataset in place of whatever was stored."""
    clear_bands(connection, dataset, None)
    keep_bands(connection, dataset, judgement.bands)
    replace_signals(connection, dataset, judgement.signals)


def _overtaken(connection: Connection, dataset: Dataset) -> bool:
    last = read_detection(connection, dataset)
    return last is not None and last.revision > dataset.revision


def _rolled_up(store: Store, name: str | None) -> Dataset:
    with store.read() as connection:
        dataset = find_dataset(connection, name)
    roll_up(store, dataset.name)
    return dataset
