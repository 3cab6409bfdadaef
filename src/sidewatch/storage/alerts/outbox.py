"""Messages that are owed to subscribers, and the leases that give each subscriber one sender."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, Literal

import msgspec
from msgspec import Struct
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Index,
    Integer,
    Select,
    Table,
    Text,
    bindparam,
    func,
    select,
)

from sidewatch.storage.alerts.subscriptions import subscriptions, update_subscription
from sidewatch.storage.db.bulk import insert_missing, upsert_rows
from sidewatch.storage.db.schema import metadata
from sidewatch.storage.db.types import Key, Time

outbox = Table(
    "outbox",
    metadata,
    Column("position", Key, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("subscription_id", Text, nullable=False),
    Column("message", Text, nullable=False),  # JSON
    Column("state", Text, nullable=False),
    Column("attempts", Integer, nullable=False, default=0),
    Column("queued_at", Time, nullable=False),
    Column("due_at", Time, nullable=False),
    Column("sent_at", Time),
    Column("error", Text),
    Index(None, "state", "subscription_id", "due_at"),
)

# What waits for a daily digest: the latest word on each topic.
digest_items = Table(
    "digest_items",
    metadata,
    Column("subscription_id", Text, primary_key=True),
    Column("topic", Text, primary_key=True),
    Column("message", Text, nullable=False),  # JSON
    Column("due_at", Time, nullable=False),
)

DELIVERIES = select(
    *outbox.c["id", "subscription_id"],
    subscriptions.c.to.label("destination"),
    *outbox.c["state", "attempts", "queued_at", "sent_at", "error"],
).join_from(outbox, subscriptions, subscriptions.c.id == outbox.c.subscription_id)
"""What dashboards may see of the outbox."""


class Message(Struct, frozen=True):
    """`title` and `text` are plain text for people, and `data` is for programs."""

    type: str
    timestamp: datetime
    title: str
    text: str
    data: dict[str, Any]


class Notification(Struct, frozen=True):
    """One message for one subscriber. Its id is the same on every attempt."""

    id: str
    subscription_id: str
    message: Message
    state: Literal["pending", "sent", "failed"]
    attempts: int
    queued_at: datetime
    due_at: datetime
    sent_at: datetime | None
    error: str | None


class Backlog(Struct, frozen=True):
    """Of the `pending`, `failing` have been tried. The `failed` have been given up on."""

    pending: int
    failing: int
    failed: int


_PENDING = outbox.c.state == "pending"
_UNLEASED = subscriptions.c.leased_until.is_(None) | (
    subscriptions.c.leased_until <= bindparam("now", type_=Time)
)
_OWED = select(outbox.c.subscription_id).where(
    _PENDING, outbox.c.due_at <= bindparam("now", type_=Time)
)
_AWAITING_SENDER = select(subscriptions.c.id).where(_UNLEASED, subscriptions.c.id.in_(_OWED))
_NOTIFICATIONS = select(*outbox.c[*Notification.__struct_fields__])


def enqueue(
    connection: Connection, subscription_id: str, id: str, message: Message, now: datetime
) -> None:
    row = {"id": id, "subscription_id": subscription_id, "message": _encode(message)}
    insert_missing(
        connection, outbox, [row | {"state": "pending", "queued_at": now, "due_at": now}]
    )


def hold_for_digest(
    connection: Connection, subscription_id: str, topic: str, message: Message, due_at: datetime
) -> None:
    row = {"subscription_id": subscription_id, "topic": topic, "message": _encode(message)}
    upsert_rows(connection, digest_items, [row | {"due_at": due_at}])


def take_digests(connection: Connection, now: datetime) -> dict[str, list[Message]]:
    """Remove the items that are due, and return them by subscription."""
    due = digest_items.delete().where(digest_items.c.due_at <= now)
    taken = connection.execute(
        due.returning(*digest_items.c["subscription_id", "topic", "message"])
    )
    digests: dict[str, list[Message]] = {}
    for subscription_id, _, message in sorted(map(tuple, taken)):
        digests.setdefault(subscription_id, []).append(_decode(message))
    return digests


def awaiting_sender(connection: Connection, now: datetime) -> Sequence[str]:
    """The subscriptions that are owed something by now, and that nobody is serving."""
    return connection.scalars(_AWAITING_SENDER, {"now": now}).all()


def take_lease(
    connection: Connection, subscription_id: str, sender: str, now: datetime, until: datetime
) -> bool:
    """Become the subscription's only sender, if it is free and something is still due."""
    free = subscriptions.c.id == subscription_id, _UNLEASED
    if not connection.scalar(
        select(subscriptions.c.id).where(*free).with_for_update(), {"now": now}
    ):
        return False
    # Asked with the lock held: a rival may have finished its round since the caller looked.
    owed = _OWED.where(outbox.c.subscription_id == subscription_id).limit(1)
    if not connection.scalar(owed, {"now": now}):
        return False
    update_subscription(connection, subscription_id, leased_by=sender, leased_until=until)
    return True


