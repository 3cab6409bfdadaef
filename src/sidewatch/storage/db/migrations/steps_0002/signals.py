"""Signals and what the detector remembers."""


def upgrade() -> None:
    pass
