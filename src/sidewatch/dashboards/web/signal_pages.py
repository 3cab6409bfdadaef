"""The pages on which signals are reviewed."""

from datetime import timedelta
from typing import Annotated, Literal
from urllib.parse import quote, unquote

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from sidewatch.dashboards import summaries
from sidewatch.dashboards.scope import open_scope
from sidewatch.dashboards.web.actions import decide
from sidewatch.dashboards.web.pages import POSTS_PER_PAGE, PageNumber
from sidewatch.dashboards.web.responses import page
from sidewatch.dashboards.web.site import Looking, Site, TheSite, existing_signal, status_of
from sidewatch.errors import SidewatchError
from sidewatch.records import Driver, TriageStatus
from sidewatch.storage.signals.lists import SignalFilter, count_events, list_events, list_signals
from sidewatch.storage.signals.triage import read_trail

router = APIRouter(include_in_schema=False)

_EVENTS_PER_PAGE = 20
_NAME_COOKIE = "sidewatch_analyst"
_NAME_KEPT = timedelta(days=365)


@router.get("/signals")
def signals(
    request: Request,
    site: TheSite,
    asked: Looking,
    open: bool | None = None,
    triage: TriageStatus | None = None,
    driver: Driver | None = None,
    concept: str | None = None,
    number: PageNumber = 1,
) -> Response:
    wanted = SignalFilter(
        open=open, triage=triage, driver=driver, concepts=[concept] if concept else []
    )
    with site.scope(asked) as scope:
        skipped = (number - 1) * _EVENTS_PER_PAGE
        events = list_events(scope.connection, scope.dataset, wanted, _EVENTS_PER_PAGE, skipped)
        total = count_events(scope.connection, scope.dataset, wanted)
        return page(
            request,
            "signals.html",
            scope,
            wanted=wanted,
            total=total,
            events=[summaries.event(scope, event) for event in events],
            cautions=summaries.cautions(scope, site.clock(), site.settings.silence_minutes),
            number=number,
            more=skipped + _EVENTS_PER_PAGE < total,
        )


@router.get("/signals/{id}")
def signal(
    request: Request,
    site: TheSite,
    id: str,
    posts: Literal["reports", "all"] | None = None,
    number: PageNumber = 1,
) -> Response:
    who = unquote(request.cookies.get(_NAME_COOKIE, ""))
    return _signal_page(request, site, id, who=who, shown=posts, number=number)


@router.post("/signals/{id}")
def triage(
    request: Request,
    site: TheSite,
    id: str,
    status: Annotated[TriageStatus, Form()],
    who: Annotated[str, Form()] = "",
    why: Annotated[str, Form()] = "",
    whole_event: Annotated[bool, Form()] = False,
) -> Response:
    try:
        decision = decide(site, id, status, who, why, whole_event=whole_event)
    except SidewatchError as error:
        return _signal_page(request, site, id, who=who, why=why, error=error)
    response = RedirectResponse(request.url.path, 303)
    kept = int(_NAME_KEPT.total_seconds())
    response.set_cookie(_NAME_COOKIE, quote(decision.who), kept, httponly=True)
    return response


def _signal_page(
    request: Request,
    site: Site,
    signal_id: str,
    *,
    who: str,
    why: str = "",
    error: SidewatchError | None = None,
    shown: Literal["reports", "all"] | None = None,
    number: int = 1,
) -> Response:
    with site.store.read() as connection:
        dataset, signal = existing_signal(connection, signal_id)
        scope = open_scope(connection, dataset, site.clock(), 1, signal.start, signal.end)
        related = list_signals(connection, dataset, SignalFilter(event=signal.event))
        event = summaries.event(scope, sorted(related, key=lambda other: other.id != signal.id))
        shown = shown or ("reports" if signal.driver == "reports" else "all")
        posts = summaries.posts_behind(
            scope,
            event.signal,
            reports_only=shown == "reports",
            limit=POSTS_PER_PAGE + 1,
            offset=(number - 1) * POSTS_PER_PAGE,
        )
        waiting = list_events(connection, dataset, SignalFilter(triage="new"), limit=2)
        return page(
            request,
            "signal.html",
            scope,
            status_of(error) if error else 200,
            event=event,
            history=signal.history,
            pairs=summaries.pairs_with(scope, signal.concept, scope.period, limit=6),
            trail=read_trail(connection, signal.id),
            following=next((e[0] for e in waiting if e[0].event != signal.event), None),
            base_url=(site.settings.public_url or str(request.base_url)).rstrip("/"),
            shown=shown,
            posts=posts[:POSTS_PER_PAGE],
            number=number,
            more=len(posts) > POSTS_PER_PAGE,
            who=who,
            why=why,
            error=error,
        )
