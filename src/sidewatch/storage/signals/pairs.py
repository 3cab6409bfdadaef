"""The disproportionality table of drug-effect pairs, and the reports that it is made from."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from msgspec import Struct
from sqlalchemy import Boolean, Column, Connection, Double, Integer, Table, select

from sidewatch.storage.db.bulk import insert_rows
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import within
from sidewatch.storage.db.schema import mentions, metadata, series


class PairStatistics(Struct, frozen=True, gc=False):
    """Exploratory. A ratio that has no finite value is None."""

    concept: str
    name: str
    drug: str
    effect: str
    n: int
    n_drug: int
    n_effect: int
    n_total: int
    expected: float
    prr: float | None
    prr025: float | None
    prr975: float | None
    ror: float | None
    ror025: float | None
    ror975: float | None
    ic: float
    ic025: float
    ic975: float
    ebgm: float
    eb05: float
    eb95: float
    known: bool | None
    """Whether the user's list has this effect for the drug; None if it lacks the drug."""


_SUBJECT, _COUNTS, _RATIOS = (
    PairStatistics.__struct_fields__[part] for part in (slice(4), slice(4, 8), slice(8, -1))
)

pair_statistics = Table(
    "pair_statistics",
    metadata,
    Column("series_id", Integer, primary_key=True, autoincrement=False),
    Column("dataset_id", Integer, nullable=False, index=True),
    *(Column(name, Integer, nullable=False) for name in _COUNTS),
    *(Column(name, Double) for name in _RATIOS),
    Column("known", Boolean),
)


def pair_reports(
    connection: Connection, dataset: Dataset, since: datetime | None, until: datetime | None
) -> Sequence[Sequence[int]]:
    """The series id, author and wording of each personal report of a pair."""
    pairs = select(series.c.id).where(series.c.dataset_id == dataset.id, series.c.kind == "pair")
    query = select(*mentions.c["series_id", "author", "wording"]).where(
        mentions.c.series_id.in_(pairs), mentions.c.report, *within(mentions.c.hour, since, until)
    )
    return connection.execute(query).all()


def read_pair_statistics(connection: Connection, dataset: Dataset) -> list[PairStatistics]:
    """The most disproportionate first."""
    query = (
        select(*series.c[_SUBJECT], *pair_statistics.c[*_COUNTS, *_RATIOS, "known"])
        .join_from(pair_statistics, series, series.c.id == pair_statistics.c.series_id)
        .where(pair_statistics.c.dataset_id == dataset.id)
    )
    return ranked(PairStatistics(*row) for row in connection.execute(query))


def ranked(pairs: Iterable[PairStatistics]) -> list[PairStatistics]:
    return sorted(pairs, key=lambda pair: (-pair.ic025, pair.concept))


def replace_pair_statistics(
    connection: Connection, dataset: Dataset, pairs: dict[int, PairStatistics]
) -> None:
    """`pairs` is keyed by series id."""
    connection.execute(pair_statistics.delete().where(pair_statistics.c.dataset_id == dataset.id))
    rows = [
        {"series_id": series_id, "dataset_id": dataset.id}
        | {name: getattr(pair, name) for name in (*_COUNTS, *_RATIOS, "known")}
        for series_id, pair in pairs.items()
    ]
    insert_rows(connection, pair_statistics, rows)
