"""Take one batch through the model and into the store. Every runner calls this."""

from datetime import datetime, timedelta

from sidewatch.pipeline.intake.analyser import Analyser
from sidewatch.records import Batch
from sidewatch.settings import Settings
from sidewatch.storage.counts.volume import record_seen
from sidewatch.storage.db.datasets import claim_dataset
from sidewatch.storage.db.store import Store
from sidewatch.storage.posts import saving as posts
from sidewatch.storage.posts.rejections import set_aside

_REJECTIONS_KEPT_FOR = timedelta(days=30)
# A firehose brings deletions without end. This outlasts any source's or topic's redelivery.
_LIVE_DELETIONS_KEPT_FOR = timedelta(days=90)


def ingest(
    store: Store, analyser: Analyser, batch: Batch, settings: Settings, now: datetime
) -> None:
    """When this returns the whole batch is committed; if it raises, none of it is.

    So a caller moves its cursor or offset afterwards, and on any doubt sends the batch again.
    The counts follow at the next `roll_up`.
    """
    # The model runs before the lock is taken, so that workers wait for each other only to write.
    with store.read() as connection:
        fresh = posts.worth_storing(connection, batch.candidates, analyser.version)
    analysed = analyser(fresh)

    keep_text = batch.keep_text and settings.evidence_days > 0
    text_expires_at = now + timedelta(days=settings.evidence_days) if keep_text else None
    refused_until = now + _LIVE_DELETIONS_KEPT_FOR if batch.live else None
    with store.write() as connection:
        dataset = claim_dataset(connection, batch.dataset, batch.key_id, live=batch.live)
        posts.erase(connection, dataset, batch.deleted_posts, batch.removed_authors, refused_until)
        posts.save(connection, dataset, analysed, analyser.version, text_expires_at)
        record_seen(connection, dataset, batch)
        set_aside(connection, dataset, batch.rejections, now + _REJECTIONS_KEPT_FOR)
