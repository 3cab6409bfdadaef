"""Turn JSON records into events, telling each one's layout by its keys."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol

import msgspec
from msgspec.structs import replace

from sidewatch.files.tables import locate
from sidewatch.records import Event, Notice, Post, Rejection, Repost
from sidewatch.streams.dumps import envelopes, forgiving_json
from sidewatch.streams.dumps.columns import BODY_COLUMNS, wanted_columns
from sidewatch.streams.dumps.dates import AmbiguousDateError
from sidewatch.streams.dumps.envelopes import NOT_POSTS, REPLIES, WRAPPERS, Record
from sidewatch.streams.dumps.flat import TWEET_ID, flat_event, identifier, label
from sidewatch.streams.dumps.guesses import is_prose, tell
from sidewatch.streams.dumps.limits import MAX_TEXT, TOO_DEEP, within_limit
from sidewatch.streams.dumps.options import ReadOptions
from sidewatch.streams.dumps.own_columns import with_columns
from sidewatch.streams.dumps.repair import repaired, repaired_if_damaged
from sidewatch.streams.platforms import bluesky, mastodon, reddit, twitter_v1, twitter_v2

_NOTICE_KEYS = frozenset({
    *("limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning", "info"),
    *("friends", "errors", "meta", "search_metadata", "withheld", "drop", "undrop"),
    *("user_undelete", "user_protect", "user_unprotect", "user_suspend", "user_unsuspend"),
})  # fmt: skip
_TWITTER_KEYS = frozenset({
    *("id_str", "retweet_count", "conversation_id", "user.screen_name"),
    *("public_metrics.retweet_count", "possibly_sensitive", "reply_settings"),
})  # fmt: skip
_SHARED_BY_A_LIST = "drug", "community", "thread"
_DEEPEST_SEARCH = 12
_NESTING = frozenset({dict, list})


class _Typed(Protocol):
    def events(self) -> list[Event]: ...


class _Layout(NamedTuple):
    """A record is of this type if it has a value for `mark` and decodes as the type."""

    mark: str
    type: type[_Typed]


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
# A platform's own record never has these, and its type would overlook them.
_RESHAPED = frozenset({"thread", "about", "community", "comment_body", "comment_text"})


class _Place(NamedTuple):
    """Where a value lies: its record's line, the keys above it, and the columns found up there."""

    line: int
    path: tuple[str, ...] = ()
    inherited: Mapping[str, Any] = MappingProxyType({})


