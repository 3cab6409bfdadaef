"""What all of Twitter's layouts have in common."""

from datetime import datetime

from sidewatch.records import Post
from sidewatch.streams.platforms.times import epoch_time

PLATFORM = "twitter"
REPOST_PREFIX = "RT @"

_SNOWFLAKE_EPOCH_MS = 1_288_834_974_657
_FIRST_SNOWFLAKE = 1 << 40


def unescape(text: str) -> str:
    """Decode the three entities that Twitter and Reddit write, once."""
    if "&" not in text:
        return text
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def time_of(tweet_id: str) -> datetime:
    """Since late 2010 an id begins with its time."""
    if not tweet_id.isdecimal() or int(tweet_id) < _FIRST_SNOWFLAKE:
        raise ValueError("it has no time")
    return epoch_time(((int(tweet_id) >> 22) + _SNOWFLAKE_EPOCH_MS) // 1000)


def is_id_at(number: str, time: datetime) -> bool:
    """Whether it tells that time as a tweet's id would, give or take a time zone."""
    if not (15 <= len(number) <= 20 and number.isdecimal()):
        return False
    return abs(((int(number) >> 22) + _SNOWFLAKE_EPOCH_MS) / 1000 - time.timestamp()) < 2 * 86_400


def tweet(
    tweet_id: str,
    text: str,
    time: datetime,
    author: str | int | None,
    language: str | None,
    first_id: str | None = None,
    thread: str | int | None = None,
    country: str | None = None,
    location: str | None = None,
) -> Post:
    """An edit has a new id and time, so it is given those of its first version."""
    edited_at = None
    is_reply = thread and str(thread) != tweet_id
    if first_id and first_id != tweet_id:
        tweet_id, time, edited_at = first_id, time_of(first_id), time
    return Post(
        tweet_id,
        unescape(text),
        time,
        str(author) if author else None,
        PLATFORM,
        edited_at,
        language,
        f"https://x.com/i/status/{tweet_id}",
        thread=str(thread) if is_reply else tweet_id,
        country=country or None,
        location=location or None,
    )
