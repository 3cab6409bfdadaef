"""Look series up by concept or by name."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, Table, func, select, union_all

from sidewatch.records import Subject
from sidewatch.storage.db import schema, views
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import repeats_no_pair
from sidewatch.storage.signals.pairs import PairStatistics

_series = views.series


def about(view: Table, dataset: Dataset, concepts: Collection[str]) -> ColumnElement[bool]:
    """Rows of the concepts' own series and of their pairs; with no concepts, all the dataset's."""
    if not concepts:
        return view.c.dataset_id == dataset.id
    series = schema.series
    ids = select(series.c.id).filter_by(dataset_id=dataset.id)
    # SQLite would read every series for an OR, but takes an index for each part of a union.
    parts = (ids.where(column.in_(concepts)) for column in series.c["concept", "drug", "effect"])
    return view.c.series_id.in_(union_all(*parts))


def find_series(
    connection: Connection, dataset: Dataset, concept: str, country: str | None = None
) -> tuple[int, Subject] | None:
    """With a country, its slice, which not every series has."""
    query = select(*schema.series.c["id", *Subject.__struct_fields__]).filter_by(
        country=country or ""
    )
    row = connection.execute(query.filter_by(dataset_id=dataset.id, concept=concept)).first()
    return (row[0], Subject(*row[1:])) if row else None


def match_series(
    connection: Connection,
    dataset: Dataset,
    phrase: str,
    meant: Collection[str],
    perhaps: Collection[str],
    limit: int,
    offset: int = 0,
) -> list[Subject]:
    """The concepts `meant`, then those `perhaps` meant or named with the phrase, pairs last."""
    concept, name = _series.c.concept, _series.c.name
    query = (
        select(*_series.c[Subject.__struct_fields__])
        .filter_by(dataset_id=dataset.id)
        .where(concept.in_([*meant, *perhaps]) | name.icontains(phrase, autoescape=True))
        .order_by(concept.not_in(meant), _series.c.kind == "pair", func.length(name), _series.c.id)
    )
    return [Subject(*row) for row in connection.execute(query.limit(limit).offset(offset))]


def names_of(connection: Connection, dataset: Dataset, concepts: Collection[str]) -> dict[str, str]:
    query = select(*_series.c["concept", "name"]).filter_by(dataset_id=dataset.id)
    found = connection.execute(query.where(_series.c.concept.in_(concepts)))
    return {row.concept: row.name for row in found}


def statistics_about(
    connection: Connection, dataset: Dataset, concepts: Collection[str], limit: int, offset: int = 0
) -> list[PairStatistics]:
    """The most disproportionate first."""
    view = views.pair_statistics
    query = select(*view.c[PairStatistics.__struct_fields__]).order_by(
        view.c.ic025.desc(), view.c.series_id
    )
    query = query.where(about(view, dataset, concepts), repeats_no_pair(view, concepts))
    return [PairStatistics(*row) for row in connection.execute(query.limit(limit).offset(offset))]
