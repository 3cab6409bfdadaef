"""The pages that browse the counts."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from sidewatch.dashboards import summaries
from sidewatch.dashboards.charts import MOST_HOURLY_DAYS, series_chart
from sidewatch.dashboards.heatmap import heat_map
from sidewatch.dashboards.report import report_html
from sidewatch.dashboards.web.actions import download
from sidewatch.dashboards.web.responses import address, page
from sidewatch.dashboards.web.site import Looking, Phrase, TheSite, existing_series
from sidewatch.records import Measure, Span
from sidewatch.storage.counts.subjects import names_of
from sidewatch.storage.posts.evidence import read_evidence
from sidewatch.storage.signals.lists import SignalFilter, list_events, list_signals

router = APIRouter(include_in_schema=False)

PageNumber = Annotated[int, Query(alias="page", ge=1, le=100_000)]
POSTS_PER_PAGE = 10


@router.get("/")
def overview(request: Request, site: TheSite, asked: Looking) -> Response:
    with site.scope(asked, default_days=7) as scope:
        events = list_events(scope.connection, scope.dataset, SignalFilter(period=scope.period), 5)
        latest = events or list_events(scope.connection, scope.dataset, SignalFilter(), 3)
        return page(
            request,
            "overview.html",
            scope,
            days=asked.days or 7,
            overview=summaries.overview(scope),
            events=[summaries.event(scope, signals) for signals in latest],
            cautions=summaries.cautions(scope, site.clock(), site.settings.silence_minutes),
        )


@router.get("/search")
def search(request: Request, site: TheSite, asked: Looking, q: Phrase = "") -> Response:
    phrase = q.strip()
    with site.scope(asked) as scope:
        meant = site.search.meant(phrase)
        found = site.search.series(scope, phrase, limit=50)
        exact = [s for s in found if s.name == phrase or s.concept in (c.id for c in meant)]
        if len(exact) == 1:
            concept = exact[0].concept
            return RedirectResponse(address("/series", dataset=scope.dataset.name, concept=concept))
        near = [] if found or meant else site.search.vocabulary.suggest(phrase)
        unseen = [] if exact else meant
        return page(request, "search.html", scope, q=phrase, found=found, unseen=unseen, near=near)


@router.get("/series")
def series(
    request: Request,
    site: TheSite,
    asked: Looking,
    concept: str,
    measure: Measure | None = None,
    bucket: Span = "day",
    number: PageNumber = 1,
) -> Response:
    with site.scope(asked, default_days=90) as scope:
        connection, dataset, period = scope.connection, scope.dataset, scope.period
        _, subject = existing_series(scope, concept)
        known = site.search.vocabulary.by_id.get(concept)
        measure = measure or ("reports" if subject.kind == "pair" else "posts")
        bucket = bucket if period.days <= MOST_HOURLY_DAYS else "day"
        wanted = SignalFilter(period=period, concepts=[concept])
        signals = list_signals(connection, dataset, wanted)
        posts = read_evidence(
            connection,
            dataset,
            concept,
            period.since,
            period.until,
            reports_only=measure == "reports",
            limit=POSTS_PER_PAGE + 1,
            offset=(number - 1) * POSTS_PER_PAGE,
        )
        return page(
            request,
            "series.html",
            scope,
            days=asked.days or 90,
            hourly=period.days <= MOST_HOURLY_DAYS,
            subject=subject,
            parts=names_of(connection, dataset, [subject.drug or "", subject.effect or ""]),
            names=[name for name in known.names if name != subject.name.lower()] if known else [],
            chart=series_chart(scope, concept, measure, signals, period, bucket),
            events=list_events(connection, dataset, wanted, limit=6),
            pairs=summaries.pairs_with(scope, concept, period, limit=12),
            posts=posts[:POSTS_PER_PAGE],
            number=number,
            more=len(posts) > POSTS_PER_PAGE,
        )


@router.get("/heatmap")
def heatmap(request: Request, site: TheSite, asked: Looking) -> Response:
    with site.scope(asked) as scope:
        return page(request, "heatmap.html", scope, days=asked.days or 30, heat=heat_map(scope))


@router.get("/report")
def report(site: TheSite, asked: Looking, concept: str | None = None) -> Response:
    with site.scope(asked) as scope:
        watched = {concept: existing_series(scope, concept)[1].name} if concept else {}
        html = report_html(scope, site.settings, watched, with_text=False, now=site.clock())
    return download(html, f"sidewatch-{scope.period.last_day:%Y-%m-%d}.html", "text/html")
