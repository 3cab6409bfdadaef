"""People, and the role of each."""

from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Column, Connection, Table, Text, exists, select

from sidewatch.storage.db.schema import metadata
from sidewatch.storage.db.types import Time

Role = Literal["viewer", "reviewer", "admin"]
"""Each may do all that those before it may."""

accounts = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("created_at", Time, nullable=False),
    Column("password_hash", Text, nullable=False),
)


class Account(Struct, frozen=True):
    name: str
    role: Role
    created_at: datetime


_SHOWN = select(*accounts.c[Account.__struct_fields__]).order_by(accounts.c.name)


def any_account(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists().select_from(accounts))))


def all_accounts(connection: Connection) -> list[Account]:
    return [Account(*row) for row in connection.execute(_SHOWN)]


def find_account(connection: Connection, name: str) -> Account | None:
    row = connection.execute(_SHOWN.filter_by(name=name)).first()
    return Account(*row) if row else None


def read_password_hash(connection: Connection, name: str) -> str | None:
    stored: str | None = connection.scalar(select(accounts.c.password_hash).filter_by(name=name))
    return stored


def save_account(connection: Connection, account: Account, password_hash: str) -> None:
    connection.execute(accounts.insert().values(**asdict(account), password_hash=password_hash))


def update_account(connection: Connection, name: str, **values: str) -> None:
    connection.execute(accounts.update().filter_by(name=name).values(**values))


def delete_account(connection: Connection, name: str) -> None:
    connection.execute(accounts.delete().filter_by(name=name))
