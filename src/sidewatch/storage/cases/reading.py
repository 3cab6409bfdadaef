"""Read whole cases, given their keys."""

from collections.abc import Sequence
from datetime import datetime

from more_itertools import map_reduce
from msgspec import Struct
from sqlalchemy import Connection, Label, select, tuple_

from sidewatch.records import Analysis
from sidewatch.storage.cases.findings import Finding
from sidewatch.storage.cases.reviews import read_kept_texts, read_reviewed, with_words
from sidewatch.storage.cases.tables import Status, findings, unannounced_cases
from sidewatch.storage.db.bulk import select_among
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.posts.evidence import evidence_by_key


class StoredCase(Struct, frozen=True, kw_only=True):
    key: int
    created_at: datetime
    status: Status
    corrected: bool
    country: str | None
    findings: list[Finding]
    analysis: Analysis | None
    """With the post's text, for as long as that is kept."""
    link: str | None
    duplicate_of: int | None


def read_cases(connection: Connection, keys: Sequence[int]) -> list[StoredCase]:
    """In the order of their keys. A key that is no case's is passed over."""
    query = select(findings, _first_with_same("wording"), _first_with_same("retelling"))
    found = select_among(connection, query.order_by(findings.c.position), findings.c.post_key, keys)
    rows_by_key = map_reduce((row._mapping for row in found), lambda row: row["post_key"])
    reviewed, analyses = read_reviewed(connection, keys), evidence_by_key(connection, keys)
    for key, (text, link) in read_kept_texts(connection, reviewed).items():
        analyses[key] = with_words(reviewed[key].analysis, text), link

    cases = []
    for key in filter(rows_by_key.__contains__, keys):
        rows = rows_by_key[key]
        analysis, link = analyses.get(key, (None, None))
        # A retelling that adds a drug or an effect is a case of its own.
        retold = [row["same_retelling"] for row in rows]
        case = StoredCase(
            key=key,
            created_at=rows[0]["created_at"],
            status=rows[0]["status"],
            corrected=key in reviewed and reviewed[key].corrected,
            country=rows[0]["country"],
            findings=[Finding(**{f: row[f] for f in Finding.__struct_fields__}) for row in rows],
            analysis=analysis,
            link=link,
            duplicate_of=rows[0]["same_wording"] or (retold[0] if all(retold) else None),
        )
        cases.append(case)
    return cases


def dataset_of(connection: Connection, key: int) -> int | None:
    """The id of the dataset that holds this case."""
    query = select(findings.c.dataset_id).filter_by(post_key=key).limit(1)
    dataset_id: int | None = connection.scalar(query)
    return dataset_id


def take_unannounced(connection: Connection, dataset: Dataset) -> list[int]:
    """The keys of the dataset's cases that subscribers may want to hear of. Each is given once."""
    taken = unannounced_cases.delete().filter_by(dataset_id=dataset.id)
    return sorted(connection.scalars(taken.returning(unannounced_cases.c.post_key)))


def _first_with_same(column: str) -> Label[int]:
    """The key of the earliest other case that shares the column's value, and is not rejected."""
    other = findings.alias()
    order = "created_at", "post_key"
    return (
        select(other.c.post_key)
        .where(other.c[column] == findings.c[column], other.c.status != "rejected")
        .where(tuple_(*other.c[order]) < tuple_(*findings.c[order]))
        .order_by(*other.c[order])
        .limit(1)
        .label(f"same_{column}")
    )
