"""Context, slices, epochs, cases and accounts. It runs in one transaction, or not at all."""

from sidewatch.storage.db.migrations.steps_0002 import (
    accounts,
    cases,
    concepts,
    literature,
    posts,
    signals,
)

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    # `concepts` works on the tables of 0001, so it comes before they are rebuilt.
    for step in (concepts, posts, signals, cases, accounts, literature):
        step.upgrade()
