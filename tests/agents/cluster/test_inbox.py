"""What a rebalance does to the messages that wait in a worker. Kafka is stood in for."""

import asyncio
from threading import Event as Flag
from unittest.mock import Mock

from faust.types import TP

from sidewatch.agents.cluster.inbox import Inbox
from sidewatch.agents.cluster.offsets import Offsets
from sidewatch.agents.cluster.steps import Message
from sidewatch.streams.kafka.broker import Record


class Waiting:
    """Two partitions of one topic, in which nothing has been acknowledged."""

    def __init__(self):
        self.assigned = {TP("topic", 0), TP("topic", 1)}
        consumer = Mock(assignment=lambda: self.assigned)
        broker = Mock(unread=lambda _: [range(9)] * 2, read=self._read)
        self.inbox, self.offsets = (
            Inbox(consumer, ["topic"], Flag()),
            Offsets(consumer, broker, Flag()),
        )

    def _read(self, topic, partition, wanted):
        return [Record(topic, partition, offset, 0, b"") for offset in wanted]

    async def fetch(self, partition, offsets):
        for fetched in self._read("topic", partition, offsets):
            async for record in self.offsets.up_to(fetched):
                self.inbox.put(Message(record))

    async def places(self):
        return [(m.record.partition, m.record.offset) for m in await self.inbox.gather(100)]


def test_what_is_fetched_again_waits_only_once():
    async def rebalance(waiting):
        await waiting.fetch(0, [0, 1, 2])
        await waiting.fetch(1, [0])
        await waiting.fetch(0, [1, 2])
        return await waiting.places()

    assert asyncio.run(rebalance(Waiting())) == [(0, 0), (1, 0), (0, 1), (0, 2)]


def test_a_partition_that_is_lost_and_comes_back_skips_nothing():
    async def rebalance(waiting):
        await waiting.fetch(0, [0, 1])
        await waiting.fetch(1, [0])
        waiting.assigned = {TP("topic", 1)}
        waiting.offsets.forget(waiting.inbox.drop_unassigned())
        meanwhile = await waiting.places()
        await waiting.fetch(0, [2])
        return meanwhile, await waiting.places()

    assert asyncio.run(rebalance(Waiting())) == ([(1, 0)], [(0, 0), (0, 1), (0, 2)])
