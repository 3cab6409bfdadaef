"""Rewrite SQLite's tables of text, so that no stray copy of an erased row is left.

SQLite zeroes a deleted row, but not the copy that it may have left when it moved that row to
another page. About one row in 3,000 has such a copy. Pages that become empty are zeroed whole, and
adding rows at a table's end moves nothing. So the rows are taken from the front and put at the end.
"""

from datetime import datetime

from sqlalchemy import Connection, Table, text

from sidewatch.buckets import DAY
from sidewatch.storage.cases.tables import confirmed_texts
from sidewatch.storage.db.bookmarks import delete_bookmark, load_bookmark, save_bookmark
from sidewatch.storage.db.datasets import all_datasets
from sidewatch.storage.db.erasure import FIRST_ERASURE
from sidewatch.storage.db.schema import evidence
from sidewatch.storage.db.store import Store

ROWS_AT_ONCE = 10_000
_LAST_ROW = "", "rewriting"
"""The bookmark of the last row that a rewrite under way has to move."""


def rewrite_texts(store: Store, now: datetime) -> None:
    """A small table at once, and a large one a day after the first erasure.

    With a live dataset, whose runner calls often and has alerts to send, each call does one part.
    """
    while True:
        with store.read() as connection:
            if not _is_due(connection, now):
                return
            live = any(dataset.live for dataset in all_datasets(connection))
        with store.write() as connection:
            _rewrite_a_part(connection)
        if live:
            return
        store.give_way()


def _is_due(connection: Connection, now: datetime) -> bool:
    if load_bookmark(connection, *_LAST_ROW, int) is not None:
        return True
    first = load_bookmark(connection, *FIRST_ERASURE, datetime)
    return first is not None and (abs(now - first) >= DAY or _end_of_part(connection) is None)


def _rewrite_a_part(connection: Connection) -> None:
    last = load_bookmark(connection, *_LAST_ROW, int)
    if last is None:
        delete_bookmark(connection, *FIRST_ERASURE)
        _move_to_the_end(connection, confirmed_texts, None)
        last = connection.scalar(text("SELECT max(rowid) FROM evidence")) or 0
    end = _end_of_part(connection)
    _move_to_the_end(connection, evidence, end)
    if end is None or end >= last:
        delete_bookmark(connection, *_LAST_ROW)
    else:
        save_bookmark(connection, *_LAST_ROW, last)


def _end_of_part(connection: Connection) -> int | None:
    """None if one part holds the whole table."""
    query = text("SELECT rowid FROM evidence ORDER BY rowid LIMIT 1 OFFSET :rows")
    end: int | None = connection.scalar(query, {"rows": ROWS_AT_ONCE})
    return end


def _move_to_the_end(connection: Connection, table: Table, last_row: int | None) -> None:
    rows = table.name if last_row is None else f"{table.name} WHERE rowid <= {last_row}"
    for statement in (
        f"CREATE TABLE moved_texts AS SELECT * FROM {rows} ORDER BY rowid",
        f"DELETE FROM {rows}",
        f"INSERT INTO {table.name} SELECT * FROM moved_texts",
        "DROP TABLE moved_texts",
    ):
        connection.exec_driver_sql(statement)
