"""One Mastodon server's public timeline, with the posts that it gets from other servers."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Annotated
from urllib.parse import urlsplit

import msgspec
import requests
from msgspec import Meta, Raw, Struct

from sidewatch.errors import SidewatchError
from sidewatch.settings import Settings
from sidewatch.streams.live import http
from sidewatch.streams.live.backfill import Backfill, OutOfReachError
from sidewatch.streams.live.outages import RATE_LIMIT, OutageError, RefusedError
from sidewatch.streams.live.source import ANY_TOPIC, Feed
from sidewatch.streams.platforms.mastodon import Status, StreamMessage

log = logging.getLogger(__name__)

_REACH = timedelta(days=1)
# A user may ask for 300 pages in 15 minutes, and a busy server fills them faster than that. The
# dataset is not judged until the catching up ends, so it gets only this long.
_CATCHING_UP = timedelta(minutes=4)
# The timeline and the stream take turns of this length.
_TURN = timedelta(seconds=5)
_TIMELINE = "/api/v1/timelines/public"
_PAGE = 40
# An id is the millisecond at which the server got the status, followed by these.
_SEQUENCE_BITS = 16
_ADVICE = (
    "SIDEWATCH_MASTODON_URL must be a Mastodon server, and SIDEWATCH_MASTODON_TOKEN "
    "a user's access token for it, with the read:statuses scope."
)


class _Numbered(Struct):
    id: Annotated[str, Meta(pattern=r"^[0-9]{1,19}$")]


class _Urls(Struct):
    streaming: str | None = None


class _Access(Struct):
    live_feeds: dict[str, str] = {}


class _Configuration(Struct):
    urls: _Urls = msgspec.field(default_factory=_Urls)
    timelines_access: _Access = msgspec.field(default_factory=_Access)


class _Instance(Struct):
    configuration: _Configuration


class Mastodon:
    name = "mastodon"
    keep_text = True
    default_dataset = "live"

    def __init__(self, settings: Settings) -> None:
        self.url = http.checked_url(settings.mastodon_url, "SIDEWATCH_MASTODON_URL")
        self.token = http.checked_token(
            settings.mastodon_token, "SIDEWATCH_MASTODON_TOKEN", "a token with read:statuses"
        )
        self.stall_seconds = settings.stall_seconds
        self.scope = {ANY_TOPIC: {str(urlsplit(self.url).hostname)}}

    def read(self, feed: Feed) -> None:
        with requests.Session() as session, http.network_outages():
            http.prepare(session, self.token, "Mastodon", _ADVICE, feed)
            _Connection(self, session, feed).read()


class _Connection:
    def __init__(self, server: Mastodon, session: requests.Session, feed: Feed) -> None:
        self._url = server.url
        self._get = partial(session.get, timeout=server.stall_seconds)
        self._feed = feed

    def read(self) -> None:
        streaming_url = self._streaming_url()
        # This also checks the token, which the timeline does not.
        with self._get(f"{streaming_url}/api/v1/streaming/public", stream=True) as response:
            timeline = _Timeline(partial(self._get, self._url + _TIMELINE), self._feed)
            backfill = Backfill(self._feed, timeline.fetch, self._feed.now() - _REACH)
            backfill.connected()
            event = ""
            for line in response.iter_lines(http.CHUNK):
                field, _, value = line.partition(b":")
                if field == b"event":
                    event = value.strip().decode(errors="replace")
                elif field == b"data":
                    self._take(event, value.strip(), backfill)
                elif line.startswith(b":"):
                    backfill.heartbeat()

    def _streaming_url(self) -> str:
        configuration = self._ask("/api/v2/instance", _Instance).configuration
        feeds = configuration.timelines_access.live_feeds
        if set(feeds.values()) == {"disabled"} and not self._ask(_TIMELINE, list[Raw], limit=1):
            raise SidewatchError(f"{self._url} has turned its public timeline off. Use another.")
        if missing := [origin for origin in ("local", "remote") if feeds.get(origin) == "disabled"]:
            offered = "its own users'" if "remote" in missing else "other servers'"
            log.warning(f"The server offers only {offered} posts", extra={"source": "mastodon"})
        url = (configuration.urls.streaming or self._url).rstrip("/")
        if url.startswith("ws"):
            url = "http" + url.removeprefix("ws")
        if self._url.startswith("https:") and not url.startswith("https:"):
            raise SidewatchError(f"{self._url} streams without TLS, which would expose the token.")
        return url

    def _take(self, event: str, payload: bytes, backfill: Backfill) -> None:
        try:
            events = StreamMessage(event, payload.decode()).events()
            stamp = _stamp(_id_of(payload)) if event.endswith("update") else None
        except (ValueError, RecursionError) as error:
            self._feed.set_aside(error, self._feed.now())
        else:
            backfill.take(events, stamp)

    def _ask(self, path: str, kind: type[http.Answer], **query: int) -> http.Answer:
        return http.patiently(self._feed, partial(self._get, self._url + path, params=query), kind)


class _Timeline:
    """What one connection fetches of the posts that came before it, between reads of the stream."""

    def __init__(self, get: Callable[..., requests.Response], feed: Feed) -> None:
        self._get = get
        self._feed = feed
        self._last_id = 0
        self._next_turn = feed.now()
        self._deadline = feed.now() + _CATCHING_UP

    def fetch(self, start: datetime, end: datetime) -> datetime:
        began = self._feed.now()
        if max(began, self._next_turn) > self._deadline:
            raise OutOfReachError("the server's rate limit leaves no time to fetch them all")
        if began < self._next_turn:
            return start
        self._last_id = max(self._last_id, _first_id(start) - 1)
        pause = _TURN
        try:
            while self._feed.now() - began < _TURN:
                if not self._fetch_page(_first_id(end)):
                    return end
        except OutageError as outage:
            if outage.back_off != RATE_LIMIT:
                raise
            pause = timedelta(seconds=outage.delay())
        self._next_turn = self._feed.now() + pause
        return _stamp(self._last_id)

    def _fetch_page(self, before: int) -> bool:
        query = {"min_id": self._last_id, "max_id": before, "limit": _PAGE}
        if not (page := http.answer_to(partial(self._get, params=query), list[Raw])):
            return False
        try:
            ids = list(map(_id_of, page))
        except ValueError:
            ids = []
        if max(ids, default=0) <= self._last_id:
            raise RefusedError("The server does not number its posts as Mastodon does.")
        for status, status_id in zip(page, ids, strict=True):
            try:
                events = msgspec.json.decode(status, type=Status).events()
            except (ValueError, RecursionError) as error:
                self._feed.set_aside(error, _stamp(status_id))
            else:
                self._feed.put(events, _stamp(status_id))
        self._last_id = max(ids)
        return True


def _first_id(time: datetime) -> int:
    return int(time.timestamp() * 1000) << _SEQUENCE_BITS


def _id_of(status: bytes | Raw) -> int:
    return int(msgspec.json.decode(status, type=_Numbered).id)


def _stamp(status_id: int) -> datetime:
    return datetime.fromtimestamp((status_id >> _SEQUENCE_BITS) / 1000, UTC)
