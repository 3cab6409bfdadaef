"""What every request passes through before its route, and every answer after it."""

from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from sidewatch.dashboards.web.login_pages import follow_printed_link
from sidewatch.dashboards.web.problems import explain, wants_json
from sidewatch.dashboards.web.responses import address
from sidewatch.dashboards.web.site import Site
from sidewatch.dashboards.web.statuses import MEANINGS
from sidewatch.errors import SidewatchError

_PUBLIC = ("/login", "/logout", "/health")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    request.state.visitor = None
    try:
        response = await run_in_threadpool(_turned_away, request) or await proceed(request)
        if response.status_code == 413:  # The limiter itself answers in plain text.
            raise HTTPException(413, f"{MEANINGS[413]}.")
    except (HTTPException, SidewatchError) as error:
        response = await run_in_threadpool(explain, request, error)
    response.headers.update(_HEADERS)
    # Posts must not outlive their expiry in a browser's cache.
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _turned_away(request: Request) -> Response | None:
    site: Site = request.app.state.site
    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    if refusal := site.origins.refusal(request):
        raise HTTPException(403, refusal)
    if "\0" in path or "%00" in query:
        raise HTTPException(400, "An address cannot hold a NUL character.")
    if path in _PUBLIC or path.startswith("/static/"):
        return None
    request.state.visitor = site.access.visitor(site.store, request, site.clock())
    if request.method == "GET" and "token" in request.query_params and not wants_json(request):
        return follow_printed_link(request, site)
    if request.state.visitor:
        return None
    if wants_json(request):
        detail = "Send the header Authorization: Bearer TOKEN."
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
    if request.method == "GET":
        return RedirectResponse(address("/login", next=f"{path}?{query}".removesuffix("?")), 303)
    # A form was sent too late. Its own address may be no page, so lead back to where it stood.
    page = urlsplit(request.headers.get("referer", "/"))._replace(scheme="", netloc="")
    return RedirectResponse(address("/login", next=page.geturl(), unsent="true"), 303)
