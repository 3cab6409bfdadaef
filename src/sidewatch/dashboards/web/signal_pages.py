"""The pages on which signals are reviewed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from msgspec.structs import replace
from pydantic import Json

from sidewatch.dashboards import summaries
from sidewatch.dashboards.members import with_members
from sidewatch.dashboards.quotes import quote_page
from sidewatch.dashboards.report import report_html
from sidewatch.dashboards.scope import ALL_TIME, Scope, open_scope
from sidewatch.dashboards.web.forms import Sent
from sidewatch.dashboards.web.outcomes import Outcome
from sidewatch.dashboards.web.responses import download, page
from sidewatch.dashboards.web.site import (
    Looking,
    PageNumber,
    Reviewer,
    Site,
    TheSite,
    existing_signal,
)
from sidewatch.desk.phrases import telling_phrases
from sidewatch.desk.triage import goes_with, triage
from sidewatch.records import Driver, Signal, TriageStatus
from sidewatch.storage.counts.subjects import names_of
from sidewatch.storage.posts.behind_figures import Figure
from sidewatch.storage.signals.conversations import list_busy_conversations
from sidewatch.storage.signals.detection import read_detection
from sidewatch.storage.signals.episodes import read_event
from sidewatch.storage.signals.lists import (
    ListedSignal,
    SignalFilter,
    count_events,
    list_events,
)
from sidewatch.storage.signals.triage import read_trail

router = APIRouter(include_in_schema=False)

_EVENTS_PER_PAGE = 20


@router.get("/signals")
def signals(
    request: Request,
    site: TheSite,
    asked: Looking,
    open: bool | None = None,
    triage: TriageStatus | None = None,
    dismissed: bool = True,
    driver: Driver | None = None,
    concept: str | None = None,
    number: PageNumber = 1,
) -> Response:
    with site.scope(asked, ALL_TIME) as scope:
        connection, dataset, period = scope.connection, scope.dataset, scope.period
        subject = site.subject(scope, concept) if concept else None
        wanted = SignalFilter(
            period=period,
            open=open,
            triage=triage,
            driver=driver,
            concepts=with_members(site.search.names, [subject.concept] if subject else []),
            with_dismissed=dismissed,
        )
        skipped = (number - 1) * _EVENTS_PER_PAGE
        events = list_events(connection, dataset, wanted, _EVENTS_PER_PAGE, skipped)
        total = count_events(connection, dataset, wanted)
        return page(
            request,
            "signals.html",
            scope,
            wanted=wanted,
            subject=subject,
            total=total,
            collected_by=_collected_by(scope),
            events=[summaries.event(scope, event) for event in events],
            days_judged=None if total else summaries.days_judged(scope),
            conversations=list_busy_conversations(
                connection, dataset, period.since, period.until, wanted.concepts
            ),
            number=number,
            more=skipped + _EVENTS_PER_PAGE < total,
        )


@router.get("/signals/{id}")
def signal(
    request: Request, site: TheSite, id: str, posts: Figure | None = None, number: PageNumber = 1
) -> Response:
    with _opened(site, id) as (scope, signal, related):
        figure = posts or signal.measure
        folds = list(summaries.folds_behind(scope, related[0], figure))
        return page(
            request,
            "signal.html",
            scope,
            event=summaries.event(scope, related),
            alike=[other for other in related[1:] if goes_with(scope.connection, other.id, id)],
            history=signal.history,
            phrases=telling_phrases(scope.connection, scope.dataset, signal),
            known=_known(site, signal),
            pairs=summaries.pairs_with(scope, signal.concept, limit=6),
            trail=read_trail(scope.connection, signal.id),
            waiting=_waiting_after(scope, signal),
            base_url=(site.settings.public_url or str(request.base_url)).rstrip("/"),
            figure=figure,
            listed=len(folds),
            posts=quote_page(scope.connection, folds, number),
        )


@router.get("/signals/{id}/report")
def report(site: TheSite, id: str) -> Response:
    with _opened(site, id) as (scope, signal, related):
        around = summaries.event(scope, related).scope
        html = report_html(
            around,
            site.settings,
            site.search.names,
            [site.subject(scope, signal.concept)],
            only=related,
        )
    return download(html, f"signal-{signal.id}.html", "text/html")


@router.post("/signals/{id}")
def decide(
    site: TheSite,
    visitor: Reviewer,
    sent: Sent,
    id: str,
    status: Annotated[TriageStatus, Form()],
    seen: Annotated[Json[dict[str, TriageStatus]] | None, Form()] = None,
    who: Annotated[str, Form()] = "",
    why: Annotated[str, Form()] = "",
    whole_event: Annotated[bool, Form()] = False,
) -> Response:
    def act() -> Outcome:
        name, now = visitor.signature(who), site.clock()
        triage(
            site.store, id, status, who=name, why=why, now=now, whole_event=whole_event, seen=seen
        )
        return Outcome(f"Saved as {status}.")

    return sent.answer(act)


@contextmanager
def _opened(site: Site, signal_id: str) -> Iterator[tuple[Scope, Signal, list[ListedSignal]]]:
    """The days of its episode, the signal, and its whole event with itself first."""
    with site.store.read() as connection:
        dataset, signal = existing_signal(connection, signal_id)
        scope = open_scope(connection, dataset, site.clock(), 1, signal.start, signal.end)
        [event] = list_events(connection, dataset, SignalFilter(event=signal.event))
        yield scope, signal, sorted(event, key=lambda other: other.id != signal.id)


def _collected_by(scope: Scope) -> list[str]:
    detection = read_detection(scope.connection, scope.dataset)
    terms = detection.search_terms.split() if detection else []
    return sorted(names_of(scope.connection, scope.dataset, terms).values())


def _known(site: Site, signal: Signal) -> str | None:
    """What was stored with the signal, unless this server's list says why that is nothing."""
    if signal.known is not None:
        return "yes" if signal.known else "no"
    listed = site.desk.known_effects
    return (
        listed.verdict(signal.drug, signal.effect)
        if listed and signal.drug and signal.effect
        else None
    )


def _waiting_after(scope: Scope, signal: Signal) -> list[ListedSignal]:
    """The other events that nobody has reviewed: those ranked below this one, and then the rest."""

    def rank(event: Sequence[Signal | ListedSignal]) -> tuple[int, float, str]:
        latest = max(one.escalated_at or one.raised_at for one in event)
        return -max(one.priority for one in event), -latest.timestamp(), event[0].event

    # Its place is the one that it waited in, or each decision would lead back to the top.
    own = read_event(scope.connection, scope.dataset, signal.event)
    place = rank([s for s in own if s.triage == "new"] or [replace(s, triage="new") for s in own])
    waiting = list_events(scope.connection, scope.dataset, SignalFilter(triage="new"))
    others = (event for event in waiting if event[0].event != signal.event)
    return [event[0] for event in sorted(others, key=lambda e: (rank(e) < place, rank(e)))]
