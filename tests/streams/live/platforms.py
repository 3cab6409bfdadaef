"""X's and Mastodon's HTTP interfaces on loopback, with their documented limits."""

import json
import re
import threading
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlsplit

TOKEN = "the-token-of-the-tests"
POST_FIELDS = {"id", "text", "conversation_id", "created_at", "geo", "lang", "note_post"}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.platform.answer(self, url.path, dict(parse_qsl(url.query)), body)

    def do_POST(self):
        self.do_GET()

    def reply(self, status, value, headers=()):
        body = json.dumps(value).encode()
        self.send_response(status)
        for name, header in {**dict(headers), "Content-Length": len(body)}.items():
            self.send_header(name, str(header))
        self.end_headers()
        self.wfile.write(body)

    def date_time_string(self, _=None):
        return format_datetime(self.server.platform.now(), usegmt=True)

    def log_message(self, *_):
        pass


class Platform:
    """Each stream takes the next step of `script`, and the rig stops when none is left.

    A step is an HTTP status with its headers, or a function that writes the stream. When the
    function returns, the connection is cut.
    """

    def __init__(self, rig):
        self.rig = rig
        self.archive = []
        self.script = []
        self.failures = defaultdict(list)
        """By path, the next answers: a status with its headers, or None for the usual."""
        self.requests = []
        self.clock_ahead = timedelta()
        """How far the platform's clock is ahead of the rig's."""
        self._serial = count(1)

    def now(self):
        return self.rig.clock.now() + self.clock_ahead

    @contextmanager
    def serving(self):
        with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
            server.platform = self
            self.url = f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            yield self
            server.shutdown()

    def run(self, *script, **given):
        self.script = list(script)
        settings = {f"{self.name}_url": self.url, f"{self.name}_token": TOKEN, "track": "ozempic"}
        return self.rig.run(self.name, **settings | given)

    def answer(self, handler, path, query, body):
        self.requests.append((path, query))
        if handler.headers["Authorization"] != f"Bearer {TOKEN}" and path not in self.PUBLIC:
            handler.reply(401, {"title": "Unauthorized"})
        elif self.failures[path] and (failure := self.failures[path].pop(0)):
            self._fail(handler, *failure)
        elif path != self.STREAM:
            handler.reply(*self.route(path, query, json.loads(body or "{}")))
        elif not self.script:
            self.rig.stop.set()
            handler.reply(503, {})
        elif callable(step := self.script.pop(0)):
            handler.send_response(200)
            handler.send_header("Transfer-Encoding", "chunked")
            handler.end_headers()
            handler.close_connection = True
            self._handler = handler
            step()
        else:
            self._fail(handler, *step)

    def _fail(self, handler, status, headers, problem=None):
        handler.reply(status, problem or {"title": "Failed"}, headers)

    def write(self, text):
        data = text.encode()
        self._handler.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def stall(self):
        self._handler.rfile.read()

    def settle(self):
        """Wait until the client has read all that was written, so that time may move."""
        before = self.rig.tally.reposts
        # With an old id, so that it does not itself show how far the stream has come.
        self.send(self.repost() | {"id": str(1 << 50)})
        self.rig.wait_for(lambda: self.rig.tally.reposts > before)

    def idle_until_observed(self, time):
        """Send heartbeats at the platform's pace until coverage has passed `time`."""
        self.settle()
        while (self.rig.observed_until or time) <= time:
            self.rig.clock.advance(seconds=15)
            self.write(self.HEARTBEAT)
            self.settle()

    def publish(self, text, **fields):
        self.archive.append(self.post(text, **fields))
        return self.archive[-1]

    def _milliseconds(self):
        return int(self.now().timestamp() * 1000)


