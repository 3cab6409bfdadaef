"""Who has reported which drug-effect pairs over all time, and the running totals of that."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Column, Connection, Integer, LargeBinary, Table, Text, select

from sidewatch.storage.db.bulk import add_to_rows, delete_among, insert_rows, select_among
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.schema import metadata, series, stale_reporters
from sidewatch.storage.db.types import Key

# A reporter is an author, or a long text that several authors posted.
reporters = Table(
    "reporters",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("dataset_id", Integer, nullable=False),
    Column("pairs", LargeBinary, nullable=False),  # Their series' ids.
)

pair_reports = Table(
    "pair_reports",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("series_id", Integer, primary_key=True),
    Column("reports", Integer, nullable=False),
    sqlite_with_rowid=False,
)

drug_reports = Table(
    "drug_reports",
    metadata,
    Column("dataset_id", Integer, primary_key=True),
    Column("drug", Text, primary_key=True),
    Column("reports", Integer, nullable=False),
    sqlite_with_rowid=False,
)

ADVERSE_PAIRS = select(*series.c["id", "drug"]).where(
    series.c.kind == "pair", series.c.country == "", ~series.c.effect.startswith("situation:")
)

_decode_marks = msgspec.msgpack.Decoder(tuple[set[int], set[int]]).decode
_decode_pairs = msgspec.msgpack.Decoder(set[int]).decode


class ReportCounts(NamedTuple):
    """The distinct reporters of each pair, by series id, and of each drug or class."""

    by_pair: Mapping[int, int]
    by_drug: Mapping[str, int]


class Marks(NamedTuple):
    """Some entries of the log, and whose reports they say have changed."""

    entries: list[int]
    authors: set[int]
    wordings: set[int]


def totals_are_behind(connection: Connection, dataset: Dataset) -> bool:
    waiting = select(stale_reporters.c.id).filter_by(dataset_id=dataset.id)
    return connection.scalar(waiting.limit(1)) is not None


def oldest_marks(connection: Connection, dataset: Dataset, enough_authors: int) -> Marks:
    marks = Marks([], set(), set())
    query = select(*stale_reporters.c["id", "marks"]).filter_by(dataset_id=dataset.id)
    with connection.execute(query.order_by("id").execution_options(yield_per=100)) as rows:
        for entry, packed in rows:
            authors, wordings = _decode_marks(packed)
            marks.entries.append(entry)
            marks.authors.update(authors)
            marks.wordings.update(wordings)
            if len(marks.authors) >= enough_authors:
                break
    return marks


def take_marks(connection: Connection, marks: Marks) -> bool:
    """Take them off the log, unless another process has counted some of them meanwhile."""
    entry = stale_reporters.c.id
    still_logged = list(select_among(connection, select(entry), entry, marks.entries))
    if len(still_logged) < len(marks.entries):
        return False
    delete_among(connection, entry, marks.entries)
    return True


def drugs_of_pairs(connection: Connection, series_ids: Iterable[int]) -> dict[int, str]:
    """For those of the series that are pairs of a drug and an adverse effect."""
    return dict(select_among(connection, ADVERSE_PAIRS, series.c.id, series_ids))


def reported_pairs(connection: Connection, keys: Iterable[int]) -> dict[int, set[int]]:
    rows = select_among(connection, select(*reporters.c["key", "pairs"]), reporters.c.key, keys)
    return {key: _decode_pairs(pairs) for key, pairs in rows}


def replace_reporters(
    connection: Connection, dataset: Dataset, pairs_of: Mapping[int, Collection[int]]
) -> None:
    """One who has no pairs left loses the row."""
    delete_among(connection, reporters.c.key, pairs_of)
    rows = [
        {"key": key, "dataset_id": dataset.id, "pairs": msgspec.msgpack.encode(sorted(pairs))}
        for key, pairs in pairs_of.items()
        if pairs
    ]
    insert_rows(connection, reporters, rows)


def add_to_totals(connection: Connection, dataset: Dataset, more: ReportCounts) -> None:
    totals: dict[Column[Any], Mapping[Any, int]] = {
        pair_reports.c.series_id: more.by_pair,
        drug_reports.c.drug: more.by_drug,
    }
    for column, steps in totals.items():
        rows = [
            {"dataset_id": dataset.id, column.name: key, "reports": step}
            for key, step in steps.items()
            if step
        ]
        add_to_rows(connection, column.table, rows)


def read_totals(connection: Connection, dataset: Dataset) -> ReportCounts:
    totals = []
    for column in (pair_reports.c.series_id, drug_reports.c.drug):
        reports = column.table.c.reports
        query = select(column, reports).where(reports > 0).filter_by(dataset_id=dataset.id)
        totals.append(dict(connection.execute(query.order_by(column)).all()))
    return ReportCounts(*totals)
