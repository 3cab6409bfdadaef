"""Put messages in the outbox, now or with the day's digest, in the caller's transaction."""

from datetime import datetime
from uuid import NAMESPACE_URL, uuid5

from sqlalchemy import Connection

from sidewatch.alerts import messages
from sidewatch.buckets import DAY, HOUR, floor
from sidewatch.storage.alerts import outbox
from sidewatch.storage.alerts.outbox import Message
from sidewatch.storage.alerts.subscriptions import Subscription


def queue(
    connection: Connection,
    subscription: Subscription,
    topic: str,
    stage: str,
    message: Message,
    now: datetime,
) -> None:
    """A `topic` is a signal or a silence. Each `stage` of it is sent to a subscriber only once."""
    if subscription.digest_hour is None:
        outbox.enqueue(
            connection, subscription.id, _id(subscription.id, topic, stage), message, now
        )
    else:
        queue_digests(connection, now)  # Or this could replace an item that is due, and put it off.
        offset = subscription.digest_hour * HOUR
        due_at = floor(now - offset, DAY) + DAY + offset
        outbox.hold_for_digest(connection, subscription.id, topic, message, due_at)


def queue_digests(connection: Connection, now: datetime) -> None:
    for subscription_id, items in outbox.take_digests(connection, now).items():
        id = _id(subscription_id, *(f"{item.title}@{item.timestamp}" for item in items))
        outbox.enqueue(connection, subscription_id, id, messages.digest(items, now), now)


def _id(*parts: str) -> str:
    return str(uuid5(NAMESPACE_URL, "/".join(parts)))