def renew_lease(connection: Connection, subscription_id: str, sender: str, until: datetime) -> bool:
    """False if the subscription is gone, or another sender has taken it over."""
    renewal = subscriptions.update().where(*_held(subscription_id, sender))
    return bool(connection.execute(renewal.values(leased_until=until)).rowcount)


def end_lease(
    connection: Connection, subscription_id: str, sender: str, *, error: str | None, sent_any: bool
) -> int:
    """Return how many rounds in a row have now ended without getting anything through."""
    rounds = subscriptions.c.failed_rounds
    ending = subscriptions.update().where(*_held(subscription_id, sender)).returning(rounds)
    values = {"error": error, "failed_rounds": 0 if sent_any else rounds + 1}
    return connection.scalar(ending.values(leased_by=None, leased_until=None, **values)) or 0


def next_pending(
    connection: Connection, subscription_id: str, refused: Collection[str]
) -> Notification | None:
    """The oldest or, once one has been refused, the least tried: no message can block the rest."""
    order = [outbox.c.attempts, outbox.c.position] if refused else [outbox.c.position]
    query = _NOTIFICATIONS.where(*_pending_for(subscription_id), outbox.c.id.not_in(refused))
    return next(iter(_read(connection, query.order_by(*order).limit(1))), None)


def record_sent(connection: Connection, notification: Notification, now: datetime) -> None:
    update_subscription(connection, notification.subscription_id, last_sent_at=now)
    _record_attempt(connection, notification, state="sent", sent_at=now, error=None)


def record_failure(connection: Connection, notification: Notification, error: str) -> None:
    _record_attempt(connection, notification, error=error)


def postpone(
    connection: Connection, subscription_id: str, until: datetime, give_up_before: datetime
) -> None:
    """Put off all that is pending, and give up on what has been failing since long ago."""
    pending = outbox.update().where(*_pending_for(subscription_id))
    connection.execute(pending.values(due_at=until))
    hopeless = outbox.c.queued_at < give_up_before, outbox.c.attempts > 1
    connection.execute(pending.where(*hopeless).values(state="failed"))


def requeue(connection: Connection, subscription_id: str, now: datetime) -> int:
    """Make everything unsent due now, and return how much that is."""
    unsent = outbox.c.subscription_id == subscription_id, outbox.c.state != "sent"
    again = outbox.update().where(*unsent).values(state="pending", queued_at=now, due_at=now)
    return connection.execute(again).rowcount


def backlog(connection: Connection, subscription_id: str | None = None) -> Backlog:
    query = select(
        func.count().filter(_PENDING),
        func.count().filter(_PENDING, outbox.c.attempts > 0),
        func.count().filter(outbox.c.state == "failed"),
    ).where(outbox.c.state.in_(["pending", "failed"]), *_of(subscription_id))
    return Backlog(*connection.execute(query).one())


def recent_notifications(
    connection: Connection, subscription_id: str | None, limit: int
) -> list[Notification]:
    query = _NOTIFICATIONS.where(*_of(subscription_id)).order_by(outbox.c.position.desc())
    return _read(connection, query.limit(limit))


def forget_sent(connection: Connection, before: datetime) -> None:
    connection.execute(outbox.delete().where(outbox.c.state == "sent", outbox.c.sent_at < before))


def discard_orphans(connection: Connection) -> None:
    """Drop the messages of subscriptions that are gone, even if queued during the removal."""
    for table in (outbox, digest_items):
        orphaned = table.c.subscription_id.not_in(select(subscriptions.c.id))
        connection.execute(table.delete().where(orphaned))


def _record_attempt(connection: Connection, notification: Notification, **values: Any) -> None:
    this = outbox.update().where(outbox.c.id == notification.id)
    connection.execute(this.values(attempts=outbox.c.attempts + 1, **values))


def _of(subscription_id: str | None) -> list[ColumnElement[bool]]:
    return [outbox.c.subscription_id == subscription_id] if subscription_id else []


def _pending_for(subscription_id: str) -> list[ColumnElement[bool]]:
    return [_PENDING, *_of(subscription_id)]


def _held(subscription_id: str, sender: str) -> list[ColumnElement[bool]]:
    return [subscriptions.c.id == subscription_id, subscriptions.c.leased_by == sender]


def _read(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[Notification]:
    rows = connection.execute(query).mappings()
    return [Notification(**{**row, "message": _decode(row["message"])}) for row in rows]


def _encode(message: Message) -> str:
    return msgspec.json.encode(message).decode()


def _decode(stored: str) -> Message:
    return msgspec.json.decode(stored, type=Message)
