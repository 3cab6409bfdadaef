"""The promise that the workers rest on: no offset moves past a message that was not handled."""

from threading import Event as Flag

import pytest
from faust.transport.consumer import Consumer

from sidewatch.agents.cluster.app import consume

pytestmark = pytest.mark.services


@pytest.fixture
def cluster(new_cluster):
    cluster = new_cluster("sqlite", kafka_partitions=1)
    for number in range(40):
        cluster.broker.send(cluster.broker.topics.live, str(number).encode())
    return cluster


def consume_all(cluster, handled, failing_at=None):
    stop = Flag()

    def handle(record):
        if int(record.value) == failing_at:
            raise MemoryError
        handled.append(int(record.value))
        if handled[-1] == 39:
            stop.set()

    consume(cluster.settings, cluster.broker, handle, stop, lambda _: None)


def test_a_message_that_failed_comes_again_even_if_it_was_the_first(cluster):
    handled = []
    for failing_at in (0, 7):
        with pytest.raises(MemoryError):
            consume_all(cluster, handled, failing_at)
        assert cluster.unread() == 40 - failing_at
    consume_all(cluster, handled)

    assert handled == list(range(40))
    assert cluster.unread() == 0


def test_messages_that_faust_drops_are_fetched(cluster, monkeypatch):
    getmany = Consumer.getmany

    async def lossy(self, timeout):
        async for partition, message in getmany(self, timeout):
            if message.offset not in (0, 1, 20):
                yield partition, message

    monkeypatch.setattr(Consumer, "getmany", lossy)
    consume_all(cluster, handled := [])

    assert handled == list(range(40))
