"""Judge a live dataset up to the present, going on from where the last call stopped."""

import logging
from datetime import datetime, timedelta
from weakref import WeakKeyDictionary

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from sidewatch.alerts.announcing import announce
from sidewatch.alerts.conversations import announce_conversations
from sidewatch.buckets import DAY, HOUR, day_number, floor, hour_number, hour_start
from sidewatch.errors import SidewatchError
from sidewatch.pipeline.judging.backtest import keep_from
from sidewatch.pipeline.judging.disproportionality import measure_pairs
from sidewatch.pipeline.judging.history import ReadDays
from sidewatch.pipeline.judging.horizon import working_sources
from sidewatch.pipeline.judging.judge import (
    Judgement,
    Start,
    as_json,
    decode_progress,
    judge,
    marked,
    search_terms_of,
)
from sidewatch.pipeline.judging.keeping import extend_decisions, keep_bands
from sidewatch.pipeline.judging.reporters import count_reporters
from sidewatch.pipeline.known_effects import known_effects_version, read_known_effects
from sidewatch.records import JudgingCause, SignalChange
from sidewatch.settings import Settings
from sidewatch.signals.history import LEAST_OBSERVED
from sidewatch.signals.rule import Rule
from sidewatch.storage.counts.volume import last_observed, read_volume
from sidewatch.storage.db.datasets import Dataset, find_dataset
from sidewatch.storage.db.store import Store
from sidewatch.storage.signals.conversations import save_conversations
from sidewatch.storage.signals.detection import Detection, read_detection, save_detection
from sidewatch.storage.signals.episodes import lock_signals, read_signals, save_signals, series_ids
from sidewatch.storage.signals.history import archive_end, days_changed_since
from sidewatch.storage.signals.pairs import PairStatistics, replace_pair_statistics
from sidewatch.storage.signals.reporters import read_totals
from sidewatch.text.known_effects import KnownEffects

log = logging.getLogger(__name__)

_SERIES_OF_A_LARGE_DAY = 5_000
_read_days: WeakKeyDictionary[Store, dict[str, ReadDays]] = WeakKeyDictionary()


class _Result(Struct, frozen=True):
    """What one run found on its snapshot."""

    dataset: Dataset
    before: Detection | None
    after: Detection
    judgement: Judgement
    pairs: dict[int, PairStatistics] | None
    known: KnownEffects | None
    quiet_until: datetime
    """What an archive or a source's backlog raised until then is history, and pages nobody."""


def judge_live(
    store: Store, name: str, settings: Settings, now: datetime, until: datetime
) -> list[SignalChange]:
    """Store what has changed up to `until`, and return what is worth telling, oldest first.

    The work is done on a snapshot. Its signals and their alerts then commit together, unless
    another process has judged the dataset meanwhile.
    """
    now, until = now.replace(microsecond=0), until.replace(microsecond=0)
    count_reporters(store, name)
    with store.read() as connection:
        result = _run(store, connection, find_dataset(connection, name), settings, now, until)
    dataset, judgement = result.dataset, result.judgement
    changes = [change for change in judgement.changes if change.at > result.quiet_until]
    with store.write() as connection:
        lock_signals(connection, dataset)
        if read_detection(connection, dataset) != result.before:
            return []
        new_busy = save_conversations(connection, dataset, judgement.conversations)
        _keep(connection, result)
        announce(connection, dataset, changes, settings, now)
        worth_telling = [busy for busy in new_busy if busy.noticed_at > result.quiet_until]
        announce_conversations(connection, dataset, worth_telling, settings, now)
    _log_status(name, result.before, result.after)
    return changes


def _run(
    store: Store,
    connection: Connection,
    dataset: Dataset,
    settings: Settings,
    now: datetime,
    until: datetime,
) -> _Result:
    known, known_version = _known(settings)
    before = read_detection(connection, dataset)
    last = before if before and before.live and before.judged_until else None
    start = _resumption(connection, dataset, last, now) if last else None
    new_hour = not start or until > start.since + HOUR
    read = _days_still_good(store, connection, dataset, start, until, new_hour=new_hour)
    terms = search_terms_of(connection, dataset)
    judgement = judge(
        connection, dataset, settings, terms, known, start=start, until=until, read=read
    )
    _read_days.setdefault(store, {})[dataset.name] = read

    reported = max(last_observed(connection, dataset).values(), default=until)
    reached = min(until, reported)
    alerts_from = _alerts_from(connection, dataset, before, now)
    after = replace(
        judgement.as_detection(dataset, as_json([Rule.of(settings), known_version]), terms),
        reached=reached,
        overdue_at=now + _patience(settings),
        alerts_from=alerts_from,
    )
    cause, note = _blindness(connection, dataset, settings, now, reported, reached)
    if cause:
        after = replace(after, judging=False, cause=cause, note=note)
    elif after.judging and not judgement.progress.waiting:
        after = replace(after, note="")  # Past gaps are no news here.

    pairs = None
    if _pairs_are_due(last, after, settings, now):
        reports = read_totals(connection, dataset)
        pairs = measure_pairs(connection, dataset, settings, known, reports)
    quiet_until = max(filter(None, [alerts_from, archive_end(connection, dataset), hour_start(0)]))
    return _Result(dataset, before, after, judgement, pairs, known, quiet_until)


