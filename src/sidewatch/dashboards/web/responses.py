"""Render a page inside the frame that all pages share."""

import secrets
from importlib.metadata import version
from typing import Any
from urllib.parse import unquote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from sqlalchemy import Connection

from sidewatch.dashboards.cautions import cautions
from sidewatch.dashboards.rendering import render
from sidewatch.dashboards.scope import Scope
from sidewatch.dashboards.web.access import NAME_COOKIE
from sidewatch.dashboards.web.outcomes import Outcome
from sidewatch.dashboards.web.site import Site
from sidewatch.storage.db.datasets import all_datasets
from sidewatch.storage.signals.status import judging_status

_VERSION = version("sidewatch")
_PERIOD = ("days", "since", "until", "through")


class Addresses:
    """The links of one page. Each keeps whatever it does not change."""

    def __init__(self, request: Request, scope: Scope | None) -> None:
        self._path, self._scope = request.url.path, scope
        # The dataset is pinned, or a page on the default one would change under its reader.
        self._query = {**request.query_params, **({"dataset": scope.dataset.name} if scope else {})}

    def link(self, path: str, scope: Scope | None = None, **parameters: object) -> str:
        """A page that shows the same figures as this one does, or as `scope` does."""
        scope = scope or self._scope
        if scope is None:
            return self.section(path, **parameters)
        return address(path, **{**scope.parameters, **parameters})

    def section(self, path: str, **parameters: object) -> str:
        """Another part of the site, which has its own period unless the reader has chosen one."""
        chosen = {name: self._query.get(name) for name in ("dataset", *_PERIOD)}
        return address(path, **{**chosen, **parameters})

    def kept(self, *dropped: str) -> dict[str, str]:
        """This page's parameters, from its first page on."""
        return {n: v for n, v in self._query.items() if n not in ("page", "outcome", *dropped)}

    def here(self, **changes: object) -> str:
        return address(self._path, **{**self.kept(), **changes})

    def during(self, scope: Scope | None = None, **period: object) -> str:
        """This page, over another period."""
        return self.here(**dict.fromkeys(_PERIOD) | (scope.parameters if scope else period))

    def same(self, **changes: object) -> str:
        return address(self._path, **{**self._query, **changes})


def page(
    request: Request, template: str, scope: Scope | None = None, status: int = 200, **values: Any
) -> HTMLResponse:
    site: Site = request.app.state.site
    visitor, go = getattr(request.state, "visitor", None), Addresses(request, scope)
    outcome = outcome_of(request) if visitor else None
    # A page that tells of a fault, or asks who is there, reads nothing and is not refreshed.
    live = visitor is not None and status < 400
    frame: dict[str, Any] = {"datasets": [], "cautions": []}
    if scope:
        frame = _state(site, scope.connection, scope)
    elif live:
        with site.store.read() as connection:
            frame = _state(site, connection, None)
    frame |= {
        "request": request,
        "visitor": visitor,
        "scope": scope,
        "go": go,
        "link": go.link,
        "live": live,
        "outcome": outcome,
        "typed": outcome.typed if outcome else {},
        "remembered_name": unquote(request.cookies.get(NAME_COOKIE, "")),
        "new_form": secrets.token_urlsafe,
        "version": _VERSION,
    }
    return HTMLResponse(render(template, **frame, **values), outcome.status if outcome else status)


def outcome_of(request: Request) -> Outcome | None:
    """Of the form that led to this address."""
    site: Site = request.app.state.site
    outcome_id = request.query_params.get("outcome", "")
    return site.outcomes.find(outcome_id, request.state.visitor, site.clock())


def _state(site: Site, connection: Connection, scope: Scope | None) -> dict[str, Any]:
    """A live dataset's trouble is told on every page, whichever dataset the page is on."""
    datasets = all_datasets(connection)
    now = site.clock()
    told: list[str] = []
    for one in datasets:
        shown = scope is not None and one.id == scope.dataset.id
        if shown or (one.live and not judging_status(connection, one, now).is_retired(now)):
            told += cautions(connection, one, site.settings, now)
    return {"datasets": datasets, "cautions": told}


def address(path: str, /, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value is not None})
    return f"{path}?{query}" if query else path


def download(content: str | bytes, name: str, media_type: str) -> Response:
    return Response(content, media_type=media_type, headers=attachment(name))


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
