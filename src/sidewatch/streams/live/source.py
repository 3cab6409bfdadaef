"""What a live source does, and the feed that it does it through.

A source's cursor is a time: the end of its last Observation. It puts an Observation only after
the events that it covers, so whoever has made the Observation safe has made those safe too.
"""

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from threading import Event as Flag
from typing import Protocol, TypeVar

from sidewatch.records import Event, Observation, Post, Rejection
from sidewatch.streams.dumps.limits import within_limit

log = logging.getLogger(__name__)

Note = TypeVar("Note")

ANY_TOPIC = "*"
CLOCK_SLACK = timedelta(minutes=10)
# Imported archives arrive as new posts, dated years back.
_OLDEST_POST = timedelta(days=7)
_OLDEST_EDIT = timedelta(days=365)
# A response's date is in whole seconds, and takes a moment to arrive.
_CLOCK_TOLERANCE = timedelta(seconds=5)
_SMALLEST_STEP = timedelta(seconds=1)


class Source(Protocol):
    name: str
    keep_text: bool
    default_dataset: str
    scope: dict[str, set[str]]
    """The terms that it asks for, by concept id, or under `ANY_TOPIC` where it gets all posts.

    Counts from before and after a change of scope are not compared.
    """

    def read(self, feed: "Feed") -> None:
        """Connect once, and put everything from `feed.reached` on into the feed. Repeats are fine.

        Returning, or raising an `OutageError`, leads to another call after a back-off. Any other
        exception ends the program. `Stopped` is the feed's: let it pass.
        """


class Notes(Protocol):
    """A few small values that outlive the process."""

    def load(self, name: str, kind: type[Note]) -> Note | None: ...

    def save(self, name: str, value: object) -> None: ...


class Stopped(BaseException):
    """The program is ending. Like KeyboardInterrupt, it passes through `except Exception`."""


class Clock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def wait(self, seconds: float, stop: Flag) -> None:
        stop.wait(seconds)


class Feed:
    """One source's way out. It lasts across connections, and belongs to that source's thread."""

    def __init__(
        self,
        name: str,
        reached: datetime | None,
        send: Callable[[Event], None],
        notes: Notes,
        clock: Clock,
        stop: Flag,
    ) -> None:
        self.name = name
        self.reached = reached
        """Everything before this time has been put, or is a gap. None on the first run."""
        self.notes = notes
        self._send = send
        self._clock = clock
        self._stop = stop
        self._clock_error = timedelta()

    def now(self) -> datetime:
        """The time by the platform's clock, which dates its posts and bounds its searches."""
        return self._clock.now() + self._clock_error

    def set_clock(self, headers: Mapping[str, str]) -> None:
        """Learn the platform's time from a response. One from a cache has an age, and is stale."""
        with suppress(KeyError, ValueError, TypeError):
            error = parsedate_to_datetime(headers["date"]) - self._clock.now()
            if "age" not in headers and abs(error - self._clock_error) > _CLOCK_TOLERANCE:
                self._clock_error = error if abs(error) > _CLOCK_TOLERANCE else timedelta()
                if abs(error) > CLOCK_SLACK:
                    details = {"source": self.name, "seconds_slow": round(error.total_seconds())}
                    log.warning("This machine's clock differs from the source's", extra=details)

    def put(self, events: Iterable[Event], stamp: datetime) -> None:
        """Pass on a record that the platform received at `stamp`. Blocks if the sink is behind."""
        for event in events:
            if isinstance(event, Post) and (cause := self._impossible(event, stamp)):
                self.set_aside(cause, stamp)
            else:
                self._send(within_limit(event, self.name, microseconds(stamp)))

    def set_aside(self, cause: object, stamp: datetime) -> None:
        """A stream has no line numbers, so the record's time stands in for one."""
        self._send(Rejection(self.name, microseconds(stamp), str(cause)))

    def observed(self, start: datetime, end: datetime) -> None:
        """All posts from `start` until `end` have been put. Time skipped before it is a gap."""
        if self.reached and start <= self.reached:
            if end - self.reached < _SMALLEST_STEP:
                return
            start = self.reached
        elif self.reached:
            since, until = (time.isoformat(timespec="seconds") for time in (self.reached, start))
            gap = {"source": self.name, "since": since, "until": until}
            log.warning("Gap in coverage", extra=gap)
        self._send(Observation(self.name, start, end))
        self.reached = end

    def wait(self, seconds: float) -> None:
        self._clock.wait(seconds, self._stop)
        if self._stop.is_set():
            raise Stopped

    def _impossible(self, post: Post, stamp: datetime) -> str | None:
        if post.created_at > stamp + CLOCK_SLACK:
            return "its time is in the future"
        # An edit from the future would outrank every later one. Its stamp may be the first's.
        if post.edited_at and post.edited_at > max(stamp, self.now()) + CLOCK_SLACK:
            return "its time is in the future"
        if post.created_at < stamp - (_OLDEST_EDIT if post.edited_at else _OLDEST_POST):
            return "it is dated long before it was sent"
        return None


def microseconds(time: datetime) -> int:
    return round(time.timestamp() * 1e6)
