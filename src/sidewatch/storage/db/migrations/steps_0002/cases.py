"""Cases and their reviews."""


def upgrade() -> None:
    pass
