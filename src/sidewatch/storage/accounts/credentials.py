"""Browsers' sessions and programs' tokens. Only a digest of each secret is stored."""

import hashlib
import secrets
from datetime import datetime
from typing import Literal

from msgspec import Struct
from sqlalchemy import Column, Connection, Table, Text, select

from sidewatch.storage.db.schema import metadata
from sidewatch.storage.db.types import Time

Kind = Literal["session", "token"]

credentials = Table(
    "credentials",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    # An account's name, or a mark of the shared token that the session was opened with.
    Column("holder", Text, nullable=False),
    Column("label", Text),
    Column("created_at", Time, nullable=False),
    Column("expires_at", Time),
)


class Token(Struct, frozen=True):
    account: str
    label: str
    created_at: datetime


def issue(
    connection: Connection,
    kind: Kind,
    holder: str,
    now: datetime,
    *,
    label: str | None = None,
    expires_at: datetime | None = None,
) -> str:
    """Return the new secret, which cannot be read back."""
    secret = secrets.token_urlsafe()
    connection.execute(credentials.delete().where(credentials.c.expires_at <= now))
    row = {"kind": kind, "holder": holder, "label": label, "expires_at": expires_at}
    connection.execute(credentials.insert().values(digest=digest(secret), created_at=now, **row))
    return secret


def holder_of(connection: Connection, kind: Kind, secret: str, now: datetime) -> str | None:
    query = select(credentials.c.holder).filter_by(digest=digest(secret), kind=kind)
    valid = credentials.c.expires_at.is_(None) | (credentials.c.expires_at > now)
    holder: str | None = connection.scalar(query.where(valid))
    return holder


def all_tokens(connection: Connection) -> list[Token]:
    query = select(*credentials.c["holder", "label", "created_at"]).filter_by(kind="token")
    return [Token(*row) for row in connection.execute(query.order_by("holder", "label"))]


def revoke(connection: Connection, **matching: str) -> int:
    """Delete those whose columns have these values, and return how many there were."""
    return connection.execute(credentials.delete().filter_by(**matching)).rowcount


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
