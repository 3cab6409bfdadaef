"""Every form is acted on once and answered by a redirect, so reloading and Back repeat nothing."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Request, Response
from fastapi.responses import RedirectResponse
from msgspec.structs import replace
from starlette.datastructures import URL

from sidewatch.dashboards.web.access import NAME_COOKIE, Visitor
from sidewatch.dashboards.web.origins import own_path
from sidewatch.dashboards.web.outcomes import Outcome
from sidewatch.dashboards.web.site import Site, TheSite, TheVisitor
from sidewatch.dashboards.web.statuses import status_of
from sidewatch.errors import SidewatchError

_NAME_KEPT_SECONDS = 365 * 24 * 3600


@dataclass(frozen=True)
class Submission:
    """A form holds its own token in `form`, and the address of its page in `back`."""

    site: Site
    visitor: Visitor
    path: str
    fields: tuple[tuple[str, str], ...]

    def answer(self, act: Callable[[], Outcome], back: str | None = None) -> Response:
        """Lead back to the form's page, which shows the outcome or why `act` was refused."""
        typed = dict(self.fields)
        form = typed.get("form") or secrets.token_urlsafe()

        def attempt() -> Outcome:
            try:
                return replace(act(), form=form)
            except SidewatchError as error:
                return Outcome(str(error), status_of(error), typed=typed, form=form)

        key = form, self.path, self.fields
        outcome_id = self.site.outcomes.once(key, self.visitor, self.site.clock(), attempt)
        page = URL(own_path(typed.get("back", ""), back or self.path))
        response = RedirectResponse(page.include_query_params(outcome=outcome_id), 303)
        if name := typed.get("who", "").strip()[:200]:
            response.set_cookie(NAME_COOKIE, quote(name), _NAME_KEPT_SECONDS, httponly=True)
        return response


async def _submission(request: Request, site: TheSite, visitor: TheVisitor) -> Submission:
    fields = tuple((name, str(value)) for name, value in (await request.form()).multi_items())
    return Submission(site, visitor, request.url.path, fields)


Sent = Annotated[Submission, Depends(_submission)]
