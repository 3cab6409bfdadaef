"""What came of each form that was sent lately, in memory only."""

import secrets
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from threading import Lock
from typing import Any

from msgspec import Struct

from sidewatch.dashboards.web.access import Visitor

KEPT_FOR = timedelta(minutes=15)
_MOST_KEPT = 200


class Outcome(Struct, frozen=True):
    message: str = ""
    status: int = 200
    shown: dict[str, Any] = {}
    """More for the page to show, such as a webhook's secret."""
    link: str | None = None
    """To what was acted on."""
    typed: dict[str, str] = {}
    """The fields of a form that was refused, to fill it with again."""
    form: str = ""
    """The token of the form that was sent."""


@dataclass
class _Kept:
    visitor: Visitor
    at: datetime
    id: str = field(default_factory=secrets.token_urlsafe)
    outcome: Future[Outcome] = field(default_factory=Future)


class Outcomes:
    def __init__(self) -> None:
        self._kept: dict[Hashable, _Kept] = {}
        self._lock = Lock()

    def once(
        self, key: Hashable, visitor: Visitor, now: datetime, act: Callable[[], Outcome]
    ) -> str:
        """Act, unless the visitor has sent `key` before, and return the outcome's id."""
        self.expire(now)
        new = _Kept(visitor, now)
        with self._lock:
            kept = self._kept.setdefault((visitor, key), new)
        if kept is new:
            try:
                kept.outcome.set_result(act())
            except Exception as error:
                kept.outcome.set_exception(error)
        kept.outcome.result()  # The second of two clicks waits for the first.
        return kept.id

    def find(self, outcome_id: str, visitor: Visitor, now: datetime) -> Outcome | None:
        self.expire(now)
        with self._lock:
            found = [k for k in self._kept.values() if (k.id, k.visitor) == (outcome_id, visitor)]
        return found[0].outcome.result() if found else None

    def expire(self, now: datetime) -> None:
        with self._lock:
            newest = list(self._kept.items())[-_MOST_KEPT:]
            self._kept = {key: kept for key, kept in newest if now - kept.at < KEPT_FOR}
