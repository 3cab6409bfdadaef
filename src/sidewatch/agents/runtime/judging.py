"""Show in the log, the metrics and /health whether each live dataset is being judged."""

import logging
from datetime import datetime
from typing import get_args

from sidewatch.agents.runtime import metrics
from sidewatch.agents.runtime.health import Health
from sidewatch.records import JudgingCause
from sidewatch.storage.db.datasets import all_datasets
from sidewatch.storage.db.store import Store
from sidewatch.storage.signals.status import JudgingStatus, judging_status

log = logging.getLogger(__name__)


def log_judging(store: Store) -> None:
    """For the start of a run. From then on a tick logs each change."""
    for name, status in _statuses(store, None).items():
        if not status.judging:
            log.warning("Not judging", extra={"dataset": name, "cause": status.note})


def report_judging(store: Store, health: Health, now: datetime) -> None:
    faults: dict[str, str] = {}
    notes: dict[str, str] = {}
    for name, status in _statuses(store, now).items():
        for cause in get_args(JudgingCause):
            metrics.not_judging.labels(name, cause).set(status.cause == cause)
        if not status.judging:
            (faults if _is_a_fault(status, now) else notes)[f"judging {name}"] = status.note
    health.faults, health.notes = faults, notes


def _is_a_fault(status: JudgingStatus, now: datetime) -> bool:
    """It is none that a dataset is new, or that people stopped collecting it long ago."""
    return not (status.cause == "starting" or status.is_retired(now))


def _statuses(store: Store, now: datetime | None) -> dict[str, JudgingStatus]:
    with store.read() as connection:
        live = [dataset for dataset in all_datasets(connection) if dataset.live]
        return {dataset.name: judging_status(connection, dataset, now) for dataset in live}
