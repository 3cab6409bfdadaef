"""The queue of cases, one case, and the E2B batch of those that are confirmed."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count, takewhile
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Form, Request, Response
from msgspec.structs import replace
from pydantic import ValidationError

from sidewatch.dashboards.scope import ALL_TIME
from sidewatch.dashboards.web.api import cases as api
from sidewatch.dashboards.web.case_filters import Filtering
from sidewatch.dashboards.web.forms import Sent
from sidewatch.dashboards.web.outcomes import Outcome
from sidewatch.dashboards.web.responses import download, outcome_of, page
from sidewatch.dashboards.web.site import Asked, Looking, PageNumber, Reviewer, Site, TheSite
from sidewatch.dashboards.web.statuses import NotFoundError
from sidewatch.desk.cases.desk import NoSuchCaseError
from sidewatch.desk.cases.e2b import SENDER_TYPES
from sidewatch.desk.cases.rows import Case
from sidewatch.errors import SidewatchError
from sidewatch.records import Criterion, SituationType

router = APIRouter(include_in_schema=False)

CASES_PER_PAGE = 20
MOST_COUNTED = 10_000
_CHOICES: dict[str, Any] = {
    "criteria": get_args(Criterion),
    "situations": get_args(SituationType),
    "sender_types": SENDER_TYPES,
}
_DONE = {"confirm": "Confirmed", "reject": "Rejected", "correct": "Corrected"}

Field = Annotated[str, Form()]


@router.get("/cases")
def queue(
    request: Request, site: TheSite, asked: Looking, wanted: Filtering, number: PageNumber = 1
) -> Response:
    if "status" not in request.query_params:
        wanted.status = "new"
    selected = site.cases_asked_for(asked, wanted)
    found, total, refusal = [], 0, None
    try:
        found = site.desk.queue(*selected, CASES_PER_PAGE + 1, (number - 1) * CASES_PER_PAGE)
        # Counting a rare filter's cases would search the whole queue again.
        is_all = number == 1 and len(found) <= CASES_PER_PAGE
        total = len(found) if is_all else site.desk.count(*selected, MOST_COUNTED)
    except SidewatchError as error:  # Beside the filters, where a name can be put right.
        refusal = error
    cases, unfinished = found[:CASES_PER_PAGE], _unfinished(request, site)
    if unfinished and unfinished.id not in (case.id for case in cases):
        cases.insert(0, unfinished)
    with site.scope(asked, ALL_TIME) as scope:
        return page(
            request,
            "cases.html",
            scope,
            wanted=wanted,
            named=site.subject(scope, wanted.name).name
            if wanted.name and not refusal
            else wanted.name,
            refusal=refusal,
            cases=cases,
            current=unfinished and unfinished.id,
            total=total,
            capped=total == MOST_COUNTED,
            has_known_effects=bool(site.settings.known_effects),
            number=number,
            more=len(found) > CASES_PER_PAGE,
            **_CHOICES,
        )


@router.get("/cases/{id}")
def case(request: Request, site: TheSite, id: str) -> Response:
    try:
        found = site.desk.case(id)
    except NoSuchCaseError:
        return page(request, "deleted_case.html", id=id, trail=site.desk.trail(id))
    with site.scope(Asked(found.dataset), ALL_TIME) as scope:
        return page(request, "case.html", scope, case=found, **_CHOICES)


@router.post("/cases/{id}")
def review(
    site: TheSite,
    visitor: Reviewer,
    sent: Sent,
    id: str,
    verdict: Annotated[api.Verdict, Form()],
    seen: Annotated[int | None, Form()] = None,
    version: Field = "",
    who: Field = "",
    why: Field = "",
) -> Response:
    def act() -> Outcome:
        rows = list(_corrected_rows(dict(sent.fields)))
        body = _checked(
            api.NewReview, verdict=verdict, who=who, why=why, rows=rows, seen=seen, version=version
        )
        reviewed = api.review(site, visitor, id, body)
        shown = {"case": reviewed.id} if verdict == "correct" else {}
        return Outcome(f"{_DONE[verdict]} {_gist(reviewed)}.", shown=shown, link=f"/cases/{id}")

    return sent.answer(act)


@router.post("/e2b")
def prepare_batch(
    site: TheSite, visitor: Reviewer, sent: Sent, asked: Looking, wanted: Filtering
) -> Response:
    """For the case in the form, or else for all the confirmed ones that the address selects."""

    def act() -> Outcome:
        typed = dict(sent.fields)
        ids = [typed["only"]] if "only" in typed else _confirmed(site, asked, wanted)
        parties = ("sender", "receiver", "sender_type", "sender_country")
        batch = _checked(api.NewBatch, cases=ids, **{n: typed[n] for n in parties if n in typed})
        return Outcome(shown={"batch": batch, "notices": api.e2b(site, visitor, batch).notices})

    return sent.answer(act, back="/cases")


@router.get("/e2b")
def download_batch(request: Request, site: TheSite, visitor: Reviewer) -> Response:
    """It is written anew, so that it holds no post that has been deleted since."""
    outcome = outcome_of(request)
    if not outcome or "batch" not in outcome.shown:
        raise NotFoundError("That batch is no longer kept. Prepare it again.")
    xml = api.e2b(site, visitor, outcome.shown["batch"]).xml
    return download(xml, f"e2b-{site.clock():%Y-%m-%d}.xml", "application/xml")


def _unfinished(request: Request, site: Site) -> Case | None:
    """The case that was just corrected or refused. It stays in view, wherever it now ranks."""
    outcome = outcome_of(request)
    if outcome and (case_id := outcome.shown.get("case") or outcome.typed.get("case")):
        with suppress(SidewatchError):
            return site.desk.case(case_id)
    return None


def _corrected_rows(typed: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    """Fields are named like `drug-0`. Those of the form's spare row, if left empty, make none."""
    for index in takewhile(lambda index: f"drug-{index}" in typed, count()):
        row = {
            name: typed.get(f"{name}-{index}", "").strip() for name in api.CorrectedRow.model_fields
        }
        if f"drop-{index}" not in typed and (row["drug"] or row["effect"] or row["situation"]):
            yield {name: value for name, value in row.items() if value}


def _confirmed(site: Site, asked: Asked, wanted: Filtering) -> list[str]:
    dataset, within = site.cases_asked_for(asked, wanted)
    found = site.desk.queue(dataset, replace(within, status="confirmed"), api.MOST_IN_A_BATCH + 1)
    if len(found) > api.MOST_IN_A_BATCH:
        raise SidewatchError(
            f"A batch has at most {api.MOST_IN_A_BATCH} cases. Shorten the period."
        )
    return [case.id for case in found]


def _checked(body: type[Any], **fields: Any) -> Any:
    try:
        return body(**fields)
    except ValidationError as error:
        fault = error.errors()[0]
        raise SidewatchError(f"{fault['loc'][-1]}: {fault['msg']}") from None


def _gist(case: Case) -> str:
    first = next((row for row in case.rows if row.drug), None)
    return f"the case of {first.drug}" if first else "the case"