class JsonParser:
    """Tries the layout of the last post first, which skips the unwanted fields undecoded."""

    def __init__(self, source: str, options: ReadOptions) -> None:
        self._source = source
        self._options = options
        self._named = options.named_columns.keys()
        self._usual: _Layout | None = None
        self._guessed_text: str | None = None
        self._keys = lru_cache(256)(self._understand_keys)

    def events(self, records: Iterable[tuple[int, bytes]]) -> Iterator[Event]:
        for line, data in records:
            events = self._as_usual(data) or self._as_anything(data, _Place(line))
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

    def _as_anything(self, data: bytes, place: _Place) -> list[Event]:
        try:
            return [] if data.isspace() else self._events_in(forgiving_json.loads(data), place)
        except (ValueError, RecursionError) as error:
            cause = TOO_DEEP if isinstance(error, RecursionError) else str(error)
            return [Rejection(self._source, place.line, cause)]

    def _events_in(self, value: Any, place: _Place) -> list[Event]:
        if isinstance(value, list):
            return [event for item in value for event in self._events_in(item, place)]
        try:
            if isinstance(value, str) and value.startswith('{"'):  # It was encoded twice.
                return self._as_anything(value.encode(), place)
            if isinstance(value, str) and self._options.text_only:
                value = {self._options.named_columns.get("text", "text"): value}
            if not isinstance(value, dict):
                raise ValueError("it is not a JSON object")
            return self._events_of(value, place)
        except AmbiguousDateError as error:
            if place.path:  # The record around it adds the line.
                raise
            raise AmbiguousDateError(f"{self._source}, line {place.line}: {error}") from None
        except ValueError as error:
            return [Rejection(self._source, place.line, str(error))]

    def _events_of(self, record: Record, place: _Place) -> list[Event]:
        layouts, columns = self._keys(tuple(record), place.path)
        failure = None
        for layout in layouts:
            if _is_marked(record, layout.mark):
                try:
                    events = msgspec.convert(record, layout.type).events()
                except ValueError as error:
                    failure = failure or error
                    continue
                if self._options.keep_columns and len(events) == 1:
                    events = [with_columns(events[0], envelopes.flattened(record))]
                if layout.type is reddit.Thing:
                    return events + self._replies(record, {}, events, place)
                if not (layout.type is twitter_v1.Compliance or self._options.keep_columns):
                    self._usual = layout
                return events

        values = {column: record[key] for column, key in columns}
        try:
            if _NESTING.isdisjoint(map(type, record.values())) and _has_body(values):
                return [self._flat(record, values, place)]
            return self._nested(record, values, place)
        except ValueError as error:
            has_text = _has_body(values) or "title" in values
            raise (error if has_text else failure or error) from None

    def _nested(self, record: Record, outer: Record, place: _Place) -> list[Event]:
        """A record may be a post, an envelope of posts, or a post with its replies."""
        if record.get("kind") == "more":  # Reddit's stand-in for the comments that it left out.
            return [Notice()]
        if len(record) == 1 and isinstance(tweet := record.get("tweet"), dict) and "id" in tweet:
            return self._under(["tweet"], record, {}, place)  # As all through a personal archive.
        if (rows := self._rows_of(record)) is not None:
            return self._events_in(rows, place) or [Notice()]

        flat = envelopes.flattened(record)
        values = {column: flat[key] for column, key in self._keys(tuple(flat), place.path)[1]}
        events = [] if _has_body(outer) else self._under(WRAPPERS, record, values, place)
        if not (_has_posts(events) or _has_body(values)):
            events = self._under_unknown_keys(record, values, place) or events
        if not _has_posts(events):
            try:
                events = [self._flat(flat, values, place)]
            except ValueError:
                # An answer's "message" is no post, and a thread need not be one to hold some.
                if _has_body(outer) and "id" not in values:
                    events = self._under(WRAPPERS, record, values, place)
                if not (events or self._holds_no_post(record)):
                    raise
        replies = self._replies(record, values, events, place)
        if _has_posts(replies) and "title" in values and not _has_body(values):
            events = events if "author" in values else []  # A video's title is nobody's post.
        return envelopes.captured(record, events + replies) or [Notice()]

    def _rows_of(self, record: Record) -> list[Record] | None:
        """Its posts, if it has one of the shapes that need more than finding them."""
        if record and all(k.isdecimal() and isinstance(v, dict) for k, v in record.items()):
            return list(record.values())
        if entry := envelopes.facebook_entry(record):
            return [entry]
        return envelopes.transposed(record) or envelopes.telegram_messages(record)

    def _holds_no_post(self, record: Record) -> bool:
        """Whether it is a notice, or an envelope that may be empty."""
        if "@context" in record or ("id" not in record and not _NOTICE_KEYS.isdisjoint(record)):
            return True
        holders = dict(envelopes.enclosed(record, (*WRAPPERS, *REPLIES)))
        return any(holders.values()) or bool(holders and "id" not in record)

    def _under(
        self, keys: Iterable[str], record: Record, values: Record, place: _Place
    ) -> list[Event]:
        lists = []
        for key, inner in envelopes.enclosed(record, keys):
            # A list shares its subject. Only an envelope of one post may hold its id or its time.
            shared = _SHARED_BY_A_LIST if isinstance(inner, list) else self._named
            found = {column: values[column] for column in shared if column in values}
            inside = _Place(place.line, (*place.path, key), {**place.inherited, **found})
            lists.append(self._events_in(inner, inside))
        # Beside the posts may lie something else by such a name, as in "status": {"code": 0}.
        sound = [events for events in lists if {*map(type, events)} - {Rejection}]
        return list(chain(*sound or lists))

    def _under_unknown_keys(self, record: Record, values: Record, place: _Place) -> list[Event]:
        """Whatever has a text and a time is a post, unless it is only part of a broken one."""
        events: list[Event] = []
        if len(place.path) >= _DEEPEST_SEARCH:
            return events
        is_broken_post = "id" in values and "time" in values
        for key, inner in record.items():
            known = key in WRAPPERS or key in REPLIES or key in NOT_POSTS
            if known or (is_broken_post and not isinstance(inner, list)):
                continue
            if isinstance(inner, list) and not any(isinstance(item, dict) for item in inner):
                continue
            if _has_posts(found := self._under([key], record, values, place)):
                events += found
                if isinstance(inner, list):
                    path = ".".join((*place.path, key))
                    tell(self._source, f"took the records under {path[:100]!r} as posts")
        return events

    def _replies(
        self, record: Record, values: Record, own: list[Event], place: _Place
    ) -> list[Event]:
        replies = self._under(REPLIES, record, values, place)
        if _has_posts(own) and not _has_posts(replies):
            return []  # They are counts or previews.
        if len(own) == 1 and isinstance(post := own[0], Post):
            return envelopes.in_thread(replies, post.thread or post.id, post.about, post.community)
        # With neither a title nor a time, it may be a person, whose comments are in many threads.
        title = label(values.get("title"))
        own_id = identifier(values.get("id")) if values.keys() & {"title", "time"} else None
        thread = identifier(values.get("page")) or own_id or title
        return envelopes.in_thread(replies, thread, label(values.get("drug")) or title, None)

    def _flat(self, record: Record, values: Record, place: _Place) -> Event:
        if place.inherited:
            values = {**place.inherited, **values}
        if isinstance(rich := values.get("text"), list):
            values["text"] = _joined(rich)
        if "title" in values and "description" not in values and not _has_body(values):
            values["text"] = self._unnamed_text(record, values)
        event = flat_event(values, self._options)
        if self._options.keep_columns:
            event = with_columns(event, record)
        if not isinstance(event, Post | Repost) or event.platform == bluesky.PLATFORM:
            return event
        if "kind" in values and "platform" in values:  # It is as its author wrote it.
            return event
        # A post that some tool has reshaped still has its platform's markup. A plain one has none.
        is_plain = "text" in record and _TWITTER_KEYS.isdisjoint(record)
        text = repaired_if_damaged(event.text) if is_plain else repaired(event.text)
        return event if text is event.text else replace(event, text=text)

    def _unnamed_text(self, record: Record, values: Record) -> object:
        """Beside a title, the one value in whole sentences is the text, whatever its key."""
        if self._guessed_text not in record:
            keys = [k for k, v in record.items() if is_prose(v) and v not in values.values()]
            if len(keys) > 1:
                raise ValueError("several keys may hold its text; give --text-column")
            if not keys:
                return None
            self._guessed_text = keys[0]
            tell(self._source, f"took the text from {keys[0][:100]!r}; --text-column names another")
        return record[self._guessed_text]

    def _understand_keys(
        self, keys: tuple[str, ...], path: tuple[str, ...]
    ) -> tuple[list[_Layout], list[tuple[str, str]]]:
        columns = locate(keys, wanted_columns(self._options, path))
        is_typed = not self._named and _RESHAPED.isdisjoint(keys)
        layouts = [layout for layout in _LAYOUTS if is_typed and layout.mark in keys]
        return layouts, [(column, keys[at]) for column, at in columns.items()]


def _is_marked(record: Record, mark: str) -> bool:
    # Any site's posts have a user. Only with an id like a tweet's is that a sign of Twitter.
    if mark in ("user", "author_id") and not TWEET_ID.fullmatch(str(record.get("id"))):
        return False
    return record[mark] is not None


def _has_body(values: Record) -> bool:
    return str in map(type, map(values.get, BODY_COLUMNS.intersection(values)))


def _has_posts(events: list[Event]) -> bool:
    return not {Notice, Rejection}.issuperset(map(type, events))


def _joined(pieces: list[Any]) -> str | None:
    """Rich text, as Telegram writes it: words, and objects for those that are bold or a link."""
    words: list[Any] = [piece.get("text") if isinstance(piece, dict) else piece for piece in pieces]
    return "".join(words) if all(isinstance(word, str) for word in words) else None
