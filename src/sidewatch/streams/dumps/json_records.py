"""Turn JSON records into events, telling each one's layout by its keys."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, Protocol

import msgspec
from msgspec.structs import replace

from sidewatch.files.tables import locate
from sidewatch.records import Event, Notice, Post, Rejection, Repost
from sidewatch.streams.dumps import forgiving_json
from sidewatch.streams.dumps.columns import TEXT_COLUMNS, wanted_columns
from sidewatch.streams.dumps.dates import AmbiguousDateError
from sidewatch.streams.dumps.flat import flat_event
from sidewatch.streams.dumps.limits import MAX_TEXT, TOO_DEEP, within_limit
from sidewatch.streams.dumps.options import ReadOptions
from sidewatch.streams.platforms import bluesky, markup, mastodon, reddit, twitter_v1, twitter_v2
from sidewatch.streams.platforms.twitter import unescape

WRAPPERS = (
    *("data", "statuses", "tweets", "posts", "feed", "results", "items", "children", "comments"),
    *("records", "messages", "tweet", "post", "status", "_source", "orderedItems"),
    *("submissions", "thread", "replies", "ancestors", "descendants"),
)
"""Keys that hold records: the list in an API's response, or the one post in an envelope."""

_MAY_HOLD_BARE_IDS = "orderedItems", "replies"
_NOTICE_KEYS = frozenset({
    *("limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning", "info"),
    *("friends", "errors", "meta", "search_metadata", "withheld", "drop", "undrop"),
    *("user_undelete", "user_protect", "user_unprotect", "user_suspend", "user_unsuspend"),
})  # fmt: skip
_TWITTER_KEYS = frozenset({
    *("id_str", "retweet_count", "conversation_id", "user.screen_name"),
    *("public_metrics.retweet_count", "possibly_sensitive", "reply_settings"),
})  # fmt: skip


class _Record(Protocol):
    def events(self) -> list[Event]: ...


class _Layout(NamedTuple):
    """A record is of this type if it has a value for `mark` and decodes as the type."""

    mark: str
    type: type[_Record]


_LAYOUTS = (
    _Layout("id_str", twitter_v1.Status),
    _Layout("user", twitter_v1.Status),
    _Layout("user", twitter_v1.Scraped),
    _Layout("verb", twitter_v1.Activity),
    _Layout("includes", twitter_v2.Page),
    _Layout("meta", twitter_v2.Page),
    _Layout("matching_rules", twitter_v2.Page),
    _Layout("author_id", twitter_v2.Tweet),
    _Layout("referenced_tweets", twitter_v2.Tweet),
    _Layout("edit_history_tweet_ids", twitter_v2.Tweet),
    _Layout("referenced_posts", twitter_v2.Tweet),
    _Layout("edit_history_post_ids", twitter_v2.Tweet),
    _Layout("time_us", bluesky.JetstreamEvent),
    _Layout("payload", bluesky.JetstreamFrame),
    _Layout("record", bluesky.PostView),
    _Layout("account", mastodon.Status),
    _Layout("actor", mastodon.Activity),
    _Layout("payload", mastodon.StreamMessage),
    _Layout("created_utc", reddit.Childless),
    _Layout("created_utc", reddit.Thing),
    _Layout("delete", twitter_v1.Compliance),
    _Layout("user_delete", twitter_v1.Compliance),
)
_DECODERS = {layout: msgspec.json.Decoder(layout.type) for layout in _LAYOUTS}


