"""What every long-running command sets up: logs, a clean stop, /metrics and /health."""

import logging
import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Event as Flag
from threading import Thread
from wsgiref.types import StartResponse, WSGIEnvironment

import msgspec
import prometheus_client

from sidewatch.agents.runtime.health import Health
from sidewatch.agents.runtime.logs import configure_logs
from sidewatch.errors import SidewatchError
from sidewatch.settings import Settings

log = logging.getLogger(__name__)


@contextmanager
def service(settings: Settings) -> Iterator[tuple[Flag, Health]]:
    """Call it on the main thread. The flag is set when the process is asked to stop."""
    configure_logs(settings)
    health = Health()
    with serving_status(settings, health), stopping_on_signals() as stop:
        yield stop, health


@contextmanager
def stopping_on_signals() -> Iterator[Flag]:
    """SIGTERM or Ctrl-C sets the flag. A second one ends the process at once."""
    stop = Flag()

    def on_signal(*_: object) -> None:
        for number in before:
            signal.signal(number, signal.SIG_DFL)
        # The interrupted code may hold the flag's lock.
        Thread(target=stop.set).start()

    before = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT)}
    for number in before:
        signal.signal(number, on_signal)
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def serving_status(settings: Settings, health: Health) -> Iterator[None]:
    """Serve /metrics and /health, if `metrics_port` is set."""
    host, port = settings.metrics_host, settings.metrics_port
    if port is None:
        yield
        return
    try:
        server, _ = prometheus_client.start_http_server(port, host)
    except (OSError, OverflowError) as error:
        raise SidewatchError(f"Cannot serve metrics on {host}:{port}: {error}") from error
    metrics = prometheus_client.make_wsgi_app()

    def route(environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"] == "/metrics":
            return metrics(environ, respond)  # type: ignore[no-any-return]
        if environ["PATH_INFO"] != "/health":
            respond("404 Not Found", [("Content-Type", "text/plain")])
            return [b"Try /metrics or /health.\n"]
        problems = health.problems()
        status = "503 Service Unavailable" if problems else "200 OK"
        respond(status, [("Content-Type", "application/json")])
        notes = {"notes": health.notes} if health.notes else {}
        return [msgspec.json.encode({"healthy": not problems, "problems": problems} | notes), b"\n"]

    server.set_app(route)
    log.info("Serving /metrics and /health", extra={"host": host, "port": port})
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
