"""Accounts, sessions and tokens."""

from alembic import op
from sqlalchemy import Column, PrimaryKeyConstraint, Text

from sidewatch.storage.db.types import Key, Time


def upgrade() -> None:
    op.create_table(
        "accounts",
        Column("name", Text, nullable=False),
        Column("role", Text, nullable=False),
        Column("created_at", Time, nullable=False),
        Column("password_hash", Text, nullable=False),
        PrimaryKeyConstraint("name", name="pk_accounts"),
    )
    op.create_table(
        "credentials",
        Column("digest", Text, nullable=False),
        Column("kind", Text, nullable=False),
        Column("holder", Text, nullable=False),
        Column("label", Text),
        Column("created_at", Time, nullable=False),
        Column("expires_at", Time),
        PrimaryKeyConstraint("digest", name="pk_credentials"),
    )
    op.create_table(
        "sign_in_attempts",
        Column("id", Key, nullable=False),
        Column("name", Text, nullable=False),
        Column("address", Text, nullable=False),
        Column("at", Time, nullable=False),
        PrimaryKeyConstraint("id", name="pk_sign_in_attempts"),
    )
