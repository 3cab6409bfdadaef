"""Take batches through the model and into the store. Every runner calls this."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from sidewatch.pipeline.intake.analyser import Analyser
from sidewatch.pipeline.intake.mentions import mentions_in
from sidewatch.pipeline.intake.regroup import adopt_groupings, groupings_of, regroup
from sidewatch.pipeline.intake.rescore import (
    analyse_in_context,
    rescore_waiting_replies,
    version_of,
)
from sidewatch.records import AnalysedPost, Batch, Candidate
from sidewatch.settings import Settings
from sidewatch.storage.cases import saving as cases
from sidewatch.storage.counts.volume import record_seen, refuse_dump_after_going_live
from sidewatch.storage.db.datasets import claim_dataset
from sidewatch.storage.db.expiry import keep_text_for
from sidewatch.storage.db.store import Store
from sidewatch.storage.posts import saving as posts
from sidewatch.storage.posts.epochs import Epoch, record_vocabulary
from sidewatch.storage.posts.namesakes import with_namesakes, with_own_keys
from sidewatch.storage.posts.rejections import set_aside
from sidewatch.storage.posts.threads import with_threads

_REJECTIONS_KEPT_FOR = timedelta(days=30)
# A firehose brings deletions without end. This outlasts any source's or topic's redelivery.
_LIVE_DELETIONS_KEPT_FOR = timedelta(days=90)


class AnalysedBatch(Struct, frozen=True):
    batch: Batch
    posts: Sequence[AnalysedPost]
    """Of the batch's candidates, those that the store did not have."""


def ingest(
    store: Store, analyser: Analyser, batch: Batch, settings: Settings, now: datetime
) -> None:
    commit(store, analyser, analyse(store, analyser, [batch])[0], settings, now)


def analyse(store: Store, analyser: Analyser, batches: Sequence[Batch]) -> list[AnalysedBatch]:
    """Run the model once over all their new posts. It only reads, and so holds up no writer."""
    with store.read() as connection:
        fresh = [_fresh(connection, batch, version_of(analyser)) for batch in batches]
    analysed = iter(analyse_in_context(analyser, [post for its in fresh for post in its]))
    return [
        AnalysedBatch(batch, list(islice(analysed, len(its))))
        for batch, its in zip(batches, fresh, strict=True)
    ]


def commit(
    store: Store, analyser: Analyser, analysed: AnalysedBatch, settings: Settings, now: datetime
) -> None:
    """The batch is stored whole or not at all, and when this returns it is stored.

    So a caller moves its cursor or offset afterwards, and on any doubt sends the batch again.
    The counts follow at the next `roll_up`. The model runs only if the batch opens a thread whose
    replies came first.
    """
    batch, groupings = analysed.batch, groupings_of(settings)
    keep_text = batch.keep_text and settings.evidence_days > 0
    keeping = posts.Keeping(now, now + timedelta(settings.evidence_days)) if keep_text else None
    refused_until = now + _LIVE_DELETIONS_KEPT_FOR if batch.live else None
    with store.write() as connection:
        dataset = claim_dataset(connection, batch.dataset, batch.key_id, live=batch.live)
        refuse_dump_after_going_live(connection, dataset, batch)
        dataset = adopt_groupings(connection, dataset, settings)
        record_vocabulary(connection, groupings.vocabulary)
        deleted = (
            batch.deleted_posts if batch.live else with_namesakes(connection, batch.deleted_posts)
        )
        erased = posts.erase(connection, dataset, deleted, batch.removed_authors, refused_until)
        cases.erase_cases(connection, erased, now)

        # Asked again under the lock: another writer may have got here while the model ran.
        emptied = [candidate for candidate in batch.candidates if not candidate.text]
        offered = with_own_keys(connection, [post.candidate for post in analysed.posts])
        wanted = set(posts.worth_storing(connection, [*emptied, *offered], version_of(analyser)))
        standing = [
            replace(post, candidate=candidate)
            for post, candidate in zip(analysed.posts, offered, strict=True)
            if candidate in wanted
        ]
        withdrawn = wanted.intersection(emptied)
        posts.withdraw(connection, dataset, withdrawn, refused_until)
        cases.withdraw_cases(connection, [edit.key for edit in withdrawn], now)
        standing = cases.save_cases(
            connection, dataset, standing, mentions_in, now, live=batch.live
        )
        epoch = Epoch(version_of(analyser), batch.gate)
        posts.save(connection, dataset, standing, epoch, groupings, keeping)

        record_seen(connection, dataset, batch)
        set_aside(connection, dataset, batch.rejections, now + _REJECTIONS_KEPT_FOR)
    if dataset.evidence_days != settings.evidence_days:
        keep_text_for(store, dataset.name, settings.evidence_days, now)
    rescore_waiting_replies(store, analyser, dataset, groupings, live=batch.live)
    if dataset.regrouped_to is not None:
        # A live stream cannot wait for all of it, so each of its batches does a part.
        regroup(store, dataset.name, settings, whole=not batch.live)


def _fresh(connection: Connection, batch: Batch, analyser: str) -> list[Candidate]:
    placed = with_own_keys(connection, batch.candidates, set(batch.deleted_posts))
    candidates = with_threads(connection, placed)
    return [c for c in posts.worth_storing(connection, candidates, analyser) if c.text]
