"""The time up to which the workers have stored all of a live dataset, so that it may be judged."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple


class _Goal(NamedTuple):
    time: datetime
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

    def update(self, read_until: datetime, unread: Mapping[int, range]) -> None:
        """Ask the store how far the sources have read before asking Kafka what is `unread`."""
        latest = _Goal(read_until, {partition: left.stop for partition, left in unread.items()})
        for goal in filter(None, (self._goal, latest)):
            self._goal = goal
            if any(unread[partition].start < end for partition, end in goal.ends.items()):
                return
            self.time = goal.time
        self._goal = None
