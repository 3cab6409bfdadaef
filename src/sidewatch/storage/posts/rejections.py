"""Records that were set aside: the first by source, line and cause, and the rest by number."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from more_itertools import map_reduce
from sqlalchemy import Connection, select

from sidewatch.records import Rejection
from sidewatch.storage.db.bulk import upsert_rows
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.schema import rejections

MOST_LISTED = 1_000
"""Of one source."""
_MOST_CAUSES = 20
_UNLISTED = -1
"""In place of a line, in the row that stands for a cause's further records."""
_OTHER_CAUSES = "other causes"


def set_aside(
    connection: Connection, dataset: Dataset, rejected: Iterable[Rejection], expires_at: datetime
) -> None:
    """Past those that are listed, a record that is sent twice is counted twice."""
    for source, its in map_reduce(rejected, lambda rejection: rejection.source).items():
        which = {"dataset_id": dataset.id, "source": source}
        query = select(*rejections.c["line", "cause", "records"]).filter_by(**which)
        stored = Counter({(line, cause): n for line, cause, n in connection.execute(query)})
        rows = [
            which | {"line": line, "cause": cause, "records": records, "expires_at": expires_at}
            for (line, cause), records in _added(stored, its).items()
        ]
        upsert_rows(connection, rejections, rows)


def read_rejections(connection: Connection, dataset: Dataset) -> list[Rejection]:
    """Each source's unlisted records come last, in one entry for each cause, with line 0."""
    query = select(*rejections.c["source", "line", "cause", "records"])
    order = rejections.c.source, rejections.c.line == _UNLISTED, *rejections.c["line", "cause"]
    rows = connection.execute(query.filter_by(dataset_id=dataset.id).order_by(*order))
    return [
        Rejection(source, 0, f"{cause} ({records:,} more records, not listed)")
        if line == _UNLISTED
        else Rejection(source, line, cause)
        for source, line, cause, records in rows
    ]


def _added(
    rows: Counter[tuple[int, str]], rejected: Iterable[Rejection]
) -> dict[tuple[int, str], int]:
    changed = set()
    for rejection in rejected:
        row = rejection.line, rejection.cause
        if row in rows:
            continue
        if len(rows) >= MOST_LISTED:
            row = _UNLISTED, rejection.cause
            if row not in rows and len(rows) >= MOST_LISTED + _MOST_CAUSES:
                row = _UNLISTED, _OTHER_CAUSES
        rows[row] += 1
        changed.add(row)
    return {row: rows[row] for row in changed}
