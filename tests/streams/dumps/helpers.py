import json
from datetime import UTC, datetime

from sidewatch.records import Rejection
from sidewatch.streams.dumps import ReadOptions, read_events

TIME = datetime(2021, 3, 4, 15, 30, tzinfo=UTC)
ISO = "2021-03-04T15:30:00Z"
TWITTER_TIME = "Thu Mar 04 15:30:00 +0000 2021"


def read(path, **options):
    return list(read_events(path, ReadOptions(**options)))


def texts(path, **options):
    return [getattr(event, "text", event) for event in read(path, **options)]


def causes(events):
    return [event.cause for event in events if isinstance(event, Rejection)]


def record(number=1, text="hello there", **more):
    return {"id": f"p{number}", "text": text, "created_at": ISO, **more}


def lines(count, first=0):
    return "".join(f"{json.dumps(record(first + n))}\n" for n in range(count)).encode()