class JsonParser:
    """Tries the layout of the last post first, which skips the unwanted fields undecoded."""

    def __init__(self, source: str, options: ReadOptions) -> None:
        self._source = source
        self._options = options
        self._usual: _Layout | None = None
        self._keys = lru_cache(256)(self._understand_keys)

    def events(self, records: Iterable[tuple[int, bytes]]) -> Iterator[Event]:
        for line, data in records:
            events = self._as_usual(data) or self._as_anything(data, line)
            if len(data) > MAX_TEXT:
                events = [within_limit(event, self._source, line) for event in events]
            yield from events

    def _as_usual(self, data: bytes) -> list[Event] | None:
        if self._usual is None:
            return None
        try:
            record = _DECODERS[self._usual].decode(data)
            return None if getattr(record, self._usual.mark) is None else record.events()
        except (ValueError, RecursionError):
            return None

    def _as_anything(self, data: bytes, line: int) -> list[Event]:
        try:
            return [] if data.isspace() else self._events_in(forgiving_json.loads(data), line)
        except (ValueError, RecursionError) as error:
            cause = TOO_DEEP if isinstance(error, RecursionError) else str(error)
            return [Rejection(self._source, line, cause)]

    def _events_in(self, value: Any, line: int) -> list[Event]:
        if isinstance(value, list):
            return [event for item in value for event in self._events_in(item, line)]
        try:
            if isinstance(value, str) and value.startswith('{"'):  # It was encoded twice.
                return self._as_anything(value.encode(), line)
            if isinstance(value, str) and self._options.text_only:
                value = {self._options.text_column or "text": value}
            if not isinstance(value, dict):
                raise ValueError("it is not a JSON object")
            return self._events_of(value, line)
        except AmbiguousDateError as error:
            raise AmbiguousDateError(f"{self._source}, line {line}: {error}") from None
        except ValueError as error:
            return [Rejection(self._source, line, str(error))]

    def _events_of(self, record: dict[str, Any], line: int) -> list[Event]:
        layouts, columns = self._keys(tuple(record))
        failure = None
        for layout in layouts:
            if record[layout.mark] is not None:
                try:
                    events = msgspec.convert(record, layout.type).events()
                except ValueError as error:
                    failure = failure or error
                    continue
                if layout.type is reddit.Thing:
                    return events + self._events_in(_enclosed(record), line)
                if layout.type is not twitter_v1.Compliance:
                    self._usual = layout
                return events

        has_text = any(isinstance(record[key], str) for c, key in columns if c in TEXT_COLUMNS)
        if not has_text and (events := self._events_within(record, line)):
            return events
        if dict in map(type, record.values()):
            record = _flattened(record)
            _, columns = self._keys(tuple(record))
        try:
            event = flat_event({column: record[key] for column, key in columns}, self._options)
        except ValueError as error:
            raise (error if has_text else failure or error) from None
        if isinstance(event, Post | Repost) and event.platform != bluesky.PLATFORM:
            event = replace(event, text=_decoded(event.text, record))
        return [event]

    def _events_within(self, record: dict[str, Any], line: int) -> list[Event]:
        """Nothing, unless the record is an envelope or a notice."""
        if record.get("kind") == "more":  # Reddit's stand-in for the comments that it left out.
            return [Notice()]
        if rows := _transposed(record):
            return self._events_in(rows, line)
        if lists := [self._events_in(inner, line) for inner in _enclosed(record)]:
            # Beside the posts may lie something else by such a name, as in "status": {"code": 0}.
            sound = [events for events in lists if {*map(type, events)} - {Rejection}]
            return list(chain(*sound or lists)) or [Notice()]
        if record and all(k.isdecimal() and isinstance(v, dict) for k, v in record.items()):
            return self._events_in(list(record.values()), line)
        is_notice = "id" not in record and not _NOTICE_KEYS.isdisjoint(record)
        return [Notice()] if is_notice or "@context" in record else []

    def _understand_keys(
        self, keys: tuple[str, ...]
    ) -> tuple[list[_Layout], list[tuple[str, str]]]:
        columns = locate(keys, wanted_columns(self._options))
        layouts = [] if self._options.named_columns else [x for x in _LAYOUTS if x.mark in keys]
        return layouts, [(column, keys[at]) for column, at in columns.items()]


def _enclosed(record: dict[str, Any]) -> list[Any]:
    """The records, and lists of records, that it holds."""
    return [
        [item for item in inner if not isinstance(item, str)]
        if key in _MAY_HOLD_BARE_IDS and isinstance(inner, list)
        else inner
        for key in WRAPPERS
        if isinstance(inner := record.get(key), list | dict)
    ]


def _transposed(record: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of a table that pandas saved as it does by default: {"text": {"0": ...}, ...}."""
    rows: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for name, column in record.items():
        if not (isinstance(column, dict) and all(map(str.isdecimal, column))):
            return []
        for number, value in column.items():
            rows[number][name] = value
    return list(rows.values())


def _decoded(text: str, record: dict[str, Any]) -> str:
    """A post that some tool has reshaped still has its platform's markup. A plain one has none."""
    if "text" in record and _TWITTER_KEYS.isdisjoint(record):
        return text
    return markup.plain_text(text) if markup.is_markup(text) else unescape(text)


def _flattened(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        # MongoDB exports a number as {"$numberLong": "5"}, and a time as {"$date": ...}.
        while isinstance(value, dict) and len(value) == 1 and min(value).startswith("$"):
            (value,) = value.values()
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
