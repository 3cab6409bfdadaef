"""Judge a live dataset up to the present, going on from where the last call stopped."""

import logging
from datetime import datetime, timedelta

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from sidewatch.buckets import DAY, HOUR, floor
from sidewatch.errors import SidewatchError
from sidewatch.pipeline.judging.backtest import keep_whole
from sidewatch.pipeline.judging.disproportionality import measure_pairs
from sidewatch.pipeline.judging.judge import Judgement, as_json, judge, keep_bands
from sidewatch.records import SignalChange
from sidewatch.settings import Settings
from sidewatch.signals.episodes import Episode
from sidewatch.signals.rule import Rule
from sidewatch.storage.counts.history import last_replayed_hour
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.signals.detection import Detection, read_detection, save_detection
from sidewatch.storage.signals.episodes import read_signals, save_signals
from sidewatch.storage.signals.pairs import replace_pair_statistics
from sidewatch.text.known_effects import KnownEffects, read_known_effects

log = logging.getLogger(__name__)

_ROWS_OF_A_LARGE_DATASET = 50_000


def detect(
    connection: Connection, dataset: Dataset, settings: Settings, now: datetime
) -> list[SignalChange]:
    """Store what has changed up to `now`, and return what is worth telling, oldest first.

    The caller holds the dataset's lock, and queues its alerts in the same transaction.
    """
    if not dataset.live:
        return []
    now = now.replace(microsecond=0)
    last = read_detection(connection, dataset)
    last = last if last and last.live else None
    if last and last.judged_until and now <= last.judged_until:
        return []

    rule, known = Rule.of(settings), _known(settings)
    if last:
        ongoing = _as_stored(connection, dataset, _decode_episodes(last.episodes))
        judgement = judge(
            connection,
            dataset,
            rule,
            since=last.judged_until,
            until=now,
            ongoing=ongoing,
            known=known,
        )
        save_signals(connection, dataset, judgement.signals)
        keep_bands(connection, dataset, judgement.bands)
    else:
        judgement = judge(connection, dataset, rule, until=now, known=known)
        keep_whole(connection, dataset, judgement)
    if _pairs_are_due(last, judgement):
        replace_pair_statistics(connection, dataset, measure_pairs(connection, dataset, known))

    status = last if last and judgement.judging is None else judgement
    detection = Detection(
        revision=dataset.revision,
        live=True,
        rule=as_json(rule),
        judged_until=judgement.until,
        judging=bool(status.judging),
        note=status.note,
        episodes=as_json(judgement.ongoing),
        reached=now,
        overdue_at=now + 2 * timedelta(minutes=settings.silence_minutes),
    )
    save_detection(connection, dataset, detection)

    # What a dump raised before the dataset went live is history, and pages nobody.
    replayed = last_replayed_hour(connection, dataset) if judgement.changes else None
    return [change for change in judgement.changes if not replayed or change.at > replayed + HOUR]


_decode_episodes = msgspec.json.Decoder(list[Episode]).decode


def _as_stored(connection: Connection, dataset: Dataset, ongoing: list[Episode]) -> list[Episode]:
    """With the triage, and any id, that each signal has been given since."""
    stored = {s.concept: s for s in read_signals(connection, dataset, open_only=True)}
    return [replace(episode, signal=stored[episode.signal.concept]) for episode in ongoing]


def _pairs_are_due(last: Detection | None, judgement: Judgement) -> bool:
    """They are counted over all time: hourly in a small dataset, daily in a large one."""
    if last is None or last.judged_until is None or judgement.until is None:
        return True
    period = HOUR if judgement.rows_read < _ROWS_OF_A_LARGE_DATASET else DAY
    return floor(judgement.until, period) > floor(last.judged_until, period)


def _known(settings: Settings) -> KnownEffects | None:
    try:
        return read_known_effects(settings)
    except SidewatchError as error:  # A mislaid list must not hold up an alert.
        log.warning("Known effects are not marked", extra={"cause": str(error)})
        return None
