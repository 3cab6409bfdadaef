"""The time up to which the workers have stored all of a live dataset, so that it may be judged."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from sidewatch.pipeline.judging.tick import SOURCE_DOWN_AFTER


class _Goal(NamedTuple):
    taken_at: datetime
    observed: Mapping[str, datetime]
    ends: Mapping[int, int]


class Watermark:
    """A collector sends its posts before it says that it observed their time.

    So when the store holds that word, the posts are already in Kafka, though perhaps unread in
    another partition. Once the workers pass the offsets that Kafka then had, all are stored.
    """

    def __init__(self) -> None:
        self.time: datetime | None = None
        """None until the workers have first caught up."""
        self._goal: _Goal | None = None
        self._last_news: dict[str, tuple[datetime, datetime]] = {}

    def update(
        self, now: datetime, observed: Mapping[str, datetime], unread: Mapping[int, range]
    ) -> None:
        """Read `observed`, each source's latest word in the store, before asking for `unread`."""
        ends = {partition: offsets.stop for partition, offsets in unread.items()}
        latest = _Goal(now, observed, ends)
        for goal in filter(None, (self._goal, latest)):
            self._goal = goal
            if any(unread[partition].start < end for partition, end in goal.ends.items()):
                return
            self.time = self._slowest(goal)
        self._goal = None

    def _slowest(self, goal: _Goal) -> datetime:
        running = []
        for source, until in goal.observed.items():
            known, heard_at = self._last_news.get(source, (None, goal.taken_at))
            if until != known:
                self._last_news[source] = until, goal.taken_at
            if until != known or goal.taken_at - heard_at < SOURCE_DOWN_AFTER:
                running.append(until)
        return min(running or [max(goal.observed.values(), default=goal.taken_at)])
