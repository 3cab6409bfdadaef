"""Accounts, sessions and tokens."""


def upgrade() -> None:
    pass
