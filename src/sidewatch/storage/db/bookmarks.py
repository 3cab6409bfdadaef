"""Where reading resumes. Save a position only once everything before it is safe."""

from typing import TypeVar

import msgspec
from sqlalchemy import Connection, select

from sidewatch.storage.db.bulk import upsert_rows
from sidewatch.storage.db.schema import bookmarks

Position = TypeVar("Position")


def load_bookmark(
    connection: Connection, dataset: str, source: str, kind: type[Position]
) -> Position | None:
    query = select(bookmarks.c.position)
    saved = connection.scalar(
        query.where(bookmarks.c.dataset == dataset, bookmarks.c.source == source)
    )
    return None if saved is None else msgspec.json.decode(saved, type=kind)


def load_bookmarks(
    connection: Connection, dataset: str, prefix: str, kind: type[Position]
) -> dict[str, Position]:
    """Those whose names start with `prefix`, by the rest of the name."""
    query = select(*bookmarks.c["source", "position"]).where(
        bookmarks.c.dataset == dataset, bookmarks.c.source.startswith(prefix)
    )
    return {
        name.removeprefix(prefix): msgspec.json.decode(saved, type=kind)
        for name, saved in connection.execute(query)
    }


def save_bookmark(connection: Connection, dataset: str, source: str, position: object) -> None:
    row = {"dataset": dataset, "source": source, "position": msgspec.json.encode(position).decode()}
    upsert_rows(connection, bookmarks, [row])


def delete_bookmark(connection: Connection, dataset: str, source: str) -> None:
    connection.execute(bookmarks.delete().filter_by(dataset=dataset, source=source))
