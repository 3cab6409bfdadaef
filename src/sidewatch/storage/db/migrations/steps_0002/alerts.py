"""Subscriptions and their messages."""


def upgrade() -> None:
    pass
