"""Whether a dataset is being judged, and why not. Pages, health checks and alerts all ask here."""

from datetime import datetime, timedelta

from msgspec import Struct
from sqlalchemy import Connection, false, func, select

from sidewatch.buckets import HOUR
from sidewatch.records import JudgingCause
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.schema import datasets
from sidewatch.storage.signals.detection import detections

# What a backtest found says nothing about a dataset that has gone live since.
_ITS_OWN = (detections.c.dataset_id == datasets.c.id) & (detections.c.live == datasets.c.live)
_RETIRED_AFTER = timedelta(days=7)
_NEVER_JUDGED = "Not judged yet: `watch` or `worker` judges a live dataset."

JUDGING = select(
    datasets.c.id.label("dataset_id"),
    datasets.c.name.label("dataset"),
    datasets.c.live,
    func.coalesce(detections.c.judging, false()).label("judging"),
    detections.c.cause,
    func.coalesce(detections.c.note, _NEVER_JUDGED).label("note"),
    *detections.c["reached", "overdue_at", "alerts_from"],
).outerjoin_from(datasets, detections, _ITS_OWN)
"""The view `sw_judging`. A live dataset is being judged if `judging`, until `overdue_at`."""


class JudgingStatus(Struct, frozen=True):
    """While `judging` is false, silence means nothing. A `note` may come with either value."""

    judging: bool
    cause: JudgingCause | None
    note: str
    reached: datetime | None = None
    """How far the posts have been judged."""

    def is_retired(self, now: datetime) -> bool:
        """Whether people stopped collecting it long ago, so that it is no longer a fault."""
        return self.cause == "outage" and now - (self.reached or now) > _RETIRED_AFTER


def judging_status(connection: Connection, dataset: Dataset, now: datetime | None) -> JudgingStatus:
    """Without `now`, it is the status as of the last judgement, however long ago that was."""
    row = connection.execute(JUDGING.where(datasets.c.id == dataset.id)).one()
    # A judgement from the future was made by a wrong clock, and says nothing about the present.
    current = not now or not row.overdue_at or row.reached - HOUR <= now <= row.overdue_at
    if not current and row.cause != "outage":
        note = (
            f"Nothing posted after {row.reached:%Y-%m-%d %H:%M} UTC has been judged: "
            "`watch` or `worker` has stopped, or is still catching up."
        )
        return JudgingStatus(False, "behind", note, row.reached)
    cause: JudgingCause | None = None if row.judging else row.cause or "starting"
    return JudgingStatus(row.judging, cause, row.note, row.reached)
