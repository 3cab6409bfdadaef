"""Note the conversation behind an alarm that would be a signal, were its posts independent."""

import hashlib
from datetime import datetime

from msgspec.structs import replace

from sidewatch.buckets import hour_start
from sidewatch.records import BusyConversation, Subject
from sidewatch.signals.posts import Posts


def busy_conversation(
    dataset: str, subject: Subject, posts: Posts, now: datetime
) -> BusyConversation:
    """The largest conversation among a series' posts."""
    key, thread = posts.busiest_conversation()
    hours, figures = [row.hour for row in thread.rows], thread.figures
    return BusyConversation(
        id=hashlib.sha256(f"{dataset}\n{key}".encode()).hexdigest()[:12],
        kind=subject.kind,
        concept=subject.concept,
        name=subject.name,
        concepts=tuple(sorted(filter(None, {subject.concept, subject.drug, subject.effect}))),
        started_at=hour_start(min(hours)),
        ended_at=hour_start(max(hours) + 1),
        noticed_at=now,
        posts=figures.posts,
        authors=figures.authors,
        reports=figures.reports,
        serious=figures.serious,
    )


def merged(known: BusyConversation, new: BusyConversation) -> BusyConversation:
    """One entry for a conversation that was seen again, later or in another series."""
    return replace(
        max(known, new, key=lambda one: one.authors * (3 if one.kind == "pair" else 1)),
        concepts=tuple(sorted({*known.concepts, *new.concepts})),
        started_at=min(known.started_at, new.started_at),
        ended_at=max(known.ended_at, new.ended_at),
        noticed_at=known.noticed_at,
    )
