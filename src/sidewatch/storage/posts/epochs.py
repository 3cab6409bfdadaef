"""Which analyser stored each day's posts, and which vocabulary let them through the gate."""

import zlib
from collections import defaultdict
from datetime import datetime

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, func, select

from sidewatch.storage.db.bulk import insert_missing
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import within
from sidewatch.storage.db.schema import daily_posts, epochs, vocabularies
from sidewatch.text.vocabulary import Vocabulary


class Epoch(Struct, frozen=True, order=True):
    analyser: str
    gate: str
    """The version of the vocabulary that chose the posts, which no rescoring changes.

    It is empty for what 0.1.0 stored or sent.
    """


def epoch_id(connection: Connection, dataset: Dataset, epoch: Epoch) -> int:
    """A new one is recorded."""
    row = {"dataset_id": dataset.id, "analyser": epoch.analyser, "gate": epoch.gate}
    query = select(epochs.c.id).filter_by(**row)
    if (known := connection.scalar(query)) is None:
        insert_missing(connection, epochs, [row])
        known = connection.scalar(query)
    return int(known or 0)


def epochs_by_day(
    connection: Connection,
    dataset: Dataset,
    since: datetime | None = None,
    until: datetime | None = None,
) -> dict[datetime, dict[Epoch, int]]:
    """How many of each day's stored posts belong to each epoch, in time order."""
    which = daily_posts.c.bucket, epochs.c.analyser, epochs.c.gate
    query = (
        select(*which, func.sum(daily_posts.c.posts))
        .join_from(daily_posts, epochs, epochs.c.id == daily_posts.c.epoch_id)
        .where(daily_posts.c.dataset_id == dataset.id, *within(which[0], since, until))
        .group_by(*which)
        .order_by(which[0])
    )
    days: defaultdict[datetime, dict[Epoch, int]] = defaultdict(dict)
    for day, analyser, gate, posts in connection.execute(query):
        days[day][Epoch(analyser, gate)] = posts
    return dict(days)


def record_vocabulary(connection: Connection, vocabulary: Vocabulary) -> None:
    """Keep a checksum of each concept's names, so that two versions can be compared later."""
    if connection.scalar(select(vocabularies.c.version).filter_by(version=vocabulary.version)):
        return
    encode = msgspec.msgpack.encode
    digests = {c.id: zlib.crc32(encode((c.names, c.everyday))) for c in vocabulary.concepts}
    row = {"version": vocabulary.version, "digests": zlib.compress(encode(digests))}
    insert_missing(connection, vocabularies, [row])


def renamed_concepts(connection: Connection, one: str, other: str) -> set[str] | None:
    """Those whose names differ between two vocabularies, or None if either is not on record."""
    query = select(vocabularies.c.digests).where(vocabularies.c.version.in_([one, other]))
    found = [msgspec.msgpack.decode(zlib.decompress(d)) for d in connection.scalars(query)]
    if len(found) < len({one, other}):
        return None
    return {concept for concept, _ in found[0].items() ^ found[-1].items()}
