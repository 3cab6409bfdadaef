"""Join a stream that only shows the present to an archive that holds what it missed."""

import logging
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from sidewatch.records import Event
from sidewatch.streams.live.source import CLOCK_SLACK, Feed

log = logging.getLogger(__name__)

# By this long after it was written, a post has been streamed and can be found in the archive.
_SETTLING = timedelta(seconds=30)
_OVERLAP = timedelta(seconds=1)
_CLOSE_ENOUGH = timedelta(minutes=2)
_SHORTEST_WAIT, _LONGEST_WAIT = timedelta(seconds=0.5), timedelta(minutes=1)


class OutOfReachError(Exception):
    """The archive will not give the posts of that time, so they stay a gap."""


class Backfill:
    """One attempt: `connected`, then `take` or `heartbeat` for each message of the stream.

    `fetch(start, end)` puts the archive's posts of that time into the feed, and returns how far it
    got. If it stops short, it is called again once the stream has been read. The archive is read
    forwards, so that one cursor is enough and an interruption loses little.
    """

    def __init__(
        self,
        feed: Feed,
        fetch: Callable[[datetime, datetime], datetime],
        earliest: datetime,
    ) -> None:
        self._feed = feed
        self._fetch = fetch
        self._earliest = earliest
        self._live_since = self._heard = self._idle_since = feed.now()

    def catch_up(self, step: timedelta) -> None:
        """Read the archive before connecting, where a `fetch` cannot stop short."""
        while self._feed.reached and self._feed.now() - self._resume_at() > _CLOSE_ENOUGH:
            self._fill(min(self._resume_at() + step, self._feed.now() - _SETTLING))

    def connected(self) -> None:
        log.info("Source connected", extra={"source": self._feed.name})
        self._live_since = self._heard = self._idle_since = self._feed.now()
        if not self._feed.reached:
            self._feed.observed(self._live_since, self._live_since)
        self._advance(self._heard)

    def take(self, events: Iterable[Event], stamp: datetime | None) -> None:
        """`stamp` is when the platform got the record, if it says."""
        now = self._feed.now()
        self._feed.put(events, stamp or now)
        self._advance(min(stamp, now) if stamp and stamp <= now + CLOCK_SLACK else self._heard)

    def heartbeat(self) -> None:
        """It carries no time. Only one that was waited for is new: others sat in a buffer."""
        now = self._feed.now()
        is_new = _SHORTEST_WAIT <= now - self._idle_since <= _LONGEST_WAIT
        self._advance(now if is_new else self._heard)

    def _advance(self, heard: datetime) -> None:
        self._heard = max(self._heard, heard)
        settled = self._heard - _SETTLING
        missed = self._live_since - self._resume_at()
        if missed > _CLOSE_ENOUGH or (missed > timedelta() and settled > self._live_since):
            # A little into the stream's time, since the cursor ignores the smallest steps.
            self._fill(min(settled, self._live_since + _OVERLAP))
        if self._resume_at() >= self._live_since and settled > self._live_since:
            self._feed.observed(self._live_since, settled)
        self._idle_since = self._feed.now()

    def _resume_at(self) -> datetime:
        return max(self._feed.reached or self._live_since, self._earliest)

    def _fill(self, end: datetime) -> None:
        start = self._resume_at()
        try:
            fetched = self._fetch(start, end)
        except OutOfReachError as error:
            details = {"source": self._feed.name, "cause": str(error)}
            log.warning("Missed posts cannot be fetched", extra=details)
            self._earliest = max(end, self._live_since)
        else:
            if fetched > start:
                self._feed.observed(start, fetched)
