"""Which series are talked of most, and which more than they were."""

from collections.abc import Collection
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
    true,
    union_all,
)

from sidewatch.buckets import DAY, floor
from sidewatch.records import Measure, SeriesKind, Subject
from sidewatch.storage.counts.blocks import BLOCK
from sidewatch.storage.counts.curves import Period
from sidewatch.storage.counts.subjects import about
from sidewatch.storage.db import schema, views
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import is_grouping, repeats_no_pair

RECENT_DAYS, USUAL_DAYS = 7, 28
_FEWEST_POSTS, _LEAST_RATIO, _LEAST_Z = 5, 1.5, 3.5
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
    if not connection.scalar(_recent_share(dataset.id, both.since, split, both.until)):
        return None
    which = about(_days, dataset, concepts), repeats_no_pair(views.series, concepts)
    rises = select_rises(dataset.id, both.since, split, both.until, *which).subquery()
    query = select(*rises.c[Rise.__struct_fields__]).order_by(rises.c.score.desc(), "concept")
    return [Rise(**row._mapping) for row in connection.execute(query)]


def select_rises(
    dataset_id: Any,
    since: Any,
    split: Any,
    until: Any,
    rows: ColumnElement[bool],
    series: ColumnElement[bool],
) -> Select[*tuple[Any, ...]]:
    """The series that rose at `split`, with a `score` to rank them by. Grafana runs this too.

    So it reads only views, and the first four may be values or SQL. `rows` chooses among the daily
    counts, and `series` among the series.
    """
    texts, is_recent = func.sum(_days.c.texts), _days.c.bucket >= split
    busy = select(_days.c.series_id).where(rows, is_recent, _days.c.bucket < until)
    busy = busy.group_by(_days.c.series_id).having(texts >= _FEWEST_POSTS).correlate(None)
    sums = (
        select(_days.c.series_id, texts.filter(is_recent).label("posts"), texts.label("total"))
        .where(_days.c.series_id.in_(busy), _days.c.bucket >= since, _days.c.bucket < until)
        .group_by(_days.c.series_id)
        .subquery("sums")
    )
    observed = _recent_share(dataset_id, since, split, until).subquery("observed")
    posts, total, share = sums.c.posts, sums.c.total, observed.c.share
    usual = (total - posts) * share / (1 - share)
    # With no change, each post would fall in the recent days with probability `share`. The score
    # is the square of that binomial's z, as SQLite may have no square root.
    excess = posts - total * share
    score = excess * excess / (total * share * (1 - share))
    return (
        select(views.series, posts, usual.label("usual"), score.label("score"))
        .join_from(sums, views.series, views.series.c.id == sums.c.series_id)
        .join(observed, true())
        .where(series, posts >= usual * _LEAST_RATIO, score >= _LEAST_Z**2)
    )


def _recent_share(dataset_id: Any, since: Any, split: Any, until: Any) -> Select[*tuple[Any, ...]]:
    """Of the observed time, the share from `split` on. No row if either side was hardly seen."""
    volume = views.VOLUME["day"]
    observed = func.sum(volume.c.observed)
    lately = observed.filter(volume.c.bucket >= split)
    return (
        select((lately / observed).label("share"))
        .where(volume.c.dataset_id == dataset_id, volume.c.bucket >= since, volume.c.bucket < until)
        .having(lately > 0, observed.filter(volume.c.bucket < split) >= 1)
    )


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
