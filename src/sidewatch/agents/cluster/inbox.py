"""Decoded messages that wait for the model."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import filterfalse
from threading import Event as Flag
from typing import Any

from faust.types import TP

from sidewatch.agents.cluster.steps import Message

_POLL_SECONDS = 0.2
# Of one topic: about a second's work for a GPU, and at most 30 MB as they were sent.
_MOST_WAITING = 32


class Inbox:
    """Faust fetches all topics in one loop, so an agent that waited would hold up the others.

    So `put` never waits, and a topic that has enough messages here is not fetched for a while.
    """

    def __init__(self, consumer: Any, topics: Sequence[str], stop: Flag) -> None:
        """An earlier topic's messages always go ahead of a later one's."""
        self._consumer = consumer
        self._stop = stop
        self._waiting: dict[str, deque[Message]] = {topic: deque() for topic in topics}
        self._arrived = asyncio.Event()

    def put(self, message: Message) -> None:
        # After a rebalance Faust fetches again what was waiting, and once is enough.
        place, offset = _place(message), message.record.offset
        self._drop(lambda other: _place(other) == place and other.record.offset >= offset)
        self._waiting[place.topic].append(message)
        self._arrived.set()
        self.limit_fetching()

    async def gather(self, most_posts: int) -> list[Message]:
        """The next messages of one topic, without waiting for more. None once `stop` is set."""
        while not self._stop.is_set():
            for waiting in filter(None, self._waiting.values()):
                gathered = [waiting.popleft()]
                posts = gathered[0].posts
                while waiting and (posts := posts + waiting[0].posts) <= most_posts:
                    gathered.append(waiting.popleft())
                return gathered
            self._arrived.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), _POLL_SECONDS)
        return []

    def limit_fetching(self) -> None:
        # Unlike `pause_partitions`, these keep the messages that Faust has already fetched.
        for place in self._consumer.assignment():
            if len(self._waiting[place.topic]) >= _MOST_WAITING:
                self._consumer.on_buffer_full(place)
            else:
                self._consumer.on_buffer_drop(place)

    def drop_unassigned(self) -> set[TP]:
        """Leave the messages of lost partitions to their new worker, and return the partitions."""
        lost = {_place(m) for waiting in self._waiting.values() for m in waiting}
        lost -= self._consumer.assignment()
        self._drop(lambda message: _place(message) in lost)
        return lost

    def _drop(self, unwanted: Callable[[Message], bool]) -> None:
        for topic, waiting in self._waiting.items():
            self._waiting[topic] = deque(filterfalse(unwanted, waiting))


def _place(message: Message) -> TP:
    return TP(message.record.topic, message.record.partition)
