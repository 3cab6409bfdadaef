"""The disproportionality table of drug-effect pairs, and the reports that it is made from."""

from datetime import datetime

from more_itertools import chunked
from msgspec import Struct
from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    Double,
    Integer,
    Table,
    case,
    func,
    null,
    select,
    union_all,
)

from sidewatch.records import GROUPING_PREFIXES
from sidewatch.storage.db.bulk import insert_rows
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import within
from sidewatch.storage.db.schema import mention_rows, metadata, posts, series
from sidewatch.storage.signals.reporters import ADVERSE_PAIRS, ReportCounts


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

    @property
    def is_grouped(self) -> bool:
        """Whether it is of a class or a group, and so repeats other pairs' reports."""
        return self.drug.startswith(GROUPING_PREFIXES) or self.effect.startswith(GROUPING_PREFIXES)


_ROWS_AT_ONCE = 5_000
_COUNTS, _RATIOS = PairStatistics.__struct_fields__[4:8], PairStatistics.__struct_fields__[8:-1]

pair_statistics = Table(
    "pair_statistics",
    metadata,
    Column("series_id", Integer, primary_key=True, autoincrement=False),
    Column("dataset_id", Integer, nullable=False, index=True),
    *(Column(name, Integer, nullable=False) for name in _COUNTS),
    *(Column(name, Double) for name in _RATIOS),
    Column("known", Boolean),
)


def count_reports(
    connection: Connection, dataset: Dataset, since: datetime | None, until: datetime | None
) -> ReportCounts:
    """From the mentions, for a period or a moment that the running totals cannot tell of.

    As in `counting.voices`, everyone who posted the same long text is one reporter.
    """
    effects = ADVERSE_PAIRS.where(series.c.dataset_id == dataset.id).subquery()
    reports = (
        select(*effects.c, *posts.c["author", "wording"])
        .join_from(effects, mention_rows, mention_rows.c.series_id == effects.c.id)
        .join(posts, posts.c.key == mention_rows.c.post_key)
        .where(mention_rows.c.report, *within(mention_rows.c.hour, since, until))
        .cte("reports")
    )
    copied = (
        select(reports.c.wording)
        .where(reports.c.wording.is_not(None))
        .group_by(reports.c.wording)
        .having(func.min(reports.c.author) != func.max(reports.c.author))
    )
    voice = case((reports.c.wording.in_(copied), reports.c.wording), else_=reports.c.author)
    told = select(reports.c.id, reports.c.drug, voice.label("voice")).distinct().cte("told")
    by_pair = select(told.c.id, null(), func.count()).group_by(told.c.id)
    by_drug = select(null(), told.c.drug, func.count(told.c.voice.distinct())).group_by(told.c.drug)
    rows = connection.execute(union_all(by_pair, by_drug)).all()
    return ReportCounts(
        {pair: n for pair, _, n in rows if pair}, {drug: n for _, drug, n in rows if drug}
    )


def replace_pair_statistics(
    connection: Connection, dataset: Dataset, pairs: dict[int, PairStatistics]
) -> None:
    """`pairs` is keyed by series id."""
    connection.execute(pair_statistics.delete().where(pair_statistics.c.dataset_id == dataset.id))
    rows = (
        {"series_id": series_id, "dataset_id": dataset.id}
        | {name: getattr(pair, name) for name in (*_COUNTS, *_RATIOS, "known")}
        for series_id, pair in pairs.items()
    )
    for some in chunked(rows, _ROWS_AT_ONCE):
        insert_rows(connection, pair_statistics, some)
