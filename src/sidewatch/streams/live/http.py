"""What the sources that speak HTTP share."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar
from urllib.parse import urlsplit

import msgspec
import requests
import urllib3
from msgspec import Struct
from tenacity import RetryCallState, Retrying, retry_if_exception

from sidewatch.errors import SidewatchError
from sidewatch.streams.live.outages import SERVER, OutageError, outage_of, refusal
from sidewatch.streams.live.source import Feed

log = logging.getLogger(__name__)

Answer = TypeVar("Answer")

CHUNK = 1 << 16
"""The most to read at once. The streams are chunked, so a read does not wait to fill it."""
_LONGEST_REASON = 400


class Problem(Struct):
    """What went wrong, in the words of X or, as `error`, of Mastodon."""

    title: str | None = None
    detail: str | None = None
    details: list[str] = []
    message: str | None = None
    error: str | None = None
    errors: list["Problem"] = []

    @property
    def reason(self) -> str:
        inner = (problem.reason for problem in self.errors[:1])
        parts = self.title, self.detail, *self.details, self.message, self.error, *inner
        reason = ". ".join(dict.fromkeys(part.rstrip(".") for part in parts if part))
        return "".join(c if c.isprintable() else " " for c in reason[:_LONGEST_REASON])


def checked_token(token: str | None, setting: str, what: str) -> str:
    """Checked here, since the error for a bad header would quote it."""
    token = (token or "").strip()
    if not token:
        raise SidewatchError(f"Set {setting} to {what}.")
    if not (token.isascii() and token.isprintable()):
        raise SidewatchError(f"{setting} holds characters that no token has. Copy it again.")
    return token


def checked_url(url: str | None, setting: str) -> str:
    try:
        parts = urlsplit(url or "")
        if url and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.rstrip("/")
    except ValueError:
        pass
    raise SidewatchError(f"Set {setting} to the server's address, starting with https://.")


def prepare(session: requests.Session, token: str, platform: str, advice: str, feed: Feed) -> None:
    """Have the session send the token, and raise for every failing status."""

    def authorise(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {token}"
        return request

    def check(response: requests.Response, **_: object) -> None:
        feed.set_clock(response.headers)
        if response.status_code >= 400:
            with response:
                reason = _reason_in(next(response.iter_content(CHUNK), b"")).replace(token, "")
            status, headers = response.status_code, response.headers
            raise refusal(platform, status, headers, feed.now(), advice, reason)

    session.auth = authorise  # A plain header would lose to an entry in ~/.netrc.
    session.hooks["response"].append(check)


def _reason_in(body: bytes) -> str:
    try:
        return msgspec.json.decode(body, type=Problem).reason
    except (ValueError, RecursionError):
        return ""


def answer_to(request: Callable[[], requests.Response], kind: type[Answer]) -> Answer:
    try:
        return msgspec.json.decode(request().content, type=kind)
    except msgspec.DecodeError as error:
        raise OutageError(f"the server's answer is unreadable: {error}", SERVER) from None


def patiently(feed: Feed, request: Callable[[], requests.Response], kind: type[Answer]) -> Answer:
    """Sit out a rate limit that names its end, so that the pages read so far are not read again."""

    def delay_after(attempt: RetryCallState) -> float:
        delay = outage_of(attempt).delay()
        log.info("Waiting out a rate limit", extra={"source": feed.name, "seconds": round(delay)})
        return delay

    ends = retry_if_exception(lambda error: isinstance(error, OutageError) and error.has_known_end)
    retrying = Retrying(retry=ends, wait=delay_after, sleep=feed.wait)
    answer: Answer = retrying(answer_to, request, kind)
    return answer


@contextmanager
def network_outages() -> Iterator[None]:
    try:
        yield
    except (OSError, urllib3.exceptions.HTTPError) as error:
        raise broken_connection(error) from None


def broken_connection(error: BaseException) -> OutageError:
    """Named by its first cause, since the outer errors only add URLs and addresses of objects."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    if isinstance(error, TimeoutError):
        return OutageError("the server has gone silent")
    return OutageError(f"the connection failed: {error}")
