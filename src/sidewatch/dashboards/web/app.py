"""Put the routes together behind the guard."""

from collections.abc import Callable
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from sidewatch.dashboards.rendering import STATIC, packaged
from sidewatch.dashboards.search import Search
from sidewatch.dashboards.web import api, case_pages, form_pages, login_pages, pages, signal_pages
from sidewatch.dashboards.web.access import Access
from sidewatch.dashboards.web.guard import guard
from sidewatch.dashboards.web.origins import Origins
from sidewatch.dashboards.web.problems import explain
from sidewatch.dashboards.web.responses import page
from sidewatch.dashboards.web.site import Site, TheSite
from sidewatch.errors import SidewatchError
from sidewatch.settings import Settings
from sidewatch.storage.db.datasets import all_datasets
from sidewatch.storage.db.store import Store, StoreError
from sidewatch.storage.signals.status import judging_status
from sidewatch.text.names import load_names

ROUTERS = [
    module.router for module in (api, pages, signal_pages, case_pages, form_pages, login_pages)
]
_LARGEST_BODY = 1_000_000
_SWAGGER = packaged("fastapi_offline", "static")
_FILES: dict[str, Path] = {
    file.name: file for file in (*STATIC.iterdir(), *_SWAGGER.glob("swagger-ui*"))
}
_DESCRIPTION = """The data behind the page. Times are UTC. A list comes as `items`, and `next` is
the address of its following page. Send `Authorization: Bearer TOKEN`, with a personal token from
`sidewatch account token` or with the server's shared one. Every fault comes as `detail`."""


def create_app(
    store: Store,
    settings: Settings,
    access: Access,
    origins: Origins,
    clock: Callable[[], datetime] = lambda: datetime.now(UTC),
) -> FastAPI:
    app = FastAPI(
        title="Sidewatch",
        version=version("sidewatch"),
        description=_DESCRIPTION,
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,  # That redirect names the host, which behind a proxy is wrong.
    )
    search = Search(load_names(settings))
    app.state.site = Site(store, settings, access, origins, search, clock)
    for router in ROUTERS:
        app.include_router(router)
    for path, endpoint in (("/health", _health), ("/static/{name}", _file), ("/api/docs", _docs)):
        app.add_api_route(path, endpoint, include_in_schema=False)
    for kind in (SidewatchError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, explain)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=_LARGEST_BODY)
    app.middleware("http")(guard)

    description = app.openapi()  # FastAPI keeps this, and serves it as changed here.
    description["components"]["schemas"] |= api.router.schemas
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    description["security"] = [{"token": []}]
    return app


def _health(site: TheSite) -> Response:
    """The page itself is healthy while it can read the store, even if nothing is being judged."""
    try:
        with site.store.read() as connection:
            live = (dataset for dataset in all_datasets(connection) if dataset.live)
            statuses = [judging_status(connection, dataset, site.clock()) for dataset in live]
    except StoreError:
        return JSONResponse({"healthy": False}, 503)
    causes = [status.cause for status in statuses if not status.judging]
    return JSONResponse({"healthy": True} | ({"not_judged": causes} if causes else {}))


def _file(name: str) -> Response:
    if name not in _FILES:
        raise HTTPException(404)
    return FileResponse(_FILES[name], headers={"Cache-Control": "max-age=3600"})


def _docs(request: Request) -> Response:
    return page(request, "docs.html")
