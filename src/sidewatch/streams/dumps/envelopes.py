"""Where tools put posts within other JSON, and what the surroundings tell about them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from sidewatch.records import Event, Post, Repost
from sidewatch.streams.dumps.flat import identifier

Record = dict[str, Any]

WRAPPERS = (
    *("data", "statuses", "tweets", "posts", "feed", "results", "items", "children"),
    *("records", "messages", "tweet", "post", "status", "_source", "orderedItems"),
    *("submissions", "thread", "ancestors", "descendants"),
)
"""Keys that hold records: the list in an API's response, or the one post in an envelope."""
REPLIES = "comments", "replies", "answers", "latestComments", "topComments"
"""Keys that hold what was written under a post, a video or a thread."""
NOT_POSTS = "includes", "errors"
"""The posts that X includes in an answer are only quoted or answered by those that it found."""

_MAY_HOLD_BARE_IDS = "orderedItems", *REPLIES
_TELEGRAM_COMMUNITIES = "public_supergroup", "private_supergroup", "public_channel"
_TELEGRAM_CHATS = (
    *_TELEGRAM_COMMUNITIES,
    *("private_channel", "private_group", "personal_chat", "bot_chat", "saved_messages"),
)


def enclosed(record: Record, keys: Iterable[str]) -> Iterator[tuple[str, Record | list[Any]]]:
    """The records, and lists of records, that it holds under those keys."""
    for key in keys:
        inner = record.get(key)
        if isinstance(inner, list) and key in _MAY_HOLD_BARE_IDS:
            yield key, [item for item in inner if not isinstance(item, str)]
        elif isinstance(inner, list | dict):
            yield key, inner


def flattened(record: Record, prefix: str = "") -> Record:
    flat: Record = {}
    for key, value in record.items():
        # MongoDB exports a number as {"$numberLong": "5"}, and a time as {"$date": ...}.
        while isinstance(value, dict) and len(value) == 1 and min(value).startswith("$"):
            (value,) = value.values()
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def transposed(record: Record) -> list[Record]:
    """The rows of a table that pandas saved as it does by default: {"text": {"0": ...}, ...}."""
    rows: defaultdict[str, Record] = defaultdict(dict)
    for name, column in record.items():
        if not (isinstance(column, dict) and all(map(str.isdecimal, column))):
            return []
        for number, value in column.items():
            rows[number][name] = value
    return list(rows.values())


def in_thread(
    events: Iterable[Event], thread: str | None, about: str | None, community: str | None
) -> list[Event]:
    return [
        replace(
            event,
            thread=thread or event.thread,
            about=about or event.about,
            community=event.community or community,
        )
        if isinstance(event, Post)
        else event
        for event in events
    ]


def captured(record: Record, events: list[Event]) -> list[Event]:
    """Zeeschuimer wraps each post that it captures, and names the site."""
    if not isinstance(site := record.get("source_platform"), str):
        return events
    platform = "twitter" if site == "x.com" else site.removeprefix("www.").partition(".")[0]
    return [replace(e, platform=platform) if isinstance(e, Post | Repost) else e for e in events]


def facebook_entry(record: Record) -> Record | None:
    """The post or comment in an entry of Facebook's download. Its title only says who did what."""
    data = record.get("data")
    if "timestamp" not in record or not isinstance(data, list):
        return None
    if not all(isinstance(field, dict) and len(field) <= 1 for field in data):
        return None
    fields = {name: value for field in data for name, value in field.items()}
    if isinstance(comment := fields.get("comment"), dict):
        return {"timestamp": record["timestamp"], "comment": "", **comment}
    return {"timestamp": record["timestamp"], "post": fields.get("post", "")}


def telegram_messages(chat: Record) -> list[Record] | None:
    """The messages of a chat that Telegram Desktop exported, each with all that is known of it."""
    if chat.get("type") not in _TELEGRAM_CHATS or not isinstance(chat.get("messages"), list):
        return None
    # A private chat is named after a person.
    community = chat.get("name") if chat["type"] in _TELEGRAM_COMMUNITIES else None
    context = {"platform": "telegram", "telegram_chat": chat.get("id"), "community": community}
    threads: dict[str | None, str | None] = {}
    messages = []
    for message in (one for one in chat["messages"] if isinstance(one, dict)):
        kind = "repost" if "forwarded_from" in message else "post"
        number = identifier(message.get("id"))
        parent = identifier(message.get("reply_to_message_id")) or number
        thread = threads[number] = threads.get(parent, parent)
        messages.append(
            {key: value for key, value in message.items() if key != "title"}  # A song's.
            | context
            | {"kind": "notice" if message.get("type") == "service" else kind, "thread": thread}
        )
    return messages
