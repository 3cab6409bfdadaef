"""Posts, their context and their counts."""


def upgrade() -> None:
    pass
