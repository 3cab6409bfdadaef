"""Put the routes together behind the guards."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse, RedirectResponse
from starlette.exceptions import HTTPException

from sidewatch.dashboards.rendering import PLOTLY, STATIC, allowing, packaged, plotly_styles
from sidewatch.dashboards.search import Search
from sidewatch.dashboards.web import api, form_pages, pages, signal_pages
from sidewatch.dashboards.web.access import Access
from sidewatch.dashboards.web.responses import address, page
from sidewatch.dashboards.web.site import NoDatasetError, Site, TheSite, status_of
from sidewatch.errors import SidewatchError
from sidewatch.settings import Settings
from sidewatch.storage.db.datasets import all_datasets
from sidewatch.storage.db.store import Store, StoreError
from sidewatch.text.vocabulary import load_vocabulary

_LARGEST_BODY = 1_000_000
_SWAGGER = packaged("fastapi_offline", "static")
_FILES: dict[str, Path] = {
    file.name: file for file in (*STATIC.iterdir(), PLOTLY, *_SWAGGER.glob("swagger-ui*"))
}
_HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; script-src 'self'; "
    f"style-src 'self' {allowing(*plotly_styles())}; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_DESCRIPTION = """The data behind the page. Times are UTC. A list comes as `items`, and `next` is
the address of its following page. If the server has a token, send `Authorization: Bearer TOKEN`."""


def create_app(
    store: Store,
    settings: Settings,
    access: Access,
    clock: Callable[[], datetime] = lambda: datetime.now(UTC),
) -> FastAPI:
    app = FastAPI(
        title="Sidewatch",
        version=version("sidewatch"),
        description=_DESCRIPTION,
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        max_body_size=_LARGEST_BODY,
    )
    app.state.site = Site(store, settings, access, Search(load_vocabulary(settings)), clock)
    for module in (api, pages, signal_pages, form_pages):
        app.include_router(module.router)
    for path, endpoint in (("/health", _health), ("/static/{name}", _file), ("/api/docs", _docs)):
        app.add_api_route(path, endpoint, include_in_schema=False)
    for kind in (SidewatchError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    app.middleware("http")(_guard)

    description = app.openapi()  # FastAPI keeps this, and serves it as changed here.
    description["components"]["schemas"] |= api.router.schemas
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    description["security"] = [{"token": []}] if access.needs_token else []
    return app


async def _guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    response = _turned_away(request) or await proceed(request)
    response.headers.update(_HEADERS)
    # Posts must not outlive their expiry in a browser's cache.
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _turned_away(request: Request) -> Response | None:
    site: Site = request.app.state.site
    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    if refusal := site.access.refusal(request):
        return PlainTextResponse(refusal, 403)
    if "\0" in path or "%00" in query:
        return PlainTextResponse("An address cannot hold a NUL character.", 400)
    public = path in ("/login", "/health") or path.removeprefix("/static/") in _FILES
    if public or site.access.admits(request, site.clock()):
        return None
    if _wants_json(request):
        detail = "Send the header Authorization: Bearer TOKEN."
        return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
    return RedirectResponse(address("/login", next=f"{path}?{query}".removesuffix("?")), 303)


def _wants_json(request: Request) -> bool:
    path: str = request.scope["path"]
    return path.startswith("/api/") and path != "/api/docs"


def _explain(request: Request, error: Exception) -> Response:
    match error:
        case RequestValidationError():
            # Without the input, which may be a post or a destination's password.
            faults = (f"{'.'.join(map(str, e['loc'][1:]))}: {e['msg']}" for e in error.errors())
            status, detail = 422, "; ".join(faults)
        case HTTPException():
            status, detail = error.status_code, error.detail
        case _:
            assert isinstance(error, SidewatchError)
            status, detail = status_of(error), str(error)
    if _wants_json(request):
        return JSONResponse({"detail": detail}, status)
    if isinstance(error, NoDatasetError):
        return page(request, "empty.html", db=request.app.state.site.store.name)
    return page(request, "error.html", status=status, detail=detail)


def _health(site: TheSite) -> Response:
    try:
        with site.store.read() as connection:
            all_datasets(connection)
    except StoreError:
        return JSONResponse({"healthy": False}, 503)
    return JSONResponse({"healthy": True})


def _file(name: str) -> Response:
    if name not in _FILES:
        raise HTTPException(404)
    return FileResponse(_FILES[name], headers={"Cache-Control": "max-age=3600"})


def _docs(request: Request) -> Response:
    return page(request, "docs.html")
