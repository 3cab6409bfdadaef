"""A Jetstream server on loopback, with the real one's cursors: inclusive, and clamped silently."""

import json
import threading
from contextlib import contextmanager, suppress
from datetime import timedelta
from email.utils import format_datetime
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from sidewatch.streams.live.source import microseconds

POSTS = "app.bsky.feed.post"
LOOKBACK = timedelta(hours=36)


def commit(time, rkey, text=None, *, operation="create", did="did:plc:ann", **record):
    change = {"operation": operation, "collection": POSTS, "rkey": str(rkey)}
    if text is not None:
        change["record"] = {"text": text, "createdAt": time.isoformat(), "langs": ["en"], **record}
    return {"did": did, "time_us": microseconds(time), "kind": "commit", "commit": change}


def account(time, did, status):
    change = {"active": False, "did": did, "status": status}
    return {"did": did, "time_us": microseconds(time), "kind": "account", "account": change}


class Jetstream:
    """Each connection takes the next step of `script`, and `on_end` is called when none is left.

    A step is an HTTP status with its headers, or a function of the socket and the events due.
    """

    def __init__(self, now, on_end):
        self.events = []
        self.script = []
        self.cursors = []
        self.clock_ahead = timedelta()
        self.tells_the_time = True
        self.starts_early = timedelta()
        """The new servers resume at the start of the segment that they are still writing."""
        self._now = now
        self._on_end = on_end

    @contextmanager
    def serving(self):
        hooks = {"process_request": self._admit, "process_response": self._date}
        with serve(self._stream, "127.0.0.1", 0, **hooks) as server:
            self.url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}/subscribe"
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield self

    def _date(self, _socket, _request, response):
        del response.headers["Date"]
        if self.tells_the_time:
            response.headers["Date"] = format_datetime(self._now() + self.clock_ahead, usegmt=True)

    def _admit(self, socket, _):
        if not self.script:
            self._on_end()
            return socket.respond(503, "")
        socket.step = self.script.pop(0)
        if callable(socket.step):
            return None
        status, headers = socket.step
        response = socket.respond(status, "")
        response.headers.update(headers)
        return response

    def _stream(self, socket):
        query = parse_qs(urlsplit(socket.request.path).query)
        cursor = int(query["cursor"][0]) if "cursor" in query else None
        self.cursors.append(cursor)
        first = (
            max(cursor, microseconds(self._now() + self.clock_ahead - LOOKBACK)) if cursor else 0
        )
        first -= self.starts_early.total_seconds() * 1e6
        due = [
            event
            for event in self.events
            if event["time_us"] >= first
            and (
                "commit" not in event or event["commit"]["collection"] in query["wantedCollections"]
            )
        ]
        with suppress(ConnectionClosed):
            socket.step(socket, due)


def send_all(socket, due):
    for event in due:
        socket.send(json.dumps(event))


def drop_after(count):
    def step(socket, due):
        send_all(socket, due[:count])
        socket.socket.shutdown(1)
        stay(socket)

    return step


def stall_after(count):
    def step(socket, due):
        send_all(socket, due[:count])
        stay(socket)

    return step


def stay(socket):
    for _ in socket:
        pass
