"""Bluesky, from a Jetstream server. It needs no key, and replays from a time."""

import logging
from datetime import datetime, timedelta
from urllib.parse import urlencode

import msgspec
from msgspec.structs import replace
from websockets.exceptions import InvalidStatus, InvalidURI, WebSocketException
from websockets.http11 import Response
from websockets.sync.client import connect
from websockets.uri import parse_uri

from sidewatch.errors import SidewatchError
from sidewatch.records import AccountRemoval, Deletion, Event, Post
from sidewatch.settings import Settings
from sidewatch.streams.live.outages import OutageError, refusal
from sidewatch.streams.live.source import ANY_TOPIC, CLOCK_SLACK, Feed, microseconds
from sidewatch.streams.platforms.bluesky import POSTS, JetstreamEvent
from sidewatch.streams.platforms.times import epoch_time, exact_time

log = logging.getLogger(__name__)

# Each server stamps events with its own clock, so a little overlap lets one replace another.
_REWIND = timedelta(seconds=5)
# The network never rests for this long. A server moves a cursor that is too old without saying so.
_LONGEST_LULL = timedelta(seconds=30)
_LOOKBACK = timedelta(hours=36)
# More than a clock that is set for the wrong time zone can explain.
_FAR_AHEAD = timedelta(days=1)
_LARGEST_MESSAGE = 16 << 20
_ADVICE = "Check SIDEWATCH_BLUESKY_URL, which should be like wss://HOST/subscribe."

_decode = msgspec.json.Decoder(JetstreamEvent).decode


class Bluesky:
    name = "bluesky"
    keep_text = True
    default_dataset = "live"

    def __init__(self, settings: Settings) -> None:
        try:
            parse_uri(settings.bluesky_url)
        except (InvalidURI, ValueError):
            raise SidewatchError(f"Bluesky's address is not a WebSocket URL. {_ADVICE}") from None
        self.scope = {ANY_TOPIC: {POSTS}}
        self._url = settings.bluesky_url
        self._stall_seconds = settings.stall_seconds

    def read(self, feed: Feed) -> None:
        # A first run asks for all that the server still has, which gives it a baseline.
        cursor = microseconds(feed.reached - _REWIND if feed.reached else feed.now() - _LOOKBACK)
        query = {"wantedCollections": POSTS, "cursor": cursor}
        reader = _Reader(feed, known_until=cursor if feed.reached else 0)
        url = f"{self._url}{'&' if '?' in self._url else '?'}{urlencode(query)}"
        try:
            # No pings: while the sink is behind, their answers would wait unread and time out.
            with connect(
                url, ping_interval=None, close_timeout=0.2, max_size=_LARGEST_MESSAGE, max_queue=64
            ) as socket:
                log.info("Source connected", extra={"source": self.name})
                feed.set_clock(_lower_case(socket.response))
                while True:
                    reader.take(socket.recv(self._stall_seconds, decode=False))
        except InvalidStatus as error:
            status, headers = error.response.status_code, _lower_case(error.response)
            raise refusal("Bluesky", status, headers, feed.now(), _ADVICE) from None
        except TimeoutError:
            raise OutageError("the server has gone silent") from None
        except (OSError, EOFError, WebSocketException) as error:
            raise OutageError(f"the connection failed: {error}") from None


class _Reader:
    """One connection's messages. Each is judged by the time that the server stamped on it."""

    def __init__(self, feed: Feed, known_until: int) -> None:
        self._feed = feed
        self._known_until = known_until
        self._last_stamp: datetime | None = None

    def take(self, message: bytes) -> None:
        feed = self._feed
        try:
            record = _decode(message)
            stamp = epoch_time(record.time_us)
        except (ValueError, RecursionError) as error:
            feed.set_aside(error, feed.now())
            return
        ahead = stamp - feed.now()
        try:
            events = _events(record)
            if isinstance(events[0], Deletion | AccountRemoval):
                feed.put(events, stamp)
            elif ahead > _FAR_AHEAD:
                feed.set_aside("it was sent in the future", stamp)
            elif record.time_us >= self._known_until:  # A server may start an hour too early.
                feed.put(events, stamp)
        except ValueError as error:
            feed.set_aside(error, stamp)
        # As a cursor, one wrong stamp would skip all before it, so a doubtful one needs a second.
        earlier, self._last_stamp = self._last_stamp, stamp
        if ahead <= CLOCK_SLACK:
            self._observed(stamp)
        elif earlier and ahead <= _FAR_AHEAD:
            self._observed(min(earlier, stamp))

    def _observed(self, until: datetime) -> None:
        start = self._feed.reached or until
        self._feed.observed(start if until - start <= _LONGEST_LULL else until, until)


def _events(record: JetstreamEvent) -> list[Event]:
    """Posts have the time that they claim, so that an impossible one is set aside."""
    events = record.events()
    if isinstance(events[0], Post) and record.commit and isinstance(record.commit.record, dict):
        claimed = exact_time(record.commit.record.get("createdAt") or "")
        return [replace(events[0], created_at=claimed)]
    return events


def _lower_case(response: Response | None) -> dict[str, str]:
    return {name.lower(): value for name, value in response.headers.raw_items()} if response else {}
