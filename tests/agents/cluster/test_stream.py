"""The Faust app on a real broker. No offset moves past a message that was not committed."""

from threading import Event as Flag
from types import SimpleNamespace

import pytest
from faust.transport.consumer import Consumer

from sidewatch.agents.cluster.app import consume

pytestmark = pytest.mark.services

PATIENCE = 120  # It only ends a hang.


class Noting:
    """Steps that store nothing. Each message is a number, and counts as one post."""

    posts_in_a_pass = 5

    def __init__(self, cluster, last=39):
        self._cluster, self._last = cluster, last
        self.passes, self.committed = [], []
        self.before_analysing = self.before_committing = lambda number: None

    def decode(self, record):
        return SimpleNamespace(record=record, posts=1, number=int(record.value))

    def analyse(self, messages):
        self.passes.append([message.number for message in messages])
        self.before_analysing(messages[0].number)
        return messages

    def commit(self, message):
        self.before_committing(message.number)
        self.committed.append(message.number)
        if message.number == self._last:
            self._stop.set()

    def run(self):
        self._stop = Flag()
        consume(self._cluster.settings, self._cluster.broker, self, self._stop, lambda _: None)


def send(cluster, topic, numbers):
    for number in numbers:
        cluster.broker.send(topic, str(number).encode())


@pytest.fixture
def cluster(new_cluster):
    cluster = new_cluster("sqlite", kafka_partitions=1)
    send(cluster, cluster.broker.topics.replay, range(40))
    return cluster


def test_a_message_that_failed_comes_again_even_if_it_was_the_first(cluster):
    def fail(number):
        if number == failing_at:
            raise MemoryError

    steps = Noting(cluster)
    steps.before_committing = fail
    for failing_at in (0, 7):
        with pytest.raises(MemoryError):
            steps.run()
        assert cluster.unread() == 40 - failing_at
    failing_at = None
    steps.run()

    assert steps.committed == list(range(40))
    assert cluster.unread() == 0


def test_messages_that_faust_drops_are_fetched(cluster, monkeypatch):
    getmany = Consumer.getmany

    async def lossy(self, timeout):
        async for partition, message in getmany(self, timeout):
            if message.offset not in (0, 1, 20):
                yield partition, message

    monkeypatch.setattr(Consumer, "getmany", lossy)
    (steps := Noting(cluster)).run()

    assert steps.committed == list(range(40))


def test_live_posts_overtake_a_dump_and_the_next_pass_overlaps_the_last_commit(cluster):
    send(cluster, cluster.broker.topics.replay, range(40, 200))
    steps, fetched, live_is_in, second_pass = Noting(cluster, last=199), [], Flag(), Flag()
    decode = steps.decode

    def note(record):
        fetched.append(int(record.value))
        if fetched[-1] == -1:
            live_is_in.set()
        return decode(record)

    def before_analysing(number):
        if number == 0:
            cluster.wait_until(lambda: len(fetched) >= 32, patience=PATIENCE)
            send(cluster, cluster.broker.topics.live, [-1, -1])
            assert live_is_in.wait(PATIENCE)
            cluster.wait_until(lambda: fetched.count(-1) == 2, patience=PATIENCE)
            assert len(fetched) < 100, "The dump must wait in Kafka, and not in memory."
        else:
            second_pass.set()

    def before_committing(_):
        assert second_pass.wait(PATIENCE)

    steps.decode, steps.before_analysing = note, before_analysing
    steps.before_committing = before_committing
    steps.run()

    assert steps.passes[1] == [-1, -1]
    assert len(steps.passes[2]) == max(map(len, steps.passes)) == 5
    assert [number for number in steps.committed if number >= 0] == list(range(200))
