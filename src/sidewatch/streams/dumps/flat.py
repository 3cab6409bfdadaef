"""Records that are only named values: the plain JSON layout, and the rows of any table."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from sidewatch.records import (
    UNKNOWN_PLATFORM,
    AccountRemoval,
    Deletion,
    Event,
    Notice,
    Post,
    Repost,
)
from sidewatch.streams.dumps.columns import FORMS_OF_A_TEXT, PIECES_OF_A_TEXT
from sidewatch.streams.dumps.dates import AmbiguousDateError, written_time
from sidewatch.streams.dumps.options import MORE_TEXTS, ReadOptions
from sidewatch.streams.platforms import bluesky, markup, reddit, twitter
from sidewatch.streams.platforms.times import exact_time, in_utc

UNDATED = datetime(1970, 1, 1, tzinfo=UTC)
"""The time of a post that was read for its text alone."""

_NOTHING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", reddit.NOBODY})
_LONGEST_NOTHING = max(map(len, _NOTHING))
# Review sites and forums give these names to everyone who posts without one.
_ANONYMOUS = re.compile(r"anonymous(?: (?:user|member|participant))?", re.IGNORECASE)
# A yes, or anything with the id of the original in it.
_YES = re.compile(r"^(t|true|y|yes)$|[1-9]", re.IGNORECASE)
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")
_CLOCK = re.compile(r"\d\d?:\d\d")
_DAY_AS_A_NUMBER = re.compile(r"[3-6]\d{4}(?:\.0+)?|20\d{6}")
_OFFSET = re.compile(r"[+-]\d\d:?\d\d")
_LOCAL_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?= (?![AP]M|UTC|GMT)[A-Z]|$)")
_ENGLISH_OR_A_CODE = re.compile(r"(en)glish|([a-z]{2,3})(?:[-_]\w+)?", re.IGNORECASE)
TWEET_ID = re.compile(r"\d{15,}")
_UNIX_TIME = re.compile(r"\d{9,19}(?:\.\d+)?")
# How far a bare date in the furthest zone may lie from the true time.
_ANY_ZONE = timedelta(hours=38)
_REPLY_PREFIX = "Re: "
_MORE_TEXTS = frozenset(MORE_TEXTS)
# Most records have none of these, and are spared the search for them.
_CONTEXT = frozenset({
    *("link", "link_spans", "thread", "page", "other_id", "title", "thread_title", "drug"),
    *("community", "subreddit", "country", "location", "chat"),
})  # fmt: skip
_Offset = Annotated[int, msgspec.Meta(ge=0)]
_Spans = Annotated[tuple[tuple[_Offset, _Offset], ...], msgspec.Meta(max_length=300)]


def flat_event(values: Mapping[str, Any], options: ReadOptions) -> Event:
    """`values` is keyed by the names in `columns`. Raises ValueError if it is no record."""
    get = values.get
    kind, post_id, author = get("kind"), identifier(get("id")), identifier(get("author"))
    if kind == "notice":
        platform = _platform(values, post_id, UNDATED)
        if get("notice") == "deletion" and post_id:
            return Deletion(post_id, platform)
        if get("notice") == "account_removal" and author:
            return AccountRemoval(author, platform)
        return Notice()

    form = _best_form(values)
    # A row may hold a comment beside the title, time and author of its thread.
    is_comment = form == "comment" or (form != "opening" and bool(get("comment_author")))
    if is_comment and "comment_author" in values:
        author = identifier(values["comment_author"])
    thread = _thread(values["thread"], post_id) if "thread" in values else None
    title = label(values["title"]) if "title" in values else None
    is_reply = is_comment or bool(title and _is_reply(values, post_id, thread, title))
    text, time = _text(values, form, is_reply), _time(values, options, is_comment)
    platform = _platform(values, post_id, time)
    post_id = post_id or _content_id(text, author, time)
    if author and _ANONYMOUS.fullmatch(author):  # Only now, so that stored ids stay the same.
        author = None
    if kind == "repost" or (kind != "post" and not options.text_only and _is_repost(values, text)):
        return Repost(post_id, text, time, platform)

    edited = get("edited_at")
    edited_at = written_time(edited, options) if edited and label(edited) else None
    first = TWEET_ID.search(str(get("versions"))) if "versions" in values else None
    if first and first[0] != post_id and post_id.isdecimal():
        post_id, time, edited_at = first[0], twitter.time_of(first[0]), time
    if _CONTEXT.isdisjoint(values):
        return Post(post_id, text, time, author, platform, edited_at, _language(get("language")))

    thread_title = label(get("thread_title")) or (title if is_reply else None)
    thread = thread or identifier(get("page"))
    if is_comment:
        thread = thread or identifier(get("other_id"))
    if thread_title:
        thread = thread or thread_title.removeprefix(_REPLY_PREFIX)
    elif title and get("subreddit"):
        thread = thread or post_id
    return Post(
        post_id,
        text,
        time,
        author,
        platform,
        edited_at,
        _language(get("language")),
        label(get("link")),
        thread,
        about=label(get("drug")) or thread_title or title,
        community=label(get("community")) or reddit.community_of(label(get("subreddit"))),
        country=label(get("country")),
        location=label(get("location")),
        links=msgspec.convert(spans, _Spans) if type(spans := get("link_spans")) is list else (),
        chat=identifier(get("chat")),
    )


def _best_form(values: Mapping[str, Any]) -> str | None:
    for column in FORMS_OF_A_TEXT:
        if column in values and label(values[column]):
            return column
    return None


def _thread(value: object, post_id: str | None) -> str | None:
    thread = identifier(value)
    is_prefixed = post_id and post_id.startswith(("t1_", "t3_"))
    return reddit.thread_of(thread) if thread and not is_prefixed else thread


def _is_reply(
    values: Mapping[str, Any], post_id: str | None, thread: str | None, title: str
) -> bool:
    if entry_type := label(values.get("entry_type")):
        return entry_type.lower() != "post"
    return title.startswith(_REPLY_PREFIX) or bool(thread and post_id and thread != post_id)


def _text(values: Mapping[str, Any], form: str | None, is_reply: bool) -> str:
    """A reply's title is its thread's, and not the words of its author."""
    body = values[form] if form else None
    if not _MORE_TEXTS.isdisjoint(values):
        return _joined([body, *map(values.get, MORE_TEXTS)])
    if body and "title" not in values:
        return str(body)
    if not body and (pieces := _joined(list(map(values.get, PIECES_OF_A_TEXT)))):
        return pieces
    title = values.get("title")
    if title and isinstance(title, str) and title != body and not is_reply:
        return markup.titled(title, body or label(values.get("description")))
    for text in (body, *map(values.get, FORMS_OF_A_TEXT)):
        if isinstance(text, str) or type(text) is int:
            return str(text)
    if any(values.get(column) == "" for column in PIECES_OF_A_TEXT):
        return ""
    raise ValueError("it has no text; if the field has another name, give --text-column")


def _joined(cells: list[Any]) -> str:
    pieces: list[str] = []
    for piece in filter(None, map(label, cells)):
        if not any(piece in other for other in pieces):
            pieces = [*(other for other in pieces if other not in piece), piece]
    return markup.titled(*pieces)


def _time(values: Mapping[str, Any], options: ReadOptions, is_comment: bool) -> datetime:
    if not options.text_only or options.since or options.until:
        return _written_time(values, options, is_comment)
    if options.keep_columns:
        with suppress(ValueError, AmbiguousDateError):
            return _written_time(values, options, is_comment)
    return UNDATED


def _written_time(values: Mapping[str, Any], options: ReadOptions, is_comment: bool) -> datetime:
    time, clock, unix_time = values.get("time"), values.get("clock"), values.get("unix_time")
    if (own := values.get("comment_time")) and _CLOCK.match(str(own)):
        clock = own
    elif own and (is_comment or not time or not values.get("opening")):
        time, unix_time = own, None
    if isinstance(time, str):
        time = time.strip()
        # A workbook gives a bare date as midnight.
        day = time.removesuffix(" 00:00:00") if clock else ""
        if day and _DAY_AS_A_NUMBER.fullmatch(day):
            day = f"{written_time(day, ReadOptions()):%Y-%m-%d}"
        if day and ":" not in day and not day.isdecimal() and _CLOCK.match(str(clock)):
            time = f"{day} {clock}"
        # Twint writes the collector's local time, and its offset in a column of its own.
        offset = "offset" in values and _OFFSET.fullmatch(str(values["offset"]))
        if offset and (local := _LOCAL_TIME.match(time)):
            time = local[0] + offset[0]
        if unix_time and (exact := _unix_time_for(time, unix_time, options)):
            return exact
    if time and isinstance(time, str | int | float):
        return written_time(time, options)
    if options.assume_time:
        return in_utc(options.assume_time)
    raise ValueError("it has no time; give --time-column or --assume-time")


def _unix_time_for(written: str, unix_time: object, options: ReadOptions) -> datetime | None:
    """It has no zone to get wrong. One that is far from the written time is of something else."""
    with suppress(ValueError):
        exact_time(written)
        return None
    if not _UNIX_TIME.fullmatch(str(unix_time)):
        return None
    exact = exact_time(str(unix_time))
    for order in (options.day_order,) if options.day_order else ("day-first", "month-first"):
        with suppress(ValueError):
            if abs(written_time(written, replace(options, day_order=order)) - exact) < _ANY_ZONE:
                return exact
    return None


def _platform(values: Mapping[str, Any], post_id: str | None, time: datetime) -> str:
    if platform := label(values.get("platform")):
        return platform
    if post_id and post_id.startswith(bluesky.ID_PREFIX):
        return bluesky.PLATFORM
    if values.get("subreddit"):
        return reddit.PLATFORM
    return twitter.PLATFORM if post_id and twitter.is_id_at(post_id, time) else UNKNOWN_PLATFORM


def _is_repost(values: Mapping[str, Any], text: str) -> bool:
    original = values.get("original")
    marked = bool(original and _YES.search(str(original))) or values.get("entry_type") == "share"
    return marked or text.lstrip().startswith(twitter.REPOST_PREFIX)


def label(value: object) -> str | None:
    if not isinstance(value, str):
        return None
    value = value.strip()
    return value if len(value) > _LONGEST_NOTHING or value.lower() not in _NOTHING else None


def identifier(value: object) -> str | None:
    """None for one that was rounded, since it may stand for many posts or people."""
    if type(value) is int or (type(value) is str and value.isdecimal()):
        return str(value)
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else None
    name = label(value)
    return None if name is None or _SCIENTIFIC.fullmatch(name) else name


def _language(value: object) -> str | None:
    """Only a language's code counts: a column of anything else must not silence every post."""
    found = _ENGLISH_OR_A_CODE.fullmatch(label(value) or "") if value else None
    code = (found[1] or found[2]).lower() if found else None
    return "en" if code == "eng" else code


def _content_id(text: str, author: str | None, time: datetime) -> str:
    content = f"{time.timestamp()}\0{author}\0{text.strip()}"
    return hashlib.blake2b(content.encode(errors="replace"), digest_size=12).hexdigest()
