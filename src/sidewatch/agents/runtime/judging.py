"""Show in the metrics and in /health whether each live dataset is being judged."""

from datetime import datetime
from typing import get_args

from sidewatch.agents.runtime import metrics
from sidewatch.agents.runtime.health import Health
from sidewatch.records import JudgingCause
from sidewatch.storage.db.datasets import all_datasets
from sidewatch.storage.db.store import Store
from sidewatch.storage.signals.status import judging_status


def report_judging(store: Store, health: Health, now: datetime) -> None:
    """A new dataset that is gathering its first baseline is noted, but is no fault."""
    with store.read() as connection:
        live = [dataset for dataset in all_datasets(connection) if dataset.live]
        statuses = {dataset.name: judging_status(connection, dataset, now) for dataset in live}
    faults: dict[str, str] = {}
    notes: dict[str, str] = {}
    for name, status in statuses.items():
        for cause in get_args(JudgingCause):
            metrics.not_judging.labels(name, cause).set(status.cause == cause)
        if not status.judging:
            (notes if status.cause == "starting" else faults)[f"judging {name}"] = status.note
    health.faults, health.notes = faults, notes
