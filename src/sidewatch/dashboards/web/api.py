"""The JSON API. Docstrings here are its OpenAPI documentation."""

from datetime import datetime
from functools import partial
from typing import Annotated, Literal

from fastapi import Query, Response
from msgspec import Struct
from pydantic import BaseModel, Field

from sidewatch.alerts import subscribing
from sidewatch.dashboards.heatmap import HeatMap, heat_map
from sidewatch.dashboards.scope import LONGEST_DAYS
from sidewatch.dashboards.web import actions
from sidewatch.dashboards.web.routing import Page, Paging, RecordRouter
from sidewatch.dashboards.web.site import (
    LONGEST_POST,
    Asked,
    Looking,
    Phrase,
    TheSite,
    check_span,
    existing_series,
    existing_signal,
)
from sidewatch.records import Analysis, Driver, Measure, SeriesKind, Signal, Span, TriageStatus
from sidewatch.storage.alerts.subscriptions import Health, Subscription
from sidewatch.storage.counts.curves import (
    Collected,
    Point,
    read_collected,
    read_curve,
    read_extent,
)
from sidewatch.storage.counts.rankings import Rise, Total, rising_series, top_series
from sidewatch.storage.counts.subjects import Series, statistics_about
from sidewatch.storage.db.datasets import all_datasets
from sidewatch.storage.posts.evidence import Evidence, read_evidence
from sidewatch.storage.signals.lists import ListedSignal, SignalFilter, list_signals
from sidewatch.storage.signals.pairs import PairStatistics
from sidewatch.storage.signals.triage import Decision, read_trail

router = RecordRouter("/api")

Concept = Annotated[str, Query(description="A series' `concept`, such as `drug:semaglutide`.")]
About = Annotated[
    tuple[str, ...],
    Query(max_length=100, description="Only these concepts, and the pairs that they are in."),
]


class DatasetInfo(Struct, frozen=True):
    """`since` and `until` span the days that have been counted."""

    name: str
    live: bool
    since: datetime | None
    until: datetime | None


class SignalInfo(Struct, frozen=True):
    dataset: str
    signal: Signal
    reason: str
    trail: list[Decision]


class Subscribed(Struct, frozen=True):
    """Only a webhook has a `signing_secret`, and the API gives it only here."""

    subscription: Subscription
    signing_secret: str | None


class Done(Struct, frozen=True):
    done: bool = True


class Body(BaseModel, extra="forbid"):
    pass


class NewDecision(Body):
    status: TriageStatus
    who: str
    why: str
    whole_event: bool = Field(False, description="Decide the event's other signals too.")


class NewSubscription(Body):
    destination: str = Field(description="An Apprise URL, or the http(s) address of a webhook.")
    name: str | None = None
    drugs: list[str] = []
    symptoms: list[str] = []
    diseases: list[str] = []
    pairs: list[tuple[str, str]] = Field([], description="Each is a drug and an effect.")
    labels: list[str] = []
    driver: Driver | None = None
    serious: bool = False
    dataset: str | None = None
    closed: bool = Field(False, description="Also tell when a signal ends.")
    digest_hour: int | None = Field(None, description="The UTC hour of a daily digest.")
    health: Health = Field("also", description="Whether to tell of silent collectors.")


class Texts(Body):
    texts: list[Annotated[str, Field(max_length=LONGEST_POST)]] = Field(max_length=100)


@router.answers("GET", "/datasets", "Counts")
def datasets(site: TheSite, window: Paging) -> Page[DatasetInfo]:
    """Every dataset in the store."""
    with site.store.read() as connection:
        found = [(d, read_extent(connection, d)) for d in all_datasets(connection)]
    return window.cut(
        [DatasetInfo(d.name, d.live, *(e.since, e.until) if e else (None, None)) for d, e in found]
    )


@router.answers("GET", "/series", "Counts")
def series(
    site: TheSite, window: Paging, q: Phrase = "", dataset: str | None = None
) -> Page[Series]:
    """Search by any name: a brand, an ingredient, slang or a lay term. Without `q`, list all."""
    with site.scope(Asked(dataset)) as scope:
        return window.read(partial(site.search.series, scope, q.strip()))


@router.answers("GET", "/counts", "Counts")
def counts(
    site: TheSite, asked: Looking, window: Paging, concept: Concept, bucket: Span = "day"
) -> Page[Point]:
    """One series in time order, with its expected band. The period is 30 days by default."""
    with site.scope(asked) as scope:
        check_span(scope, bucket)
        series_id, _ = existing_series(scope, concept)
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
        ranked = partial(top_series, scope.connection, scope.dataset, scope.period, kind, by=by)
        return window.read(lambda limit, offset: ranked(concepts=about, limit=limit, offset=offset))


