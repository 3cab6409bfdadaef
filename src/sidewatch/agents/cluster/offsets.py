"""A worker's place in each partition. No offset moves past a message that is not stored."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from threading import Event as Flag
from typing import Any

from sidewatch.agents.cluster.retrying import StoppedError, until_stopped
from sidewatch.streams.kafka import internals
from sidewatch.streams.kafka.broker import Broker, BrokerError, Record

_SECONDS_TO_COMMIT = 2

_Place = tuple[str, int]


class Offsets:
    def __init__(self, consumer: Any, broker: Broker, stop: Flag) -> None:
        self._consumer = consumer
        self._broker = broker
        self._stop = stop
        self._taken_until: dict[_Place, int] = {}

    async def up_to(self, record: Record) -> AsyncIterator[Record]:
        """The record, after any before it that Faust dropped in a rebalance."""
        place = record.topic, record.partition
        # After a gap, nearly always another worker has stored those before it.
        while record.offset > (taken := self._taken_until.get(place, 0)):
            self._taken_until[place] = record.offset
            missed = await asyncio.to_thread(self._unread_between, taken, record)
            if place in self._taken_until:  # Or it was forgotten meanwhile, and the gap is wider.
                for earlier in missed:
                    yield earlier
        self._taken_until[place] = record.offset + 1
        yield record

    def forget(self, places: Iterable[_Place]) -> None:
        """Some messages that were taken from these partitions will not be stored after all."""
        for place in places:
            self._taken_until.pop(place, None)

    async def acknowledge(self, record: Record) -> None:
        after = record.topic, record.partition, record.offset + 1
        task = asyncio.create_task(internals.commit_offset(self._consumer, *after))
        # aiokafka would wait for an absent broker for ever, and keep the process from ending.
        while not task.done():
            stopping = self._stop.is_set()
            await asyncio.wait([task], timeout=_SECONDS_TO_COMMIT)
            if stopping and task.cancel():
                raise StoppedError
        task.result()

    def _unread_between(self, taken: int, record: Record) -> list[Record]:
        def read() -> list[Record]:
            first = self._broker.unread(record.topic)[record.partition].start
            wanted = range(max(first, taken), record.offset)
            return list(self._broker.read(record.topic, record.partition, wanted))

        return until_stopped(self._stop, lambda error: isinstance(error, BrokerError))(read)
