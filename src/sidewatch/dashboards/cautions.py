"""Why an absence of signals may not mean that all is well."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sqlalchemy import Connection

from sidewatch.dashboards.wording import moment
from sidewatch.settings import Settings
from sidewatch.storage.counts.volume import last_observed
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.heartbeats import last_beats, reading_job
from sidewatch.storage.signals.detection import read_detection
from sidewatch.storage.signals.status import judging_status

_READING_WITHIN = timedelta(minutes=2)


def cautions(
    connection: Connection, dataset: Dataset, settings: Settings, now: datetime
) -> Iterator[str]:
    if dataset.groupings is None or dataset.regrouped_to is not None:
        yield f"The classes, groups and syndromes of {dataset.name} are still being counted."
    if not dataset.live:
        yield from _of_a_replay(connection, dataset)
        return
    status = judging_status(connection, dataset, now)
    if not status.judging:
        yield f"{dataset.name} is not being judged, so it can raise no signal. {status.note}"
    elif status.note:
        yield f"{dataset.name}: {status.note}"
    yield from _of_late_sources(connection, dataset, settings, now)


def _of_a_replay(connection: Connection, dataset: Dataset) -> Iterator[str]:
    detection = read_detection(connection, dataset)
    if detection is None:
        yield "This dataset has not been judged for signals yet."
    elif not detection.judging:
        yield detection.note
    elif detection.revision != dataset.revision:
        yield (
            "Counts have changed since signals were judged. They are judged again soon after a "
            "review on this page, or by `sidewatch signals`."
        )


def _of_late_sources(
    connection: Connection, dataset: Dataset, settings: Settings, now: datetime
) -> Iterator[str]:
    """Each is read off the clock, since a monitor that has died announces nothing."""
    beats = last_beats(connection)
    for source, until in sorted(last_observed(connection, dataset).items()):
        if now - until <= timedelta(minutes=settings.silence_minutes):
            continue
        read_at = beats.get(reading_job(dataset.name, source))
        if read_at and now - read_at <= _READING_WITHIN:
            yield f"{dataset.name} is catching up on {source}, and has reached {moment(until)} UTC."
        else:
            yield f"{dataset.name} has collected nothing from {source} since {moment(until)} UTC."
