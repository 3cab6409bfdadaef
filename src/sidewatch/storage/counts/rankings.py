"""Which series are talked of most, and which more than they were."""

from collections.abc import Collection
from math import sqrt
from operator import attrgetter
from typing import Any

from sqlalchemy import (
    CTE,
    ColumnElement,
    Connection,
    Select,
    Subquery,
    Table,
    and_,
    func,
    select,
    union_all,
)

from sidewatch.buckets import DAY, floor
from sidewatch.records import Measure, SeriesKind, Subject
from sidewatch.storage.counts.blocks import BLOCK
from sidewatch.storage.counts.curves import Period, read_collected
from sidewatch.storage.counts.subjects import about
from sidewatch.storage.db import schema, views
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import is_grouping, repeats_no_pair

RECENT_DAYS, USUAL_DAYS = 7, 28
FEWEST_POSTS, LEAST_RATIO, LEAST_SCORE = 5, 1.5, 3.5
_RANKED_BY: dict[SeriesKind, Measure] = {
    "drug": "posts",
    "symptom": "posts",
    "disease": "posts",
    "label": "posts",
    "pair": "reports",
    "class": "posts",
    "group": "posts",
    "syndrome": "posts",
    "situation": "reports",
    "stopping": "reports",
}
_SUMMED = ("posts", "reports", "reactions")
_series, _days = schema.series, views.COUNTS["day"]


class Total(Subject, frozen=True, kw_only=True, gc=False):
    """Daily counts summed, so someone who reports on two days makes two reports."""

    posts: int
    reports: int
    reactions: int


class Rise(Subject, frozen=True, kw_only=True, gc=False):
    """`usual` is what the weeks before would have brought in as much observed time.

    Copies of one long text count as one post here, so that a campaign does not rise.
    """

    posts: int
    usual: float


def top_series(
    connection: Connection,
    dataset: Dataset,
    period: Period,
    kind: SeriesKind,
    *,
    by: Measure = "posts",
    concepts: Collection[str] = (),
    limit: int | None = 10,
    offset: int = 0,
    country: str | None = None,
    sides: tuple[bool, bool] | None = None,
) -> list[Total]:
    """A country ranks only what is counted by country.

    Pairs of classes and groups are left out unless those are among the `concepts`, or `sides` says
    that the drugs are to be classes, the effects groups, or both.
    """
    which = repeats_no_pair(_series, concepts)
    if sides:
        grouped = map(is_grouping, _series.c["drug", "effect"])
        which = and_(
            *(side if wanted else ~side for side, wanted in zip(grouped, sides, strict=True))
        )
    totals = _named(_sums(dataset, period, concepts), which, country).cte()
    query = _leading(totals, kind, by).limit(limit).offset(offset)
    return [Total(**row._mapping) for row in connection.execute(query)]


def top_of_each_kind(
    connection: Connection, dataset: Dataset, period: Period, concepts: Collection[str], limit: int
) -> dict[SeriesKind, list[Total]]:
    """Pairs by their reports and the rest by their posts, in one pass over the counts."""
    totals = _named(_sums(dataset, period, concepts), repeats_no_pair(_series, concepts)).cte()
    lists = (
        select(_leading(totals, kind, by).limit(limit).subquery())
        for kind, by in _RANKED_BY.items()
    )
    rows = [Total(**row._mapping) for row in connection.execute(union_all(*lists))]
    return {
        kind: sorted((row for row in rows if row.kind == kind), key=attrgetter(by), reverse=True)
        for kind, by in _RANKED_BY.items()
    }


def rising_series(
    connection: Connection, dataset: Dataset, period: Period, concepts: Collection[str] = ()
) -> list[Rise] | None:
    """The period's last week against the four before, or None if those were hardly observed."""
    split = max(period.since, period.last_day - (RECENT_DAYS - 1) * DAY)
    both = Period(split - USUAL_DAYS * DAY, period.until)
    observed = [day.observed for day in read_collected(connection, dataset, "day", both)]
    before, lately = sum(observed[:USUAL_DAYS]), sum(observed[USUAL_DAYS:])
    if before < 1 or not lately:
        return None
    texts = func.sum(_days.c.texts)
    busy = _rows(_days, dataset, Period(split, period.until), concepts).group_by(_days.c.series_id)
    sums = (
        select(_days.c.series_id, texts.filter(_days.c.bucket >= split).label("recent"))
        .add_columns(texts.label("total"))
        .where(
            _days.c.series_id.in_(busy.having(texts >= FEWEST_POSTS).correlate(None)),
            *both.covers(_days),
        )
        .group_by(_days.c.series_id)
    )
    query = _named(sums.subquery(), repeats_no_pair(_series, concepts))
    scored = []
    share = lately / (before + lately)
    for row in connection.execute(query):
        subject = dict(row._mapping)
        posts, total = subject.pop("recent"), subject.pop("total")
        usual = (total - posts) * lately / before
        # With no change, each post would fall in the recent days with probability `share`.
        score = (posts - total * share) / sqrt(total * share * (1 - share))
        if score >= LEAST_SCORE and posts >= usual * LEAST_RATIO:
            scored.append((score, Rise(**subject, posts=posts, usual=usual)))
    return [rise for _, rise in sorted(scored, key=lambda pair: (-pair[0], pair[1].concept))]


def _sums(dataset: Dataset, period: Period, concepts: Collection[str]) -> Subquery:
    """Each series' figures, from the period's whole blocks and the days either side."""
    first = min(floor(period.since + BLOCK - DAY, BLOCK), period.until)
    last = max(floor(period.until, BLOCK), first)
    parts = [
        _rows(view, dataset, Period(since, until), concepts, *_SUMMED)
        for view, since, until in (
            (_days, period.since, first),
            (views.block_counts, first, last),
            (_days, last, period.until),
        )
    ]
    rows = union_all(*parts).subquery()
    sums = (func.sum(rows.c[name]).label(name) for name in _SUMMED)
    return select(rows.c.series_id, *sums).group_by(rows.c.series_id).subquery()


def _rows(
    view: Table, dataset: Dataset, period: Period, concepts: Collection[str], *columns: str
) -> Select[*tuple[Any, ...]]:
    which = about(view, dataset, concepts)
    return select(*view.c["series_id", *columns]).where(which, *period.covers(view))


def _named(
    sums: Subquery, which: ColumnElement[bool], country: str | None = None
) -> Select[*tuple[Any, ...]]:
    """Names are joined to the sums, and not to the many rows behind them."""
    _, *figures = sums.c
    query = select(*_series.c[Subject.__struct_fields__], *figures)
    query = query.where(which, _series.c.country == (country or ""))
    return query.join_from(sums, _series, _series.c.id == sums.c.series_id)


def _leading(totals: CTE, kind: SeriesKind, by: Measure) -> Select[*tuple[Any, ...]]:
    query = select(totals).where(totals.c.kind == kind, totals.c[by] > 0)
    return query.order_by(totals.c[by].desc(), totals.c.concept)
