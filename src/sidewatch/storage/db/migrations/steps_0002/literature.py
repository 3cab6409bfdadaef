"""Case reports and their word index."""


def upgrade() -> None:
    pass
