"""Cases, their review, and what is made of them."""

from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryFile
from typing import IO, Literal

import msgspec
from fastapi import Response
from fastapi.responses import StreamingResponse
from msgspec import Struct
from pydantic import Field

from sidewatch.dashboards.scope import ALL_TIME
from sidewatch.dashboards.web.api.routing import Body, Page, Paging, router
from sidewatch.dashboards.web.case_filters import Filtering
from sidewatch.dashboards.web.responses import attachment, download
from sidewatch.dashboards.web.site import Asked, Looking, Reviewer, TheSite
from sidewatch.desk.cases.corrections import MOST_ROWS, Correction
from sidewatch.desk.cases.desk import LISTING_COLUMNS
from sidewatch.desk.cases.e2b import SENDER_TYPES, Sender
from sidewatch.desk.cases.periodic import Periodic
from sidewatch.desk.cases.rows import Case
from sidewatch.files.table_writing import TableFormat, write_table
from sidewatch.storage.cases.findings import Seriousness
from sidewatch.storage.cases.reviews import Review

Verdict = Literal["confirm", "reject", "correct"]

MOST_IN_A_BATCH = 500
_MEDIA_TYPES: dict[TableFormat, str] = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "jsonl": "application/jsonl",
    "parquet": "application/vnd.apache.parquet",
}


class CorrectedRow(Body):
    drug: str | None = None
    effect: str | None = None
    situation: str | None = None
    serious: Seriousness | None = None
    on_stopping: bool = False
    row: int | None = Field(None, description="The index of the row that it keeps or corrects.")


class NewReview(Body):
    verdict: Verdict
    who: str = Field("", description="Only with the shared token: an account signs its own name.")
    why: str = Field("", description="Only a confirmation may go without.")
    rows: list[CorrectedRow] = Field(
        default_factory=list,
        max_length=MOST_ROWS,
        description="For a correction: all the rows that the case should have.",
    )
    seen: int | None = Field(
        None,
        description="The length of the trail that you saw. If it has grown, the answer is 409.",
    )
    version: str | None = Field(
        None, description="The case's, as you saw it. If that has changed, the answer is 409."
    )


class NewBatch(Body):
    cases: list[str] = Field(max_length=MOST_IN_A_BATCH)
    sender: str
    receiver: str
    sender_type: str = Field("other", description=f"One of {', '.join(SENDER_TYPES)}.")
    sender_country: str | None = Field(None, description="For cases whose post gives none.")


class SafetyBatch(Struct, frozen=True):
    """`notices` say what someone must still do before the reports can be submitted."""

    xml: str
    notices: list[str]


@router.answers("GET", "/cases", "Cases")
def cases(site: TheSite, asked: Looking, wanted: Filtering, window: Paging) -> Page[Case]:
    """Serious and unknown come first. The period is the whole dataset by default."""
    return window.read(partial(site.desk.queue, *site.cases_asked_for(asked, wanted)))


@router.answers("GET", "/cases/{id}", "Cases")
def case(site: TheSite, id: str) -> Case:
    """One case, with its rows and its trail."""
    return site.desk.case(id)


@router.answers("GET", "/cases/{id}/trail", "Cases")
def case_trail(site: TheSite, id: str) -> list[Review]:
    """A case's trail, oldest first. It outlasts the deletion of the post."""
    return site.desk.trail(id)


@router.answers("POST", "/cases/{id}/review", "Cases", status=201)
def review(site: TheSite, visitor: Reviewer, id: str, body: NewReview) -> Case:
    """Confirm, reject or correct a case. The counts follow at once. It needs the role reviewer."""
    reviewed = site.desk.review(
        id,
        body.verdict,
        who=visitor.signature(body.who),
        why=body.why,
        rows=[Correction(**row.model_dump()) for row in body.rows],
        seen=body.seen,
        version=body.version,
        now=site.clock(),
    )
    site.reviewed.set()
    return reviewed


@router.get("/listing", tags=["Cases"], operation_id="listing")
def listing(
    site: TheSite, asked: Looking, wanted: Filtering, format: TableFormat = "csv"
) -> Response:
    """A file with one row for each case, drug and effect or situation."""
    with site.scope(asked, ALL_TIME) as scope:
        dataset, within = scope.dataset, wanted.within(scope)
    # Written whole before it is sent, so that a fault cannot pass for the end of the file.
    file = TemporaryFile()  # noqa: SIM115  It is closed once it has been sent.
    write_table(site.desk.listing(dataset.name, within), LISTING_COLUMNS, file, format)
    name = f"{'simulated-' * dataset.simulated}listing-{site.clock():%Y-%m-%d}.{format}"
    return StreamingResponse(_pieces(file), 200, attachment(name), _MEDIA_TYPES[format])


@router.get("/labels", tags=["Cases"], operation_id="labels")
def labels(site: TheSite, dataset: str | None = None) -> Response:
    """The reviewed posts whose text is still kept, as JSON lines for `sidewatch train`."""
    with site.scope(Asked(dataset)) as scope:
        dataset = scope.dataset.name
    lines = msgspec.json.Encoder().encode_lines(site.desk.labels(dataset))
    return download(lines, "labels.jsonl", _MEDIA_TYPES["jsonl"])


@router.answers("POST", "/e2b", "Cases")
def e2b(site: TheSite, visitor: Reviewer, body: NewBatch) -> SafetyBatch:
    """Confirmed cases as one E2B(R3) batch: a draft, sent nowhere. It needs the role reviewer."""
    sender = Sender(body.sender, body.sender_type, body.sender_country or None)
    written = site.desk.e2b(body.cases, sender, body.receiver, site.clock())
    return SafetyBatch(written.xml.decode(), written.notices)


@router.answers("GET", "/periodic", "Cases")
def periodic(site: TheSite, asked: Looking, drug: str) -> Periodic:
    """The figures of a periodic report on a drug or a class. The period is 30 days by default."""
    with site.scope(asked) as scope:
        dataset, period = scope.dataset.name, scope.period
    return site.desk.periodic(dataset, drug, period.since, period.end)


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, 1 << 16), b"")
