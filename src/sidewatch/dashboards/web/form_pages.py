"""The pages that need no dataset: subscriptions, and analysing a pasted post."""

from collections import defaultdict
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel

from sidewatch.alerts import subscribing
from sidewatch.dashboards.web.api import subscriptions as api
from sidewatch.dashboards.web.forms import Sent
from sidewatch.dashboards.web.outcomes import Outcome
from sidewatch.dashboards.web.responses import page
from sidewatch.dashboards.web.site import LONGEST_POST, Admin, Site, TheSite
from sidewatch.errors import SidewatchError
from sidewatch.records import Driver

router = APIRouter(include_in_schema=False)


class SubscriptionForm(BaseModel):
    destination: str = ""
    name: str = ""
    about: str = ""
    driver: Driver | None = None
    countries: str = ""
    serious: bool = False
    serious_cases: bool = False
    situation_cases: bool = False
    conversations: bool = False
    digest_hour: int | None = None


@router.get("/analyze")
def paste(request: Request) -> Response:
    return page(request, "analyze.html")


@router.post("/analyze")
def analyze(site: TheSite, sent: Sent, text: Annotated[str, Form()] = "") -> Response:
    def act() -> Outcome:
        post = text.replace("\r\n", "\n")  # Browsers send every line break as CRLF.
        if not post.strip() or len(post) > LONGEST_POST:
            raise SidewatchError(f"Paste a post of at most {LONGEST_POST:,} characters.")
        return Outcome(shown={"analysis": site.analyze([post])[0]})

    return sent.answer(act)


@router.get("/subscriptions")
def subscriptions(request: Request, site: TheSite, about: str = "", country: str = "") -> Response:
    listed = subscribing.list_subscriptions(site.store)
    return page(request, "subscriptions.html", subscriptions=listed, about=about, country=country)


@router.post("/subscriptions")
def subscribe(
    site: TheSite, admin: Admin, sent: Sent, form: Annotated[SubscriptionForm, Form()]
) -> Response:
    def act() -> Outcome:
        cases = {"serious": form.serious_cases, "situations": form.situation_cases}
        fields = form.model_dump(exclude={"about", "serious_cases", "situation_cases"}) | {
            "cases": [kind for kind, ticked in cases.items() if ticked],
            "countries": [name.strip() for name in form.countries.split(",") if name.strip()],
            **_subjects(site, form.about),
        }
        added = api.subscribe(site, admin, api.NewSubscription.model_validate(fields))
        done = f"Subscribed {added.subscription.to}, as {added.subscription.id}."
        return Outcome(done, shown={"secret": added.signing_secret})

    return sent.answer(act)


@router.post("/subscriptions/{id}/{action}")
def manage(
    site: TheSite, admin: Admin, sent: Sent, id: str, action: Literal["test", "retry", "remove"]
) -> Response:
    def act() -> Outcome:
        if action == "test":
            api.send_test(site, admin, id)
            return Outcome("The test message was delivered.")
        if action == "retry":
            api.retry(site, admin, id)
            return Outcome("The unsent messages will be tried again.")
        api.unsubscribe(site, admin, id)
        return Outcome("The subscription is removed.")

    return sent.answer(act, back="/subscriptions")


def _subjects(site: Site, lines: str) -> dict[str, Any]:
    """Sort names, one to a line, into the lists that a subscription takes."""
    subjects: defaultdict[str, list[Any]] = defaultdict(list)
    for line in filter(None, map(str.strip, lines.splitlines())):
        subject = site.search.names.find(line)
        if subject.kind == "stopping":
            raise SidewatchError(f"Subscribe to its drug, which brings {subject.name} too.")
        named = (subject.drug, subject.effect) if subject.effect else subject.concept
        subjects["classes" if subject.kind == "class" else f"{subject.kind}s"].append(named)
    return subjects
