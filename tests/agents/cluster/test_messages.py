import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from sidewatch.records import Batch, Candidate, Context, Observation, Rejection, Tally
from sidewatch.streams.dumps.limits import MAX_TEXT
from sidewatch.streams.kafka.messages import MessageError, decode, encode

# Written by 0.1.0 and 0.2.0. Such messages may wait in a topic, so never edit the files.
FORMAT_1 = Path(__file__).with_name("message-1.json").read_bytes()
FORMAT_2 = Path(__file__).with_name("message-2.json").read_bytes()
NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)
POST = Candidate(
    key=2**63 - 1,
    author=2,
    wording=3,
    revision=b"\0\1\xff",
    created_at=NOON + timedelta(seconds=0.25),
    text="Sertraline gave me nausea 😵",
    link="https://example.org/1",
)
BATCH = Batch(
    dataset="live",
    key_id="0123456789abcdef",
    live=True,
    keep_text=False,
    candidates=(POST,),
    deleted_posts=(4,),
    removed_authors=(5,),
    seen={474804: (6, 2**63 - 1)},
    observations=(Observation("bluesky", NOON, NOON + timedelta(minutes=1)),),
    rejections=(Rejection("bluesky", 7, "it has no time"),),
    tally=Tally(posts=2, reposts=3, notices=4, rejected=1, relevant=1, other_language=1),
)


def test_a_message_of_the_first_release_is_read_whole():
    assert decode(FORMAT_1) == BATCH


def test_a_message_of_format_2_carries_each_posts_context():
    context = Context("reddit", "en", "Ozempic", 8, "GB", "text", "drug:semaglutide", True)
    batch = replace(BATCH, gate="a1b2c3", candidates=(replace(POST, context=context),))
    (message,) = encode(batch)

    assert json.loads(message)["format"] == 2
    assert decode(message) == decode(FORMAT_2) == batch


def test_a_field_from_a_later_release_is_ignored():
    later = json.loads(FORMAT_1)
    later["batch"]["mood"] = "calm"
    assert decode(json.dumps(later).encode()) == BATCH


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"candidates": tuple(replace(POST, key=n) for n in range(2_500))},
        {"candidates": tuple(replace(POST, key=n, text="\1" * MAX_TEXT) for n in range(5))},
        {"deleted_posts": tuple(range(2**62, 2**62 + 60_000))},
        {"seen": {hour: tuple(range(2**62, 2**62 + 1_024)) for hour in range(100)}},
    ],
    ids=["small", "many posts", "the longest posts", "deletions", "volume"],
)
def test_any_batch_fits_kafkas_cap_and_claims_its_time_last(more):
    batch = replace(BATCH, **more)
    messages = list(encode(batch))
    *earlier, last = pieces = [decode(message) for message in messages]

    assert max(map(len, messages)) < 1_000_000
    assert bool(earlier) == bool(more)
    for field in ("candidates", "deleted_posts", "removed_authors", "rejections"):
        items = [item for piece in pieces for item in getattr(piece, field)]
        assert (len(items), set(items)) == (len(getattr(batch, field)), set(getattr(batch, field)))
    assert {hour: keys for piece in pieces for hour, keys in piece.seen.items()} == batch.seen
    assert (last.observations, last.tally) == (batch.observations, batch.tally)
    assert not any(piece.observations or piece.tally.records for piece in earlier)
    assert all(piece.live and not piece.keep_text for piece in pieces)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (b"", "Not a Sidewatch message"),
        (b'{"format": 3, "batch": "nausea"}', "Format 3 is unknown"),
        (b'{"format": 1}', "Expected `object`"),
        (b'{"format": 1, "batch": ' + b"[" * 100_000, "Not a Sidewatch message"),
        (FORMAT_1.replace(b'"2024-03-01T12:00:00.250000Z"', b'"nausea"'), "created_at"),
        (FORMAT_1.replace("😵".encode(), b"\xff"), "Not a Sidewatch message"),
    ],
    ids=["empty", "newer", "no batch", "nested", "bad time", "not UTF-8"],
)
def test_a_bad_message_is_refused_without_being_quoted(message, cause):
    with pytest.raises(MessageError, match=cause) as refusal:
        decode(message)
    assert "nausea" not in str(refusal.value)
