"""Datasets, counts and the posts behind them."""

from datetime import datetime
from functools import partial
from typing import Annotated

from fastapi import Query
from msgspec import Struct
from pydantic import Field

from sidewatch.dashboards import summaries
from sidewatch.dashboards.cautions import cautions
from sidewatch.dashboards.charts import series_id_of
from sidewatch.dashboards.heatmap import HeatMap, heat_map
from sidewatch.dashboards.maps import WorldMap, world_map
from sidewatch.dashboards.scope import Scope
from sidewatch.dashboards.web.api.routing import About, Body, Page, Paging, router
from sidewatch.dashboards.web.site import (
    LONGEST_POST,
    Asked,
    Looking,
    Phrase,
    Site,
    TheSite,
    check_span,
    counted_country,
)
from sidewatch.dashboards.web.statuses import NotFoundError
from sidewatch.errors import SidewatchError
from sidewatch.records import Analysis, Measure, SeriesKind, Span, Subject
from sidewatch.storage.counts.curves import (
    Collected,
    Point,
    read_collected,
    read_curve,
    read_extent,
)
from sidewatch.storage.counts.rankings import Rise, Total, top_series
from sidewatch.storage.counts.subjects import find_series, statistics_about
from sidewatch.storage.db.datasets import all_datasets
from sidewatch.storage.posts.evidence import Evidence, read_evidence
from sidewatch.storage.signals.pairs import PairStatistics
from sidewatch.text.countries import find_country

Concept = Annotated[
    str, Query(description="A series' `concept`, or any name for it, such as `Ozempic nausea`.")
]
Country = Annotated[str | None, Query(description="Only its posts: a code or a name.")]


class DatasetInfo(Struct, frozen=True):
    """`since` and `until` span the days that have been counted.

    `cautions` say why an absence of signals may not mean that all is well.
    """

    name: str
    live: bool
    since: datetime | None
    until: datetime | None
    simulated: bool
    cautions: list[str]


class Texts(Body):
    texts: list[Annotated[str, Field(max_length=LONGEST_POST)]] = Field(max_length=100)


@router.answers("GET", "/datasets", "Counts")
def datasets(site: TheSite, window: Paging) -> Page[DatasetInfo]:
    """Every dataset in the store."""
    found = []
    with site.store.read() as connection:
        for one in all_datasets(connection):
            extent = read_extent(connection, one)
            since, until = (extent.since, extent.until) if extent else (None, None)
            told = list(cautions(connection, one, site.settings, site.clock()))
            found.append(DatasetInfo(one.name, one.live, since, until, one.simulated, told))
    return window.cut(found)


@router.answers("GET", "/series", "Counts")
def series(
    site: TheSite, window: Paging, q: Phrase = "", dataset: str | None = None
) -> Page[Subject]:
    """Search by any name: a brand, an ingredient, slang or a lay term. Without `q`, list all."""
    with site.scope(Asked(dataset)) as scope:
        return window.read(partial(site.search.series, scope, q.strip()))


@router.answers("GET", "/counts", "Counts")
def counts(
    site: TheSite,
    asked: Looking,
    window: Paging,
    concept: Concept,
    bucket: Span = "day",
    country: Country = None,
) -> Page[Point]:
    """One series in time order, with its expected band. The period is 30 days by default."""
    with site.scope(asked) as scope:
        check_span(scope, bucket)
        series_id, subject = _existing_series(site, scope, concept)
        if code := counted_country(scope, subject, country):
            series_id = series_id_of(scope, subject.concept, code)
        return window.cut(
            read_curve(scope.connection, scope.dataset, series_id, bucket, scope.period)
        )


@router.answers("GET", "/volume", "Counts")
def volume(site: TheSite, asked: Looking, window: Paging, bucket: Span = "day") -> Page[Collected]:
    """How many posts were seen, and when anyone was looking."""
    with site.scope(asked) as scope:
        check_span(scope, bucket)
        return window.cut(read_collected(scope.connection, scope.dataset, bucket, scope.period))


@router.answers("GET", "/top", "Counts")
def top(
    site: TheSite,
    asked: Looking,
    window: Paging,
    kind: SeriesKind = "drug",
    by: Measure = "posts",
    about: About = (),
) -> Page[Total]:
    """The series of one kind, the most talked of first."""
    with site.scope(asked) as scope:
        concepts = site.concepts(scope, about)
        ranked = partial(top_series, scope.connection, scope.dataset, scope.period, kind, by=by)
        return window.read(
            lambda limit, offset: ranked(concepts=concepts, limit=limit, offset=offset)
        )


@router.answers("GET", "/rising", "Counts")
def rising(site: TheSite, asked: Looking, window: Paging, about: About = ()) -> Page[Rise]:
    """The period's last 7 days against the 28 before. A ranking: only `signals` is a test."""
    with site.scope(asked) as scope:
        return window.cut(summaries.rising(scope, site.concepts(scope, about)) or [])


@router.answers("GET", "/heatmap", "Counts")
def heatmap(
    site: TheSite, asked: Looking, about: About = (), classes: bool = False, groups: bool = False
) -> HeatMap:
    """The 15 drugs with the most reports, by 12 effects. `top?kind=pair` pages through all."""
    with site.scope(asked) as scope:
        return heat_map(scope, site.concepts(scope, about), classes=classes, groups=groups)


@router.answers("GET", "/countries", "Counts")
def countries(site: TheSite, asked: Looking, concept: Concept) -> WorldMap:
    """The posts of a disease or a syndrome by country, and how many have none."""
    with site.scope(asked) as scope:
        _, subject = _existing_series(site, scope, concept)
        if found := world_map(scope, subject):
            return found
    raise SidewatchError(f"{subject.name} is not counted by country.")


@router.answers("GET", "/disproportionality", "Counts")
def disproportionality(
    site: TheSite, window: Paging, about: About = (), dataset: str | None = None
) -> Page[PairStatistics]:
    """Exploratory statistics of drug-effect pairs, the highest `ic025` first."""
    with site.scope(Asked(dataset)) as scope:
        concepts = site.concepts(scope, about)
        return window.read(partial(statistics_about, scope.connection, scope.dataset, concepts))


@router.answers("GET", "/posts", "Posts")
def posts(
    site: TheSite,
    asked: Looking,
    window: Paging,
    concept: Concept,
    reports_only: bool = False,
    country: Country = None,
) -> Page[Evidence]:
    """The posts behind a series, newest first, for as long as their text is kept."""
    with site.scope(asked) as scope:
        _, subject = _existing_series(site, scope, concept)
        period = scope.period.since, scope.period.until
        read = partial(
            read_evidence,
            scope.connection,
            scope.dataset,
            subject.concept,
            *period,
            country=country and find_country(country),
        )
        return window.read(
            lambda limit, offset: read(reports_only=reports_only, limit=limit, offset=offset)
        )


@router.answers("POST", "/analyze", "Posts")
def analyze(site: TheSite, body: Texts) -> list[Analysis]:
    """Run the model on texts. Nothing is stored. Offsets count Unicode code points."""
    return site.analyze(body.texts)


def _existing_series(site: Site, scope: Scope, name: str) -> tuple[int, Subject]:
    subject = site.subject(scope, name)
    if found := find_series(scope.connection, scope.dataset, subject.concept):
        return found
    raise NotFoundError(f"No post in {scope.dataset.name} mentions {subject.name}.")
