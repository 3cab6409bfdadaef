"""X, through tweepy: the filtered stream, and recent search for what the stream missed."""

import sys
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NoReturn

import msgspec
import requests
import tweepy
from msgspec import Raw, Struct
from requests.adapters import HTTPAdapter

from sidewatch.records import Event, Notice
from sidewatch.settings import Settings
from sidewatch.streams.live import http
from sidewatch.streams.live.backfill import Backfill
from sidewatch.streams.live.outages import SERVER, OutageError
from sidewatch.streams.live.source import Feed
from sidewatch.streams.live.x_budget import SMALLEST_PAGE, Budget
from sidewatch.streams.live.x_queries import queries_for, watched_terms
from sidewatch.streams.live.x_rules import Problem, Rule, sync_rules
from sidewatch.streams.platforms.twitter import time_of
from sidewatch.streams.platforms.twitter_v2 import Tweet

_TWEEPY_HOST = "https://api.twitter.com"
_FIELDS = (
    "author_id,conversation_id,created_at,edit_history_tweet_ids,lang,note_tweet,referenced_tweets"
)
# Search reaches back seven days from each request, and the first step may sit out rate limits.
_REACH = timedelta(days=7) - timedelta(hours=3)
_STEP = timedelta(hours=6)
_LARGEST_PAGE = 100
_ADVICE = (
    "SIDEWATCH_X_TOKEN must be the bearer token of an app that may use "
    "the filtered stream and recent search."
)


class _Message(Struct):
    data: Raw = Raw()
    matching_rules: list[Rule] = []
    errors: list[Problem] = []


class _Meta(Struct):
    next_token: str | None = None


class _Results(Struct):
    meta: _Meta
    data: list[Raw] = []


class X:
    name = "x"
    keep_text = False  # X's terms allow only aggregate analysis of health.
    # Among unfiltered posts, the return of a watch list after an outage would look like a surge.
    default_dataset = "x"

    def __init__(self, settings: Settings) -> None:
        self._token = http.checked_token(
            settings.x_token, "SIDEWATCH_X_TOKEN", "your app's bearer token"
        )
        self._url = http.checked_url(settings.x_url, "SIDEWATCH_X_URL")
        self._stall_seconds = settings.stall_seconds
        self.scope = watched_terms(settings)
        self._queries = queries_for(self.scope.values())
        self._budget = Budget(settings.x_monthly_posts)

    def read(self, feed: Feed) -> None:
        with requests.Session() as session, http.network_outages():
            session.mount(_TWEEPY_HOST, _Adapter(self._url, self._stall_seconds))
            http.prepare(session, self._token, "X", _ADVICE, feed)
            _Connection(session, self._queries, self._budget, feed).read()


class _Adapter(HTTPAdapter):
    """tweepy fixes its host, waits for ever for an answer, and only 21 s for a 20 s heartbeat."""

    def __init__(self, url: str, timeout: float) -> None:
        super().__init__()
        self._url = url
        self._timeout = timeout

    def send(self, request: requests.PreparedRequest, *args: Any, **kwargs: Any) -> Any:
        request.url = self._url + str(request.url).removeprefix(_TWEEPY_HOST)
        kwargs["timeout"] = self._timeout
        return super().send(request, *args, **kwargs)


class _Connection(tweepy.StreamingClient):  # type: ignore[misc]
    """Every way in which the stream can end raises, so that tweepy never retries by itself."""

    def __init__(
        self, session: requests.Session, queries: Sequence[str], budget: Budget, feed: Feed
    ) -> None:
        # The session holds the token, which keeps it out of tweepy's debugging output.
        super().__init__("", return_type=requests.Response, chunk_size=http.CHUNK)
        self._search = tweepy.Client("", return_type=requests.Response)
        self.session = self._search.session = session
        self._queries = queries
        self._budget = budget
        self._feed = feed
        earliest = max(feed.now() - _REACH, budget.earliest(feed))
        self._backfill = Backfill(feed, self._fetch, earliest=earliest, step=_STEP)

    def read(self) -> None:
        self._rule_ids = sync_rules(self, self._queries, self._feed)
        self._budget.left(self._feed)
        self._backfill.catch_up()
        self._budget.left(self._feed)
        self.filter(tweet_fields=_FIELDS)

    def on_connect(self) -> None:
        self._backfill.connected()

    def on_keep_alive(self) -> None:
        self._backfill.heartbeat()

    def on_data(self, line: bytes) -> None:
        try:
            message = msgspec.json.decode(line, type=_Message)
        except (ValueError, RecursionError) as error:
            # It may have been a post, cut short. Search will find it after reconnecting.
            self._budget.charge(self._feed, 1)
            raise OutageError(f"the stream is garbled: {error}") from None
        if not message.data:
            if message.errors:
                raise OutageError(f"X ended the stream: {message.errors[0].title}")
            return
        self._budget.charge(self._feed, 1)
        is_ours = any(str(rule.id) in self._rule_ids for rule in message.matching_rules)
        self._take(message.data, self._backfill.take if is_ours else self._pass_over)
        self._budget.left(self._feed)

    def on_closed(self, _: requests.Response) -> NoReturn:
        raise OutageError("the server closed the stream")

    def on_request_error(self, status: int) -> NoReturn:
        raise OutageError(f"the server answered HTTP {status}", SERVER)

    def on_connection_error(self) -> NoReturn:
        raise http.broken_connection(sys.exception() or ConnectionError())

    def on_exception(self, exception: Exception) -> NoReturn:
        raise exception

    def _pass_over(self, _: list[Event], stamp: datetime) -> None:
        """Another rule's post still shows how far the stream has come."""
        self._backfill.take([Notice()], stamp)

    def _fetch(self, start: datetime, end: datetime) -> None:
        for query in self._queries:
            search = partial(
                self._search.search_recent_tweets,
                query,
                tweet_fields=_FIELDS,
                start_time=start,
                end_time=end + timedelta(seconds=1),  # Both are cut to whole seconds.
            )
            token = None
            while True:
                size = min(self._budget.left(self._feed, SMALLEST_PAGE), _LARGEST_PAGE)
                request = partial(search, max_results=size, next_token=token)
                results = http.patiently(self._feed, request, _Results)
                self._budget.charge(self._feed, len(results.data))
                for tweet in results.data:
                    self._take(tweet, self._feed.put)
                if not (token := results.meta.next_token):
                    break

    def _take(self, tweet: Raw, put: Callable[[list[Event], datetime], None]) -> None:
        try:
            decoded = msgspec.json.decode(tweet, type=Tweet)
            events, stamp = decoded.events(), time_of(str(decoded.id))
        except (ValueError, RecursionError) as error:
            self._feed.set_aside(error, self._feed.now())
        else:
            put(events, stamp)
