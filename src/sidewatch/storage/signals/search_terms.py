"""The drug names that a dataset was collected by: what the user said, and what to guess from."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, func, select

from sidewatch.storage.db.bookmarks import load_bookmark, save_bookmark
from sidewatch.storage.db.bulk import select_among
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.schema import daily_posts, daily_volume, posts, series
from sidewatch.storage.posts.packing import unpack_mentions

_BOOKMARK = "collected-by"
_SAMPLE = 2_000


def stated_search_terms(connection: Connection, dataset: Dataset) -> list[str] | None:
    """Concept ids, or None if the user has not said."""
    return load_bookmark(connection, dataset.name, _BOOKMARK, list[str] | None)  # type: ignore[arg-type]


def state_search_terms(connection: Connection, dataset: Dataset, terms: list[str] | None) -> None:
    save_bookmark(connection, dataset.name, _BOOKMARK, terms)


def sample_of_drugs(connection: Connection, dataset: Dataset) -> list[set[str]]:
    """For some medical posts, the drugs that each names or is about. Keys are as good as random."""
    about = func.coalesce(posts.c.about, posts.c.thread_about)
    query = select(about, posts.c.mentions).where(posts.c.dataset_id == dataset.id)
    rows = connection.execute(query.order_by(posts.c.key).limit(_SAMPLE))
    sample = [(drug, {m[0] for m in unpack_mentions(packed)[0]}) for drug, packed in rows]
    of_drugs = select(*series.c["id", "concept"]).filter_by(kind="drug")
    mentioned = {series_id for _, ids in sample for series_id in ids}
    named = dict(select_among(connection, of_drugs, series.c.id, mentioned))
    return [
        {named[series_id] for series_id in ids if series_id in named} | ({drug} if drug else set())
        for drug, ids in sample
    ]


def count_posts(connection: Connection, dataset: Dataset) -> tuple[int, int]:
    """How many posts passed the gate, and how many were seen."""
    medical, seen = (
        int(connection.scalar(select(func.sum(t.c.posts)).where(t.c.dataset_id == dataset.id)) or 0)
        for t in (daily_posts, daily_volume)
    )
    return medical, seen


def series_of_terms(
    connection: Connection, dataset: Dataset, terms: Collection[str]
) -> Sequence[Any]:
    """The id, concept and drug of the series of these drugs or classes, and of their pairs."""
    query = select(*series.c["id", "concept", "drug"]).filter_by(dataset_id=dataset.id, country="")
    sides = series.c["concept", "drug"]
    return [row for side in sides for row in select_among(connection, query, side, terms)]
