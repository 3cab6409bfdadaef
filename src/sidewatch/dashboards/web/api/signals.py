"""Signals, their triage and busy conversations."""

import io
from functools import partial
from typing import Literal

from fastapi import Response
from msgspec import Struct
from pydantic import Field

from sidewatch.dashboards.scope import ALL_TIME
from sidewatch.dashboards.web.api.routing import About, Body, Page, Paging, router
from sidewatch.dashboards.web.responses import download
from sidewatch.dashboards.web.site import (
    Looking,
    Reviewer,
    TheSite,
    existing_signal,
)
from sidewatch.desk import signal_export
from sidewatch.desk import triage as desk
from sidewatch.desk.phrases import telling_phrases
from sidewatch.records import (
    BusyConversation,
    Driver,
    Signal,
    TriageStatus,
)
from sidewatch.storage.signals.conversations import list_busy_conversations
from sidewatch.storage.signals.lists import ListedSignal, SignalFilter, list_signals
from sidewatch.storage.signals.triage import Decision, read_trail


class SignalInfo(Struct, frozen=True):
    dataset: str
    signal: Signal
    reason: str
    trail: list[Decision]
    phrases: list[str]


class NewDecision(Body):
    status: TriageStatus
    who: str = Field("", description="Only with the shared token: an account signs its own name.")
    why: str
    whole_event: bool = Field(False, description="Decide the event's other signals too.")
    seen: dict[str, TriageStatus] | None = Field(
        None, description="Statuses as you saw them, by id. If one has changed, the answer is 409."
    )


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
    """Those that most need an analyst come first. The period is the whole dataset by default."""
    with site.scope(asked, ALL_TIME) as scope:
        wanted = SignalFilter(
            period=scope.period,
            open=open,
            triage=triage,
            driver=driver,
            concepts=site.concepts(scope, about),
        )
        return window.read(partial(list_signals, scope.connection, scope.dataset, wanted))


@router.answers("GET", "/signals/{id}", "Signals")
def signal(site: TheSite, id: str) -> SignalInfo:
    """One signal, with its history, its trail and the phrases that set its posts apart."""
    with site.store.read() as connection:
        dataset, found = existing_signal(connection, id)
        trail, phrases = read_trail(connection, id), telling_phrases(connection, dataset, found)
        return SignalInfo(dataset.name, found, found.reason, trail, phrases)


@router.answers("POST", "/signals/{id}/triage", "Signals", status=201)
def triage(site: TheSite, visitor: Reviewer, id: str, body: NewDecision) -> Decision:
    """Add a decision to the signal's trail. It needs the role reviewer."""
    with site.store.read() as connection:
        existing_signal(connection, id)
    decision = body.model_dump()
    decision["who"] = visitor.signature(body.who)
    return desk.triage(site.store, id, now=site.clock(), **decision)[-1]


@router.get("/signals/{id}/export", tags=["Signals"], operation_id="export")
def export(site: TheSite, id: str, format: Literal["csv", "json"] = "json") -> Response:
    """The signal with the text of its posts, as a file."""
    with site.store.read() as connection:
        _, found = existing_signal(connection, id)
        gathered = signal_export.gather_export(connection, found.id)
    text, name = io.StringIO(newline=""), f"signal-{found.id}.{format}"
    if format == "json":
        signal_export.write_json(gathered, text)
        return download(text.getvalue(), name, "application/json")
    signal_export.write_csv(gathered, text)
    return download(text.getvalue().encode("utf-8-sig"), name, "text/csv")


@router.answers("GET", "/conversations", "Signals")
def conversations(
    site: TheSite, asked: Looking, window: Paging, about: About = ()
) -> Page[BusyConversation]:
    """Single threads that lifted a series, and so raised no signal. The latest come first."""
    with site.scope(asked, ALL_TIME) as scope:
        period, concepts = (scope.period.since, scope.period.until), site.concepts(scope, about)
        return window.cut(
            list_busy_conversations(scope.connection, scope.dataset, *period, concepts)
        )
