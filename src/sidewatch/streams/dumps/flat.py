"""Records that are only named values: the plain JSON layout, and the rows of any table."""

import hashlib
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec

from sidewatch.records import AccountRemoval, Deletion, Event, Notice, Post, Repost
from sidewatch.streams.dumps.columns import FORMS_OF_A_TEXT
from sidewatch.streams.dumps.dates import written_time
from sidewatch.streams.dumps.options import ReadOptions
from sidewatch.streams.platforms import bluesky, markup, reddit, twitter
from sidewatch.streams.platforms.times import in_utc

UNDATED = datetime(1970, 1, 1, tzinfo=UTC)
"""The time of a post that was read for its text alone."""

_NOTHING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", reddit.NOBODY})
# A yes, or anything with the id of the original in it.
_YES = re.compile(r"^(t|true|y|yes)$|[1-9]", re.IGNORECASE)
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")
_CLOCK = re.compile(r"\d\d?:\d\d")
_OFFSET = re.compile(r"[+-]\d\d:?\d\d")
_LOCAL_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?= (?![AP]M|UTC|GMT)[A-Z]|$)")
_ENGLISH_OR_A_CODE = re.compile(r"(en)glish|([a-z]{2,3})(?:[-_]\w+)?", re.IGNORECASE)
_TWEET_ID = re.compile(r"\d{15,}")
_Offset = Annotated[int, msgspec.Meta(ge=0)]
_Spans = Annotated[tuple[tuple[_Offset, _Offset], ...], msgspec.Meta(max_length=300)]


def flat_event(values: Mapping[str, Any], options: ReadOptions) -> Event:
    """`values` is keyed by the names in `columns`. Raises ValueError if it is no record."""
    get = values.get
    kind = get("kind")
    post_id, author = _identifier(get("id")), _identifier(get("author"))
    platform = _label(get("platform")) or _likely_platform(post_id, get("subreddit"))
    if kind == "notice":
        if get("notice") == "deletion" and post_id:
            return Deletion(post_id, platform)
        if get("notice") == "account_removal" and author:
            return AccountRemoval(author, platform)
        return Notice()

    text, time = _text(values), _time(values, options)
    post_id = post_id or _content_id(text, author, time)
    if kind == "repost" or (kind != "post" and not options.text_only and _is_repost(values, text)):
        return Repost(post_id, text, time, platform)

    edited = get("edited_at")
    edited_at = written_time(edited, options) if edited and _label(edited) else None
    first = _TWEET_ID.search(str(get("versions"))) if "versions" in values else None
    if first and first[0] != post_id and post_id.isdecimal():
        post_id, time, edited_at = first[0], twitter.time_of(first[0]), time
    thread = _identifier(get("thread"))
    if thread and not post_id.startswith(("t1_", "t3_")):
        thread = reddit.thread_of(thread)
    elif not thread and get("subreddit") and get("title") and not get("comment"):
        thread = post_id
    return Post(
        post_id,
        text,
        time,
        author,
        platform,
        edited_at,
        _language(get("language")),
        _label(get("link")),
        thread,
        about=_label(get("drug")) or _label(get("thread_title")) or _label(get("title")),
        community=_label(get("community")) or reddit.community_of(_label(get("subreddit"))),
        country=_label(get("country")),
        location=_label(get("location")),
        links=msgspec.convert(spans, _Spans) if type(spans := get("link_spans")) is list else (),
    )


def _text(values: Mapping[str, Any]) -> str:
    forms = {column: values[column] for column in FORMS_OF_A_TEXT if values.get(column) is not None}
    best = next((column for column in forms if _label(forms[column])), None)
    text = forms[best] if best else next(iter(forms.values()), None)
    # Beside a comment, a title is its thread's, and not the words of its author.
    title = None if best == "comment" else values.get("title")
    if title and isinstance(title, str) and title != text:
        return markup.titled(title, text if _label(text) else None)
    if isinstance(text, str):
        return text
    if type(text) is int:
        return str(text)
    raise ValueError("it has no text; if the field has another name, give --text-column")


def _time(values: Mapping[str, Any], options: ReadOptions) -> datetime:
    if options.text_only and not (options.since or options.until):
        return UNDATED
    time, clock = values.get("time"), values.get("clock")
    if isinstance(time, str):
        time = time.strip()
        # A workbook gives a bare date as midnight.
        day = time.removesuffix(" 00:00:00") if clock else ""
        if day and ":" not in day and not day.isdecimal() and _CLOCK.match(str(clock)):
            time = f"{day} {clock}"
        # Twint writes the collector's local time, and its offset in a column of its own.
        offset = "offset" in values and _OFFSET.fullmatch(str(values["offset"]))
        if offset and (local := _LOCAL_TIME.match(time)):
            time = local[0] + offset[0]
    if time and isinstance(time, str | int | float):
        return written_time(time, options)
    if options.assume_time:
        return in_utc(options.assume_time)
    raise ValueError("it has no time; give --time-column or --assume-time")


def _likely_platform(post_id: str | None, subreddit: object) -> str:
    if post_id and post_id.startswith(bluesky.ID_PREFIX):
        return bluesky.PLATFORM
    return reddit.PLATFORM if subreddit else "twitter"


def _is_repost(values: Mapping[str, Any], text: str) -> bool:
    original = values.get("original")
    marked = bool(original and _YES.search(str(original)))
    return marked or text.lstrip().startswith(twitter.REPOST_PREFIX)


def _label(value: object) -> str | None:
    if isinstance(value, str) and (value := value.strip()).lower() not in _NOTHING:
        return value
    return None


def _identifier(value: object) -> str | None:
    """None for one that was rounded, since it may stand for many posts or people."""
    if type(value) is int:
        return str(value)
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else None
    label = _label(value)
    return None if label is None or _SCIENTIFIC.fullmatch(label) else label


def _language(value: object) -> str | None:
    """Only a language's code counts: a column of anything else must not silence every post."""
    found = _ENGLISH_OR_A_CODE.fullmatch(_label(value) or "") if value else None
    code = (found[1] or found[2]).lower() if found else None
    return "en" if code == "eng" else code


def _content_id(text: str, author: str | None, time: datetime) -> str:
    content = f"{time.timestamp()}\0{author}\0{text.strip()}"
    return hashlib.blake2b(content.encode(errors="replace"), digest_size=12).hexdigest()
