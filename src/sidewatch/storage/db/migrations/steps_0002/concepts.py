"""Concepts that were split or merged."""


def upgrade() -> None:
    pass
