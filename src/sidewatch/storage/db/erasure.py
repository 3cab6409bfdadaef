"""Remember that text was erased, since SQLite's files need more than a DELETE to forget it."""

from datetime import UTC, datetime

from sqlalchemy import Connection

from sidewatch.storage.db.bookmarks import load_bookmark, save_bookmark
from sidewatch.storage.db.store import SCRUB_ON_COMMIT

FIRST_ERASURE = "", "erasure"
"""The bookmark of the earliest erasure since the tables of text were last rewritten."""


def note_erasure(connection: Connection) -> None:
    """Call it in any transaction that deletes a post's text."""
    if connection.dialect.name == "sqlite":
        connection.info[SCRUB_ON_COMMIT] = True
        if load_bookmark(connection, *FIRST_ERASURE, datetime) is None:
            save_bookmark(connection, *FIRST_ERASURE, datetime.now(UTC))
