"""Tell the failures that pass from those that do not, and reconnect after the former."""

import logging
import random
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import NamedTuple, NoReturn

from tenacity import RetryCallState, Retrying, retry_if_exception_type

from sidewatch.errors import SidewatchError
from sidewatch.streams.live.source import Feed, Source

log = logging.getLogger(__name__)

_STEADY = timedelta(minutes=1)
_LONGEST_HINT = 3600
_BAD_CREDENTIALS = 401, 403


class BackOff(NamedTuple):
    """Seconds to wait, doubling from `first`. These are X's limits, and suit the others too."""

    first: float
    longest: float


NETWORK = BackOff(0.25, 16)
SERVER = BackOff(5, 320)
RATE_LIMIT = BackOff(60, 900)


class OutageError(Exception):
    """A failure that waiting may mend. With `seconds`, the platform has said for how long."""

    def __init__(self, cause: str, back_off: BackOff = NETWORK, seconds: float = 0) -> None:
        super().__init__(cause)
        self.back_off = back_off
        self.seconds = seconds

    @property
    def has_known_end(self) -> bool:
        """Whether it is a rate limit that names its end."""
        return self.back_off == RATE_LIMIT and self.seconds > 0

    def delay(self, earlier_failures: int = 0) -> float:
        first, longest = self.back_off
        if self.seconds > 0:
            # Even so, a platform that keeps saying "in a second" is asked less and less often.
            first = 1
        backed_off = min(first * 2.0 ** min(earlier_failures, 20), longest)
        return max(self.seconds, backed_off * random.uniform(1, 1.2))


class RefusedError(SidewatchError):
    """The platform will not serve the request, however often it is made."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def keep_reading(source: Source, feed: Feed, on_outage: Callable[[OutageError], object]) -> None:
    """Ends only by raising: `Stopped`, or an error that waiting cannot mend."""
    failures: Counter[BackOff] = Counter()
    first_cursor = feed.reached

    def read() -> NoReturn:
        began = feed.now()
        try:
            source.read(feed)
        except RefusedError as error:
            if feed.reached == first_cursor or error.status in _BAD_CREDENTIALS:
                raise
            raise OutageError(str(error), SERVER) from None  # The same settings worked just now.
        finally:
            if feed.now() - began >= _STEADY:
                failures.clear()
        raise OutageError("the server closed the stream")

    def delay_after(attempt: RetryCallState) -> float:
        outage = outage_of(attempt)
        delay = outage.delay(failures[outage.back_off])
        failures[outage.back_off] += 1
        on_outage(outage)
        details = {"source": source.name, "cause": str(outage), "retry_in": round(delay, 1)}
        log.warning("Source interrupted", extra=details)
        return delay

    Retrying(retry=retry_if_exception_type(OutageError), wait=delay_after, sleep=feed.wait)(read)


def outage_of(attempt: RetryCallState) -> OutageError:
    outage = attempt.outcome.exception() if attempt.outcome else None
    assert isinstance(outage, OutageError)  # Nothing else is tried again.
    return outage


def refusal(
    platform: str,
    status: int,
    headers: Mapping[str, str],
    now: datetime,
    advice: str,
    reason: str = "",
) -> Exception:
    """The exception for an HTTP status, with the platform's own `reason` if it gave one.

    `advice` says what to check if it will not pass.
    """
    answer = f"HTTP {status}: {reason}" if reason else f"HTTP {status}"
    if status in (420, 429):
        return OutageError(f"rate limited ({answer})", RATE_LIMIT, _seconds_to_reset(headers, now))
    if status == 402:
        return OutageError(f"the account is out of credit ({answer})", RATE_LIMIT)
    if status >= 500 or status in (408, 409):
        return OutageError(f"the server failed ({answer})", SERVER)
    what = "credentials" if status in _BAD_CREDENTIALS else "request"
    return RefusedError(f"{platform} refused the {what} ({answer}). {advice}", status)


def _seconds_to_reset(headers: Mapping[str, str], now: datetime) -> float:
    seconds = 0.0
    with suppress(ValueError):
        if after := headers.get("retry-after"):
            seconds = (
                int(after)
                if after.isdecimal()
                else parsedate_to_datetime(after).timestamp() - now.timestamp()
            )
        elif reset := headers.get("x-rate-limit-reset"):
            # X names its window's end in every answer, also when it refuses a second stream.
            if headers.get("x-rate-limit-remaining", "0") == "0":
                seconds = int(reset) - now.timestamp()
        elif reset := headers.get("x-ratelimit-reset"):  # Mastodon
            seconds = datetime.fromisoformat(reset).timestamp() - now.timestamp()
    return min(seconds, _LONGEST_HINT)
