"""What no worker could store: a message, or some posts. It waits to be sent again or discarded."""

from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec import Struct

from sidewatch.streams.kafka.broker import Broker, Record
from sidewatch.streams.kafka.messages import FILLER

_PARTITION = 0
_LONGEST_CAUSE = 500


class DeadLetter(Struct, frozen=True):
    id: int
    at: datetime
    topic: str
    partition: str
    offset: str
    bytes: int
    cause: str


def set_aside(broker: Broker, record: Record, cause: str) -> None:
    notes = {
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
        "cause": cause[:_LONGEST_CAUSE],
    }
    headers = {name: str(note).encode(errors="replace") for name, note in notes.items()}
    broker.send(broker.topics.dead, record.value, headers)


def waiting(broker: Broker) -> range:
    """The ids of the dead letters."""
    return broker.unread(broker.topics.dead)[_PARTITION]


def read_dead_letters(broker: Broker, ids: range) -> Iterator[tuple[DeadLetter, bytes]]:
    """Each with its message, which holds the masked text of posts."""
    for record in broker.read(broker.topics.dead, _PARTITION, ids):
        if record.value == FILLER:
            continue
        topic, partition, offset, cause = (
            (record.headers.get(name) or b"").decode(errors="replace")
            for name in ("topic", "partition", "offset", "cause")
        )
        at = datetime.fromtimestamp(int(record.timestamp), UTC)
        size = len(record.value)
        yield DeadLetter(record.offset, at, topic, partition, offset, size, cause), record.value


def redrive(broker: Broker) -> int:
    """Send them all to the workers again. Those that fail again come back under new ids."""
    ids, topics = waiting(broker), broker.topics
    for letter, message in read_dead_letters(broker, ids):
        broker.send(topics.live if letter.topic == topics.live else topics.replay, message)
    return discard(broker, ids)


def discard(broker: Broker, ids: range) -> int:
    """Delete these, which must be the oldest."""
    if ids:
        broker.delete_before(broker.topics.dead, {_PARTITION: ids.stop})
    return len(ids)


def tidy(broker: Broker) -> None:
    """Close the last segment with a filler, so that Kafka frees what has been discarded."""
    ids = waiting(broker)
    # Only if no letter came in before the filler may the filler be deleted.
    if ids.stop and not ids and broker.send(broker.topics.dead, FILLER) == ids.stop:
        discard(broker, range(ids.stop, ids.stop + 1))
