"""X, through tweepy: the filtered stream, and recent search for what the stream missed."""

import sys
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from http import HTTPStatus
from typing import Any, NoReturn

import msgspec
import requests
import tweepy
from msgspec import Raw, Struct
from requests.adapters import HTTPAdapter

from sidewatch.records import Event, Notice
from sidewatch.settings import Settings
from sidewatch.streams.live import http
from sidewatch.streams.live.backfill import Backfill, OutOfReachError
from sidewatch.streams.live.outages import SERVER, OutageError, RefusedError
from sidewatch.streams.live.source import Feed
from sidewatch.streams.live.x_budget import SMALLEST_PAGE, Budget
from sidewatch.streams.live.x_queries import queries_for, watched_terms
from sidewatch.streams.live.x_rules import Rule, sync_rules
from sidewatch.streams.platforms.twitter import time_of
from sidewatch.streams.platforms.twitter_v2 import Includes, Tweet

_SEARCH = "/2/tweets/search/recent"
_PLACES = {"expansions": "geo.place_id", "place.fields": "country_code"}
_FIELDS = _PLACES | {
    "tweet.fields": "author_id,conversation_id,created_at,edit_history_tweet_ids,geo,lang,"
    "note_tweet,referenced_tweets"
}
# Search's specification has moved on to these. They come second, since they give a post's author
# only with the author's profile, which X charges for.
_RENAMED_FIELDS = _PLACES | {
    "post.fields": "conversation_id,created_at,geo,lang,note_post",
    "expansions": "author_id,geo.place_id",
}
# Search reaches back seven days from each request, and the first step may sit out rate limits.
_REACH = timedelta(days=7) - timedelta(hours=3)
_STEP = timedelta(hours=6)
_SECOND = timedelta(seconds=1)
_LARGEST_PAGE = 100
_ADVICE = "SIDEWATCH_X_TOKEN must be the bearer token of an app that may use the filtered stream."


class _Message(Struct):
    data: Raw = Raw()
    matching_rules: list[Rule] = []
    errors: list[http.Problem] = []
    includes: Includes | None = None


class _Meta(Struct):
    next_token: str | None = None


class _Results(Struct):
    meta: _Meta
    data: list[Raw] = []
    includes: Includes | None = None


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
            session.mount("https://", _Adapter(self._url, self._stall_seconds))
            http.prepare(session, self._token, "X", _ADVICE, feed)
            _Connection(session, self._queries, self._budget, feed).read()


class _Adapter(HTTPAdapter):
    """tweepy fixes its host, waits for ever for an answer, and only 21 s for a 20 s heartbeat."""

    def __init__(self, url: str, timeout: float) -> None:
        super().__init__()
        self._url = url
        self._timeout = timeout

    def send(self, request: requests.PreparedRequest, *args: Any, **kwargs: Any) -> Any:
        request.url = self._url + request.path_url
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
        self._backfill = Backfill(feed, self._fetch, earliest)
        self._search_fields = _FIELDS

    def read(self) -> None:
        self._rule_ids = sync_rules(self, self._queries, self._feed)
        self._budget.left(self._feed)
        self._backfill.catch_up(_STEP)
        self._budget.left(self._feed)
        self.filter(**{name.replace(".", "_"): value for name, value in _FIELDS.items()})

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
                raise OutageError(f"X ended the stream: {message.errors[0].reason}")
            return
        self._budget.charge(self._feed, 1)
        is_ours = any(str(rule.id) in self._rule_ids for rule in message.matching_rules)
        self._take(
            message.data, message.includes, self._backfill.take if is_ours else self._pass_over
        )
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

    def _fetch(self, start: datetime, end: datetime) -> datetime:
        # Both times are cut to whole seconds.
        period = {"start_time": f"{start:%FT%TZ}", "end_time": f"{end + _SECOND:%FT%TZ}"}
        for query in self._queries:
            token = None
            while True:
                size = min(self._budget.left(self._feed, SMALLEST_PAGE), _LARGEST_PAGE)
                results = self._page(query=query, max_results=size, next_token=token, **period)
                self._budget.charge(self._feed, len(results.data))
                for tweet in results.data:
                    self._take(tweet, results.includes, self._feed.put)
                if not (token := results.meta.next_token):
                    break
        return end

    def _page(self, **query: object) -> _Results:
        request = partial(self._search.request, "GET", _SEARCH, query | self._search_fields)
        try:
            return http.patiently(self._feed, request, _Results)
        except RefusedError as error:
            if error.status == HTTPStatus.UNAUTHORIZED:
                raise
            if error.status != HTTPStatus.BAD_REQUEST or self._search_fields is _RENAMED_FIELDS:
                raise OutOfReachError(str(error).removesuffix(f" {_ADVICE}")) from None
        self._search_fields = _RENAMED_FIELDS
        return self._page(**query)

    def _take(
        self, tweet: Raw, includes: Includes | None, put: Callable[[list[Event], datetime], None]
    ) -> None:
        try:
            decoded = msgspec.json.decode(tweet, type=Tweet)
            events, stamp = decoded.events(includes), time_of(str(decoded.id))
        except (ValueError, RecursionError) as error:
            self._feed.set_aside(error, self._feed.now())
        else:
            put(events, stamp)
