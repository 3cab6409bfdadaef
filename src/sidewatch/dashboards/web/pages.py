"""The pages that browse the counts."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from sidewatch.dashboards import summaries
from sidewatch.dashboards.charts import MOST_HOURLY_DAYS, series_chart, series_id_of
from sidewatch.dashboards.folding import read_folds
from sidewatch.dashboards.heatmap import heat_map
from sidewatch.dashboards.maps import world_map, worth_mapping
from sidewatch.dashboards.members import members_of, with_members
from sidewatch.dashboards.quotes import quote_page
from sidewatch.dashboards.report import periodic_html, report_html
from sidewatch.dashboards.web.case_filters import CaseQuery
from sidewatch.dashboards.web.responses import Addresses, download, page
from sidewatch.dashboards.web.site import Looking, PageNumber, Phrase, TheSite, counted_country
from sidewatch.records import Span
from sidewatch.storage.counts.rankings import top_of_each_kind
from sidewatch.storage.counts.subjects import names_of
from sidewatch.storage.counts.whereabouts import whereabouts
from sidewatch.storage.posts.behind_figures import Figure
from sidewatch.storage.signals.lists import SignalFilter, list_events, list_signals
from sidewatch.text.names import NotCountedError, UnknownNameError

router = APIRouter(include_in_schema=False)

_WEEK = 7
_MOST_OFFERED = 10


@router.get("/")
def overview(request: Request, site: TheSite, asked: Looking) -> Response:
    serious_and_new = site.cases_asked_for(asked, CaseQuery(serious=True, status="new"), _WEEK)
    serious_cases = site.desk.count(*serious_and_new)
    with site.scope(asked, _WEEK) as scope:
        events = list_events(scope.connection, scope.dataset, SignalFilter(period=scope.period), 5)
        shown = events or list_events(scope.connection, scope.dataset, SignalFilter(), 3)
        summary = summaries.overview(scope)
        mapped = worth_mapping(scope, summary.top)[:1]
        return page(
            request,
            "overview.html",
            scope,
            overview=summary,
            world=world_map(scope, mapped[0]) if mapped else None,
            serious_cases=serious_cases,
            events=[summaries.event(scope, signals) for signals in shown],
            days_judged=None if events else summaries.days_judged(scope),
        )


@router.get("/search")
def search(request: Request, site: TheSite, asked: Looking, q: Phrase = "") -> Response:
    phrase, near, refusal = q.strip(), [], None
    with site.scope(asked) as scope:
        try:
            concept = site.subject(scope, phrase).concept
            return RedirectResponse(Addresses(request, scope).section("/series", concept=concept))
        except NotCountedError as error:
            refusal = str(error)
        except UnknownNameError:
            near = site.search.names.suggest(phrase)
        found = site.search.series(scope, phrase, limit=50)
        return page(
            request, "search.html", scope, q=phrase, found=found, near=near, refusal=refusal
        )


@router.get("/series")
def series(
    request: Request,
    site: TheSite,
    asked: Looking,
    concept: str,
    measure: Figure | None = None,
    bucket: Span = "day",
    country: str | None = None,
    number: PageNumber = 1,
) -> Response:
    with site.scope(asked, default_days=90) as scope:
        connection, dataset, period = scope.connection, scope.dataset, scope.period
        subject = site.subject(scope, concept)
        concept = subject.concept
        names, country = site.search.names, counted_country(scope, subject, country)
        known = names.groupings.by_id.get(concept) or names.vocabulary.by_id.get(concept)
        measure = measure or ("reports" if subject.effect else "posts")
        hourly = period.days <= MOST_HOURLY_DAYS
        wanted = SignalFilter(period=period, concepts=with_members(names, [concept]))
        signals = list_signals(connection, dataset, wanted)
        chart = series_chart(scope, concept, measure, signals, bucket if hourly else "day", country)
        folds = read_folds(
            connection, series_id_of(scope, concept, country), measure, period.since, period.end
        )
        return page(
            request,
            "series.html",
            scope,
            subject=subject,
            country=country,
            measure=measure,
            hourly=hourly,
            chart=chart,
            elsewhere=[] if chart.total else whereabouts(connection, concept),
            world=None if country else world_map(scope, subject),
            members=None if country else members_of(scope, names, concept),
            parts=names_of(connection, dataset, [subject.drug or "", subject.effect or ""])
            | {grouping.id: grouping.name for grouping in names.groupings.containing(concept)},
            names=[name for name in known.names if name != subject.name.lower()] if known else [],
            events=list_events(connection, dataset, wanted, limit=6),
            days_judged=None if signals else summaries.days_judged(scope),
            pairs=[] if country else summaries.pairs_with(scope, concept, limit=12),
            posts=quote_page(connection, folds, number),
        )


@router.get("/heatmap")
def heatmap(
    request: Request,
    site: TheSite,
    asked: Looking,
    concept: str | None = None,
    classes: bool = False,
    groups: bool = False,
) -> Response:
    with site.scope(asked) as scope:
        subject = site.subject(scope, concept) if concept else None
        concepts = with_members(site.search.names, [subject.concept] if subject else [])
        heat = heat_map(scope, concepts, classes=classes, groups=groups)
        return page(
            request,
            "heatmap.html",
            scope,
            heat=heat,
            subject=subject,
            classes=classes,
            groups=groups,
        )


@router.get("/map")
def countries(
    request: Request, site: TheSite, asked: Looking, concept: str | None = None
) -> Response:
    with site.scope(asked) as scope:
        top = top_of_each_kind(scope.connection, scope.dataset, scope.period, (), _MOST_OFFERED)
        offered = worth_mapping(scope, top)[:_MOST_OFFERED]
        subject = site.subject(scope, concept) if concept else next(iter(offered), None)
        return page(
            request,
            "map.html",
            scope,
            subject=subject,
            offered=[(one.concept, one.name) for one in offered],
            world=subject and world_map(scope, subject),
        )


@router.get("/report")
def report(
    site: TheSite, asked: Looking, concept: str | None = None, periodic: bool = False
) -> Response:
    with site.scope(asked) as scope:
        watched = [site.subject(scope, concept)] if concept else []
        if periodic:
            html = periodic_html(scope, site.settings, site.desk, watched)
        else:
            html = report_html(scope, site.settings, site.search.names, watched)
    form = "periodic" if periodic else "sidewatch"
    return download(html, f"{form}-{scope.period.last_day:%Y-%m-%d}.html", "text/html")
