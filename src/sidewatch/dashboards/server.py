"""Run the page and its API."""

import gc
import logging
import socket
from collections.abc import Callable
from threading import Thread

import uvicorn

from sidewatch.dashboards.web.access import Access
from sidewatch.dashboards.web.app import create_app
from sidewatch.errors import SidewatchError
from sidewatch.pipeline.judging.backtest import refresh
from sidewatch.settings import Settings
from sidewatch.storage.db.datasets import all_datasets
from sidewatch.storage.db.store import Store

log = logging.getLogger(__name__)


def serve(
    settings: Settings,
    host: str = "127.0.0.1",
    port: int = 8765,
    on_ready: Callable[[str], object] = lambda url: None,
) -> None:
    """Serve until SIGTERM or Ctrl-C. Port 0 takes a free one; `on_ready` is told the address."""
    access = Access(settings, host)
    with _listen(host, port) as listener, Store(settings.db) as store:
        app = create_app(store, settings, access)
        gc.freeze()  # Or a request now and then waits for a sweep of the whole vocabulary.
        Thread(target=_judge_replays, args=(store, settings), daemon=True).start()
        # No access log, since addresses hold what analysts search for.
        config = uvicorn.Config(
            app, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=5
        )
        name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host or "127.0.0.1")
        on_ready(f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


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


def _judge_replays(store: Store, settings: Settings) -> None:
    """Catch up on a replay that was cut short, or on a new list of known effects."""
    try:
        with store.read() as connection:
            replayed = [dataset for dataset in all_datasets(connection) if not dataset.live]
        for dataset in replayed:
            refresh(store, dataset.name, settings)
    except SidewatchError as error:
        log.warning("Cannot bring signals up to date", extra={"cause": str(error)})