@router.answers("GET", "/rising", "Counts")
def rising(site: TheSite, asked: Looking, window: Paging, about: About = ()) -> Page[Rise]:
    """The period's last 7 days against the 28 before. A ranking: only `signals` is a test."""
    with site.scope(asked) as scope:
        return window.cut(rising_series(scope.connection, scope.dataset, scope.period, about) or [])


@router.answers("GET", "/heatmap", "Counts")
def heatmap(site: TheSite, asked: Looking, about: About = ()) -> HeatMap:
    """The 15 drugs with the most reports, by 12 effects. `top?kind=pair` pages through all."""
    with site.scope(asked) as scope:
        return heat_map(scope, about)


@router.answers("GET", "/disproportionality", "Counts")
def disproportionality(
    site: TheSite, window: Paging, about: About = (), dataset: str | None = None
) -> Page[PairStatistics]:
    """Exploratory statistics of drug-effect pairs, the highest `ic025` first."""
    with site.scope(Asked(dataset)) as scope:
        return window.read(partial(statistics_about, scope.connection, scope.dataset, about))


@router.answers("GET", "/posts", "Posts")
def posts(
    site: TheSite, asked: Looking, window: Paging, concept: Concept, reports_only: bool = False
) -> Page[Evidence]:
    """The posts behind a series, newest first, for as long as their text is kept."""
    with site.scope(asked) as scope:
        existing_series(scope, concept)
        period = scope.period.since, scope.period.until
        read = partial(read_evidence, scope.connection, scope.dataset, concept, *period)
        return window.read(
            lambda limit, offset: read(reports_only=reports_only, limit=limit, offset=offset)
        )


@router.answers("POST", "/analyze", "Posts")
def analyze(site: TheSite, body: Texts) -> list[Analysis]:
    """Run the model on texts. Nothing is stored. Offsets count Unicode code points."""
    return site.analyze(body.texts)


@router.answers("GET", "/signals", "Signals")
def signals(
    site: TheSite,
    asked: Looking,
    window: Paging,
    open: bool | None = None,
    triage: TriageStatus | None = None,
    driver: Driver | None = None,
    about: About = (),
) -> Page[ListedSignal]:
    """Open signals first, then the newest. The period is the whole dataset by default."""
    with site.scope(asked, LONGEST_DAYS) as scope:
        wanted = SignalFilter(
            period=scope.period, open=open, triage=triage, driver=driver, concepts=about
        )
        return window.read(partial(list_signals, scope.connection, scope.dataset, wanted))


@router.answers("GET", "/signals/{id}", "Signals")
def signal(site: TheSite, id: str) -> SignalInfo:
    """One signal, with its history and its triage trail."""
    with site.store.read() as connection:
        dataset, found = existing_signal(connection, id)
        return SignalInfo(dataset.name, found, found.reason, read_trail(connection, id))


@router.answers("POST", "/signals/{id}/triage", "Signals", status=201)
def triage(site: TheSite, id: str, body: NewDecision) -> Decision:
    """Add a decision to the signal's trail."""
    return actions.decide(site, id, **body.model_dump())


@router.get("/signals/{id}/export", tags=["Signals"], operation_id="export")
def export(site: TheSite, id: str, format: Literal["csv", "json"] = "json") -> Response:
    """The signal with the text of its posts, as a file."""
    return actions.exported(site, id, format)


@router.answers("GET", "/subscriptions", "Subscriptions")
def subscriptions(site: TheSite, window: Paging) -> Page[Subscription]:
    """Every subscription, with its destination masked."""
    return window.cut(subscribing.list_subscriptions(site.store))


@router.answers("POST", "/subscriptions", "Subscriptions", status=201)
def subscribe(site: TheSite, body: NewSubscription) -> Subscribed:
    """Subscribe to the signals of any of these subjects or, with none, to every signal."""
    added = subscribing.add_subscription(
        site.store, site.settings, now=site.clock(), **body.model_dump()
    )
    secret = subscribing.signing_secret(site.store, added.id) if added.signed else None
    return Subscribed(added, secret)


@router.answers("POST", "/subscriptions/{id}/test", "Subscriptions")
def send_test(site: TheSite, id: str) -> Done:
    """Send a test message now. If it fails, `detail` says why."""
    subscribing.send_test(site.store, site.settings, id, site.clock())
    return Done()


@router.answers("DELETE", "/subscriptions/{id}", "Subscriptions")
def unsubscribe(site: TheSite, id: str) -> Done:
    """Remove a subscription and its undelivered messages."""
    subscribing.remove_subscription(site.store, id)
    return Done()
