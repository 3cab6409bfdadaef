"""Recent attempts to sign in that have not succeeded."""

from datetime import datetime

from sqlalchemy import Column, Connection, Table, Text, func, select

from sidewatch.storage.accounts.credentials import digest
from sidewatch.storage.db.schema import metadata
from sidewatch.storage.db.types import Key, Time

# Digests, since people type their password in the name's place, and an address is personal.
sign_in_attempts = Table(
    "sign_in_attempts",
    metadata,
    Column("id", Key, primary_key=True),
    Column("name", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("at", Time, nullable=False),
)


def note_attempt(connection: Connection, name: str, address: str, now: datetime) -> None:
    row = {"name": digest(name), "address": digest(address), "at": now}
    connection.execute(sign_in_attempts.insert().values(**row))


def count_attempts(connection: Connection, **matching: str) -> int:
    """Those for a `name`, from an `address`, or both."""
    query = select(func.count()).select_from(sign_in_attempts).filter_by(**_digests(matching))
    return connection.execute(query).scalar_one()


def forget_attempts(connection: Connection, **matching: str) -> None:
    connection.execute(sign_in_attempts.delete().filter_by(**_digests(matching)))


def expire_attempts(connection: Connection, before: datetime) -> None:
    connection.execute(sign_in_attempts.delete().where(sign_in_attempts.c.at <= before))


def _digests(values: dict[str, str]) -> dict[str, str]:
    return {column: digest(value) for column, value in values.items()}