class XServer(Platform):
    name = "x"
    STREAM = "/2/tweets/search/stream"
    RULES = "/2/tweets/search/stream/rules"
    SEARCH = "/2/tweets/search/recent"
    PUBLIC = ()
    HEARTBEAT = "\r\n"

    def __init__(self, rig):
        super().__init__(rig)
        self.rules = []
        self.found = 0
        """How many posts searches have returned."""
        self.search_renamed = False
        """Whether search takes and gives only the names in version 2.167 of the specification."""

    def post(self, text, **fields):
        serial = next(self._serial)
        post_id = str((self._milliseconds() - 1_288_834_974_657 << 22) + serial)
        time = self.now().isoformat()
        usual = {"id": post_id, "text": text, "created_at": time, "author_id": str(serial)}
        return {**usual, "lang": "en", "edit_history_tweet_ids": [post_id], **fields}

    def repost(self):
        return self.post("RT @ann: hello", referenced_tweets=[{"type": "retweeted", "id": "1"}])

    def send(self, post, rule=None):
        rule = {"id": (rule or self.rules[-1])["id"]}
        self.write(json.dumps({"data": post, "matching_rules": [rule]}) + "\r\n")

    def add_rule(self, value, tag=None):
        self.rules.append({"id": str(next(self._serial)), "value": value, "tag": tag})
        return self.rules[-1]

    def route(self, path, query, body):
        if path == self.SEARCH:
            return self._search(query)
        if "delete" in body:
            self.rules = [rule for rule in self.rules if rule["id"] not in body["delete"]["ids"]]
            return 200, {"meta": {}}
        if "add" not in body:
            return 200, {"data": self.rules, "meta": {}} if self.rules else {"meta": {}}
        if {rule["value"] for rule in body["add"]} & {rule["value"] for rule in self.rules}:
            return 201, {"errors": [{"title": "DuplicateRule"}], "meta": {}}
        return 201, {"data": [self.add_rule(**rule) for rule in body["add"]], "meta": {}}

    def _search(self, query):
        now, size = self.now(), int(query["max_results"])
        start, end = (datetime.fromisoformat(query[name]) for name in ("start_time", "end_time"))
        in_reach = now - timedelta(days=7) <= start < end <= now - timedelta(seconds=10)
        if not (in_reach and 10 <= size <= 100 and len(query["query"]) <= 512):
            return 400, {"title": "Invalid Request"}
        unknown = "tweet.fields" if self.search_renamed else "post.fields"
        if unknown in query or not set(query.get("post.fields", "id").split(",")) <= POST_FIELDS:
            return 400, {"title": "Invalid Request", "errors": [{"message": f"No {unknown}"}]}
        terms = re.match(r"\((.*)\)", query["query"])[1].replace('"', "").split(" OR ")
        found = [
            post
            for post in reversed(self.archive)
            if start <= datetime.fromisoformat(post["created_at"]) < end
            and any(term in post["text"].lower() for term in terms)
        ]
        skipped = int(query.get("next_token", 0))
        page = found[skipped : skipped + size]
        self.found += len(page)
        if self.search_renamed:
            page = json.loads(re.sub(r"_tweet(?=s?\"|_ids)", "_post", json.dumps(page)))
            for post in page if "author_id" not in query.get("expansions", "") else ():
                del post["author_id"]
        more = {"next_token": str(skipped + size)} if skipped + size < len(found) else {}
        return 200, {"meta": {"result_count": len(page), **more}} | ({"data": page} if page else {})


class MastodonServer(Platform):
    name = "mastodon"
    STREAM = "/api/v1/streaming/public"
    TIMELINE = "/api/v1/timelines/public"
    PUBLIC = (TIMELINE, "/api/v2/instance")
    HEARTBEAT = ":thump\n"

    def __init__(self, rig):
        super().__init__(rig)
        self.configuration = {}
        self.pages = Counter()
        """By quarter of an hour. Mastodon allows a user 300 in each."""
        self.seconds_a_page = 0

    def post(self, text, **fields):
        serial = next(self._serial)
        return {
            "id": str((self._milliseconds() << 16) + serial),
            "created_at": self.now().isoformat(),
            "content": f"<p>{text}</p>",
            "account": {"id": str(serial)},
            "language": "en",
            "visibility": "public",
            **fields,
        }

    def repost(self):
        return self.post("", reblog=self.post("hello"))

    def send(self, payload, event="update"):
        self.write(f"event: {event}\n")
        self.write(f"data: {payload if isinstance(payload, str) else json.dumps(payload)}\n\n")

    def route(self, path, query, _):
        if path == "/api/v2/instance":
            urls = {"streaming": self.url.replace("http", "ws")}
            return 200, {"configuration": {"urls": urls, **self.configuration}}
        if path == "/api/v1/apps/verify_credentials":
            return 403, {"error": "This action is outside the authorized scopes"}  # Before 4.3.
        self.rig.clock.advance(seconds=self.seconds_a_page)
        window = int(self.now().timestamp()) // 900
        self.pages[window] += "min_id" in query
        if self.pages[window] > 300:
            reset = datetime.fromtimestamp((window + 1) * 900, UTC).isoformat()
            limit = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": reset}
            return 429, {"error": "Too many requests"}, limit
        after, before = int(query.get("min_id", 0)), int(query.get("max_id", 1 << 63))
        found = [status for status in self.archive if after < int(status["id"]) < before]
        return 200, found[: min(int(query["limit"]), 40)][::-1]
