"""Write events in the plain JSON-lines layout, which reads back to the same events."""

from typing import Any

from sidewatch.records import AccountRemoval, Deletion, Event, Post, Repost

_NOTICE = {"kind": "notice", "id": None, "created_at": None, "text": None}


def plain_record(event: Event) -> dict[str, Any]:
    match event:
        case Post() | Repost():
            record: dict[str, Any] = {
                "kind": "post" if isinstance(event, Post) else "repost",
                "id": event.id,
                "created_at": event.created_at,
                "text": event.text,
                "platform": event.platform,
            }
            if isinstance(event, Post):
                extras = {
                    "author": event.author,
                    "edited_at": event.edited_at,
                    "lang": event.language,
                    "language": event.language,
                    "link": event.link,
                    "thread": event.thread,
                    "about": event.about,
                    "community": event.community,
                    "country": event.country,
                    "location": event.location,
                    "link_spans": event.links,
                    "telegram_chat": event.chat,
                }
                record |= {key: value for key, value in extras.items() if value}
            return record
        case Deletion():
            return _NOTICE | {"notice": "deletion", "id": event.id, "platform": event.platform}
        case AccountRemoval():
            removed = {"author": event.author, "platform": event.platform}
            return _NOTICE | {"notice": "account_removal"} | removed
        case _:
            return dict(_NOTICE)
