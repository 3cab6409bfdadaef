"""Run the page and its API."""

import gc
import logging
import socket
import time
from collections.abc import Callable
from threading import Thread

import uvicorn
from msgspec import Struct

from sidewatch.dashboards.web.access import Access
from sidewatch.dashboards.web.app import create_app
from sidewatch.dashboards.web.origins import Origins
from sidewatch.dashboards.web.site import Site
from sidewatch.errors import SidewatchError
from sidewatch.pipeline.judging.backtest import refresh
from sidewatch.settings import Settings
from sidewatch.storage.db.datasets import all_datasets
from sidewatch.storage.db.expiry import expire
from sidewatch.storage.db.store import Store

log = logging.getLogger(__name__)

_EXPIRE_EVERY_SECONDS = 60
_REVIEWS_GATHER_SECONDS = 30


class Links(Struct, frozen=True):
    """If the server made its own token, both hold one. `to_open` works only once."""

    to_print: str
    to_open: str


def serve(
    settings: Settings,
    host: str = "127.0.0.1",
    port: int = 8765,
    on_ready: Callable[[Links], object] = lambda links: None,
) -> None:
    """Serve until SIGTERM or Ctrl-C. Port 0 takes a free one; `on_ready` is told the address."""
    access = Access(settings, host)
    with _listen(host, port) as listener, Store(settings.db) as store:
        app = create_app(store, settings, access, Origins(settings, host))
        gc.freeze()  # Or a request now and then waits for a sweep of the whole vocabulary.
        _expire(app.state.site)
        for chore in (_keep_judging, _keep_expiring):
            Thread(target=chore, args=(app.state.site,), daemon=True).start()
        # No access log, since addresses hold what analysts search for.
        config = uvicorn.Config(
            app, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=5
        )
        on_ready(_links(store, access, host, listener.getsockname()[1]))
        uvicorn.Server(config).run([listener])


def _links(store: Store, access: Access, host: str, port: int) -> Links:
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host or "127.0.0.1")
    url = f"http://{f'[{name}]' if ':' in name else name}:{port}"
    with store.read() as connection:
        if access.made_token(connection):
            return Links(
                f"{url}/?token={access.token}", f"{url}/?token={access.single_use_token()}"
            )
    return Links(url, url)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise SidewatchError(f"Cannot listen on {host}:{port}: {cause}.") from error
    # Connections inherit this. Without it, each reply on a kept connection waits some 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _keep_judging(site: Site) -> None:
    """Nothing else judges a replayed dataset again when a review has changed its counts."""
    while True:
        site.reviewed.clear()
        _catch_up(site.store, site.settings)
        site.reviewed.wait()
        time.sleep(_REVIEWS_GATHER_SECONDS)


def _catch_up(store: Store, settings: Settings) -> None:
    """On a replay that was cut short, a review, or a new table of groups or known effects."""
    try:
        with store.read() as connection:
            datasets = all_datasets(connection)
        for dataset in datasets:
            refresh(store, dataset.name, settings)
    except SidewatchError as error:
        log.warning("Cannot bring signals up to date", extra={"cause": str(error)})


def _keep_expiring(site: Site) -> None:
    """A store that is only ever browsed must forget its text too."""
    while True:
        time.sleep(_EXPIRE_EVERY_SECONDS)
        _expire(site)


def _expire(site: Site) -> None:
    site.outcomes.expire(site.clock())
    try:
        expire(site.store, site.settings, site.clock())
    except SidewatchError as error:
        log.warning("Cannot expire text", extra={"cause": str(error)})