def _pairs_are_due(
    last: Detection | None, after: Detection, settings: Settings, now: datetime
) -> bool:
    """As judging reaches a new hour. While an outage holds that still, as the clock does."""
    if not last or (last.rule, last.judged_until) != (after.rule, after.judged_until):
        return True
    last_run = (last.overdue_at or now) - _patience(settings)
    return after.cause == "outage" and floor(last_run, HOUR) != floor(now, HOUR)


def _keep(connection: Connection, result: _Result) -> None:
    dataset, before, judgement = result.dataset, result.before, result.judgement
    if before and before.live and before.judged_until:
        save_signals(connection, dataset, judgement.signals)
        raised = {change.signal.id for change in judgement.changes if change.what == "raised"}
        extend_decisions(connection, dataset, [s for s in judgement.signals if s.id in raised])
        # Today's bands hardly move within an hour, and a large dataset has very many.
        if judgement.bands and (judgement.changes or judgement.until != before.judged_until):
            first_day = hour_start(judgement.bands[0].day * 24)
            keep_bands(connection, dataset, judgement.bands, first_day)
        if before.rule != result.after.rule:  # The list of known effects may be another.
            signals = read_signals(connection, dataset)
            save_signals(connection, dataset, [marked(signal, result.known) for signal in signals])
    else:
        keep_from(connection, dataset, judgement, None, result.known)
    if result.pairs is not None:
        replace_pair_statistics(connection, dataset, result.pairs)
    save_detection(connection, dataset, result.after)


def _alerts_from(
    connection: Connection, dataset: Dataset, before: Detection | None, now: datetime
) -> datetime | None:
    """When a collector first reported. It may have begun with the posts of the last day or two."""
    if before and before.live and before.alerts_from:
        return min(before.alerts_from, now)
    if before and before.live and before.judged_until:
        return None
    return now if working_sources(connection, dataset, now) else None


def _resumption(
    connection: Connection, dataset: Dataset, last: Detection, now: datetime
) -> Start | None:
    if last.judged_until is None:
        return None
    # A clock that ran ahead must not put off judging until that time really comes.
    since = floor(now, HOUR) if last.judged_until > now + HOUR else last.judged_until
    progress = decode_progress(last.progress)
    signals = read_signals(connection, dataset, open_only=True)
    series_of = series_ids(connection, dataset, signals)
    stored = {series_of[signal.id]: signal for signal in signals}
    for episode in progress.memory.open.values():
        # With the triage, and any id, that its signal has been given since.
        episode.signal = stored.get(episode.series, episode.signal)
        if since < last.judged_until:
            episode.concluded_until = min(episode.concluded_until, hour_number(since))
            episode.told_at = min(episode.told_at, hour_number(since))
    return Start(since, as_json(progress))


def _days_still_good(
    store: Store,
    connection: Connection,
    dataset: Dataset,
    start: Start | None,
    until: datetime,
    *,
    new_hour: bool,
) -> ReadDays:
    """The days that earlier ticks read, less those that have changed.

    Deletions change nearly every day of a large dataset each minute, and by next to nothing, so
    its days before the one being judged are read again only as the hour turns. New classes
    change every day by much, and would be judged against a past without them.
    """
    read = _read_days.get(store, {}).pop(dataset.name, None)
    groupings = dataset.groupings if dataset.regrouped_to is None else None
    if not start or not read or read.revision > dataset.revision or read.groupings != groupings:
        return ReadDays(dataset.revision, groupings)
    today = day_number(min(start.since, until))
    for day in map(day_number, days_changed_since(connection, dataset, read.revision)):
        kept = read.days.get(day)
        if kept and (new_hour or day >= today or len(kept.day.series) < _SERIES_OF_A_LARGE_DAY):
            del read.days[day]
    return ReadDays(dataset.revision, groupings, read.days) if new_hour else read


def _blindness(
    connection: Connection,
    dataset: Dataset,
    settings: Settings,
    now: datetime,
    reported: datetime,
    reached: datetime,
) -> tuple[JudgingCause | None, str]:
    """Why the present is not being judged, whatever the baseline is like."""
    if now - reached > _patience(settings):
        note = f"Nothing posted after {reached:%Y-%m-%d %H:%M} UTC has been judged"
        if reached < reported or working_sources(connection, dataset, now):
            return "behind", f"{note}: posts are still being caught up with."
        return "outage", f"{note}: no source has reported since."
    since = floor(reached - _patience(settings), HOUR)
    hours = read_volume(connection, dataset, "hour", since - DAY, reached)
    observed = sum(hour.observed for hour in hours if hour.bucket >= since) * HOUR
    had_begun = any(hour.observed for hour in hours if hour.bucket < since)
    if had_begun and observed < LEAST_OBSERVED * (reached - since):
        return "outage", "Cannot judge: the sources that bring most of the posts are down."
    return None, ""


def _patience(settings: Settings) -> timedelta:
    return 2 * timedelta(minutes=settings.silence_minutes)


def _log_status(name: str, before: Detection | None, after: Detection) -> None:
    if before and before.live and before.cause == after.cause:
        return
    if after.cause:
        log.warning("Not judging", extra={"dataset": name, "cause": after.note})
    else:
        log.info("Judging", extra={"dataset": name})


def _known(settings: Settings) -> tuple[KnownEffects | None, str]:
    try:
        return read_known_effects(settings), known_effects_version(settings)
    except SidewatchError as error:  # A mislaid list must not hold up an alert.
        log.warning("Known effects are not marked", extra={"cause": str(error)})
        return None, ""
