"""Who wants to hear of what. Only `read_destination` ever reads a secret back."""

from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from sqlalchemy import Boolean, Column, Connection, Integer, Table, Text, select

from sidewatch.errors import SidewatchError
from sidewatch.records import Driver, SituationType
from sidewatch.storage.db.bulk import delete_among, select_among, upsert_rows
from sidewatch.storage.db.schema import metadata, series
from sidewatch.storage.db.types import Time

Health = Literal["also", "only", "never"]
CaseKind = Literal["serious", "situations", SituationType]

subscriptions = Table(
    "subscriptions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text),
    Column("to", Text, nullable=False),
    Column("signed", Boolean, nullable=False),
    Column("interest", Text, nullable=False),  # JSON
    Column("digest_hour", Integer),
    Column("created_at", Time, nullable=False),
    Column("last_sent_at", Time),
    Column("error", Text),
    Column("url", Text, nullable=False),
    Column("secret", Text),
    Column("failed_rounds", Integer, nullable=False, default=0),
    Column("leased_by", Text),
    Column("leased_until", Time),
)

# The open signals whose subjects a subscriber follows, and whether each has been told of yet.
followed_signals = Table(
    "followed_signals",
    metadata,
    Column("subscription_id", Text, primary_key=True),
    Column("signal_id", Text, primary_key=True),
    Column("told", Boolean, nullable=False),
)


class Interest(Struct, frozen=True, kw_only=True):
    """A signal must be about one of the `subjects`, if there are any, and meet all the rest."""

    subjects: dict[str, str] = {}
    """Names, by concept id."""
    driver: Driver | None = None
    serious: bool = False
    dataset: str | None = None
    closed: bool = False
    """Whether to hear when a signal ends."""
    health: Health = "also"
    """Whether to hear of silent collectors, and of a dataset that cannot be judged."""
    cases: tuple[CaseKind, ...] = ()
    """The kinds of single case to hear of too, if they are about one of the `subjects`."""
    countries: tuple[str, ...] = ()
    """If there are any, only what is from one of them. ISO 3166-1 alpha-2."""
    conversations: bool = False
    """Whether to hear of busy conversations too."""

    def __str__(self) -> str:
        subjects = ", ".join(self.subjects.values()) or "every signal"
        parts = (
            "the service's health" if self.health == "only" else subjects,
            self.countries and f"from {', '.join(self.countries)}",
            self.driver and f"driven by {self.driver}",
            self.serious and "serious",
            self.cases and f"new cases: {', '.join(self.cases)}".replace("_", " "),
            self.conversations and "busy conversations",
            self.dataset and f"in {self.dataset}",
        )
        return "; ".join(part for part in parts if part)


class Subscription(Struct, frozen=True, kw_only=True):
    """Safe to show: `to` says where messages go without giving the way in."""

    id: str
    name: str | None
    to: str
    signed: bool
    interest: Interest
    digest_hour: int | None
    """The UTC hour of the daily digest. Without one, each message goes at once."""
    created_at: datetime
    last_sent_at: datetime | None = None
    error: str | None = None
    """Why the latest round of delivery failed, if it did."""
    pending: int = 0
    failed: int = 0


class Destination(Struct, frozen=True):
    """A signed webhook if it has a `secret`, and otherwise a service that Apprise knows."""

    url: str
    secret: str | None = None

    def __repr__(self) -> str:
        return "Destination(...)"


_SHOWN = [name for name in Subscription.__struct_fields__ if name in subscriptions.c]


def save_subscription(
    connection: Connection, subscription: Subscription, destination: Destination
) -> None:
    row = {name: getattr(subscription, name) for name in _SHOWN}
    row["interest"] = msgspec.json.encode(subscription.interest).decode()
    _close_to_others(connection)
    connection.execute(subscriptions.insert(), row | msgspec.structs.asdict(destination))


def all_subscriptions(connection: Connection) -> list[Subscription]:
    """Oldest first, without the outbox's counts."""
    query = select(*subscriptions.c[*_SHOWN]).order_by(*subscriptions.c["created_at", "id"])
    return [
        Subscription(**{**row, "interest": msgspec.json.decode(row["interest"], type=Interest)})
        for row in connection.execute(query).mappings()
    ]


def find_subscription(connection: Connection, id_or_name: str) -> Subscription:
    for subscription in all_subscriptions(connection):
        if id_or_name in (subscription.id, subscription.name):
            return subscription
    # Not quoted, since it may be a destination that was pasted in by mistake.
    raise SidewatchError("No subscription has that id or name. See `sidewatch subscribe list`.")


def read_destination(connection: Connection, subscription_id: str) -> Destination:
    query = select(*subscriptions.c["url", "secret"]).where(subscriptions.c.id == subscription_id)
    return Destination(*connection.execute(query).one())


def update_subscription(connection: Connection, subscription_id: str, **values: Any) -> None:
    this = subscriptions.c.id == subscription_id
    connection.execute(subscriptions.update().where(this).values(**values))


def delete_subscription(connection: Connection, subscription_id: str) -> None:
    delete_among(connection, subscriptions.c.id, [subscription_id])
    delete_among(connection, followed_signals.c.subscription_id, [subscription_id])


def read_followed(
    connection: Connection, signal_ids: Collection[str]
) -> dict[str, dict[str, bool]]:
    """Whether each signal has been told of, by subscription."""
    followed: dict[str, dict[str, bool]] = {}
    rows = select_among(
        connection, select(followed_signals), followed_signals.c.signal_id, signal_ids
    )
    for subscription_id, signal_id, told in rows:
        followed.setdefault(subscription_id, {})[signal_id] = told
    return followed


def follow(connection: Connection, subscription_id: str, told: Mapping[str, bool]) -> None:
    rows = [{"subscription_id": subscription_id, "signal_id": s, "told": told[s]} for s in told]
    upsert_rows(connection, followed_signals, rows)


def unfollow(connection: Connection, signal_ids: Collection[str]) -> None:
    delete_among(connection, followed_signals.c.signal_id, signal_ids)


def counted_labels(connection: Connection) -> dict[str, str]:
    """The names of the classifiers' series, by concept."""
    query = select(*series.c["concept", "name"]).where(series.c.kind == "label")
    return dict(connection.execute(query).all())


def _close_to_others(connection: Connection) -> None:
    """A SQLite file is usually born readable by every account, and now it will hold a secret."""
    if connection.dialect.name == "sqlite":
        for suffix in ("", "-wal", "-shm"):
            file = Path(f"{connection.engine.url.database}{suffix}")
            if file.exists() and (mode := file.stat().st_mode) & 0o007:
                file.chmod(mode & ~0o007)
