"""Which analyser stored a post, and which vocabulary let it through the gate."""

import zlib

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, select

from sidewatch.storage.db.bulk import insert_missing
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.schema import epochs, vocabularies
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
