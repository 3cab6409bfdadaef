"""The body of a Kafka message: `{"format": 2, "batch": {...}}`, as JSON.

Messages outlive the release that wrote them. Format 1 lacks each post's context and the gate's
version, and is read with their defaults. Format 2 has a number of its own so that an older worker
sets it aside, and does not store its posts without their context.
"""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from sidewatch.errors import SidewatchError
from sidewatch.records import Batch, Tally

FORMAT = 2
FILLER = b'{"format":2,"batch":null}'
"""It holds nothing. The leader sends it to make Kafka begin a new segment."""
MAX_BYTES = 900_000
"""Kafka's usual cap is 1 MB. The longest post that a reader accepts takes at most 600 kB."""
# About a second of a processor's time, so that workers share even a small dump.
_MOST_CANDIDATES = 500
_READABLE_FORMATS = (1, FORMAT)
_DIVISIBLE = ("candidates", "deleted_posts", "removed_authors", "rejections")


class MessageError(SidewatchError):
    """The bytes are not a batch that this release can read. The cause quotes none of them."""


class _Envelope(Struct, frozen=True):
    format: int
    batch: Raw = Raw(b"null")


def encode(batch: Batch) -> Iterator[bytes]:
    """One message or more, to be sent in order: only the last says what time was observed."""
    if len(batch.candidates) <= _MOST_CANDIDATES:
        message = msgspec.json.encode({"format": FORMAT, "batch": batch})
        if len(message) <= MAX_BYTES:
            yield message
            return
    if not (parts := halves(batch)):
        raise SidewatchError(f"A record needs more than a message's {MAX_BYTES:,} bytes.")
    for half in parts:
        yield from encode(half)


def decode(message: bytes) -> Batch:
    try:
        envelope = msgspec.json.decode(message, type=_Envelope)
        if envelope.format not in _READABLE_FORMATS:
            raise MessageError(f"Format {envelope.format} is unknown. Upgrade the workers.")
        return msgspec.json.decode(envelope.batch, type=Batch)
    except (ValueError, RecursionError) as error:
        raise MessageError(f"Not a Sidewatch message: {error}") from None


def halves(batch: Batch) -> tuple[Batch, Batch] | None:
    """None for a single item. The second half has the observations and the tally."""
    items = [(field, item) for field in _DIVISIBLE for item in getattr(batch, field)]
    items += [("seen", hour) for hour in batch.seen.items()]
    if len(items) < 2:
        return None
    first, second = (
        replace(
            batch,
            seen=dict(item for field, item in half if field == "seen"),
            **{name: tuple(item for field, item in half if field == name) for name in _DIVISIBLE},
        )
        for half in (items[::2], items[1::2])
    )
    return replace(first, observations=(), tally=Tally()), second


def emptied(batch: Batch) -> Batch:
    """For the same dataset, and with nothing in it."""
    return replace(batch, seen={}, observations=(), tally=Tally(), **dict.fromkeys(_DIVISIBLE, ()))


def joined(pieces: Sequence[Batch]) -> Batch:
    """Some pieces of one batch, put together again."""
    items = {
        field: tuple(item for piece in pieces for item in getattr(piece, field))
        for field in (*_DIVISIBLE, "observations")
    }
    seen = {hour: keys for piece in pieces for hour, keys in piece.seen.items()}
    return replace(emptied(pieces[0]), seen=seen, **items)
