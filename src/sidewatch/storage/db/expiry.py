"""Forget text, and whatever else has a time to expire, and leave no trace of it."""

from contextlib import suppress
from datetime import datetime, timedelta

from sqlalchemy import Table, exists, select, tuple_

from sidewatch.settings import Settings
from sidewatch.storage.cases.tables import confirmed_texts
from sidewatch.storage.db import timescale
from sidewatch.storage.db.bulk import delete_among, insert_rows
from sidewatch.storage.db.datasets import all_datasets, lock_dataset, update_dataset
from sidewatch.storage.db.erasure import note_erasure
from sidewatch.storage.db.rewriting import rewrite_texts
from sidewatch.storage.db.schema import evidence, rejections, tombstones
from sidewatch.storage.db.store import Store, StoreError

_TEXTS = evidence, confirmed_texts
_EXPIRING = *_TEXTS, rejections, tombstones
_ROWS_PER_TRANSACTION = 5_000


def expire(store: Store, settings: Settings, now: datetime) -> None:
    """Call it every minute or so, from any process. With nothing due it only reads."""
    if store.read_only:
        return
    # A process that was told nothing must not cut short what a dataset was given longer for.
    if settings.evidence_days != Settings().evidence_days:
        with store.read() as connection:
            datasets = all_datasets(connection)
        for dataset in datasets:
            if dataset.evidence_days is None or dataset.evidence_days > settings.evidence_days:
                keep_text_for(store, dataset.name, settings.evidence_days, now)
    with store.read() as connection:
        whole_chunks = timescale.expired_chunks(connection, now)
    if whole_chunks:
        with suppress(StoreError), store.write() as connection:
            timescale.drop_expired_chunks(connection, now)
    for table in _EXPIRING:
        _delete_expired(store, table, now)
    if store.path:
        rewrite_texts(store, now)
        store.scrub()


def keep_text_for(store: Store, name: str, days: int, now: datetime) -> None:
    """Make that the dataset's limit. Stored text may then expire sooner, but never later."""
    limit, after = timedelta(days), -1
    while True:
        with store.write() as connection:
            dataset = lock_dataset(connection, name)
            rows = []
            if dataset.evidence_days is None or dataset.evidence_days > days:
                page = select(evidence).filter_by(dataset_id=dataset.id)
                page = page.where(evidence.c.post_key > after).order_by(evidence.c.post_key)
                rows = list(connection.execute(page.limit(_ROWS_PER_TRANSACTION)).mappings())
            # TimescaleDB cannot update a row into another chunk.
            sooner = [
                {**row, "expires_at": row["stored_at"] + limit}
                for row in rows
                if row["stored_at"] + limit < row["expires_at"]
            ]
            if sooner:
                delete_among(connection, evidence.c.post_key, [row["post_key"] for row in sooner])
                kept = [row for row in sooner if days and row["expires_at"] > now]
                insert_rows(connection, evidence, kept)
                note_erasure(connection)
            if len(rows) < _ROWS_PER_TRANSACTION:
                return update_dataset(connection, dataset, evidence_days=days)
            after = rows[-1]["post_key"]
        store.give_way()


def _delete_expired(store: Store, table: Table, now: datetime) -> None:
    expired = table.c.expires_at <= now
    with store.read() as connection:
        more = connection.scalar(select(exists().where(expired)))
    # It takes no dataset's lock, so it passes over any row that a writer has.
    some = select(*table.primary_key).where(expired).limit(_ROWS_PER_TRANSACTION)
    some = some.with_for_update(skip_locked=True).correlate(None)
    while more:
        with store.write() as connection:
            delete = table.delete().where(expired, tuple_(*table.primary_key).in_(some))
            more = connection.execute(delete).rowcount == _ROWS_PER_TRANSACTION
            if table in _TEXTS:
                note_erasure(connection)
        store.give_way()
