"""200,000 posts through two workers, while everything that can fail does."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import pytest
from sqlalchemy import select, text

from sidewatch.agents.cluster.dead_letters import read_dead_letters, waiting
from sidewatch.agents.local.replay import replay
from sidewatch.alerts.subscribing import add_subscription
from sidewatch.pipeline.judging.backtest import read_findings
from sidewatch.settings import Settings
from sidewatch.storage.alerts import outbox
from sidewatch.storage.counts.reading import Selection, read_counts
from sidewatch.storage.counts.volume import read_volume
from sidewatch.storage.db import schema
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.db.store import Store, StoreError
from tests.agents.cluster import posts
from tests.agents.cluster.rig import Cluster
from tests.alerts.receivers import WebhookReceiver
from tests.databases import service
from tests.services.servers import Kafka, Postgres

pytestmark = pytest.mark.services

# Further than text is kept, and than Kafka keeps a message.
CLOCK_ERROR = timedelta(days=40)
MALFORMED = [b"", b"\xff\x00", b'{"format": 1, "batch": {"dataset": 7}}', b'{"format": 99}']


def findings(store, settings):
    signals = read_findings(store, "replay", settings).signals
    with store.read() as connection:
        dataset = find_dataset(connection, "replay")
        found = {"signals": signals, "posts": set(connection.scalars(select(schema.posts.c.key)))}
        for span in ("hour", "day"):
            found[span] = list(read_counts(connection, dataset, Selection(bucket=span)))
            found[f"volume by {span}"] = read_volume(connection, dataset, span)
    return found


@pytest.fixture
def own_servers():
    """These are killed and restarted, so no other test may share them."""
    service("kafka")
    with Postgres(timescale=True) as database, Kafka() as kafka:
        yield database, kafka


@contextmanager
def writes_held_up(cluster):
    """Gives a function that waits until so many workers are stuck in the middle of a write."""

    def stuck():
        with cluster.store.read() as connection:
            return connection.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    with cluster.store.write(patient=True) as connection:
        connection.execute(text("LOCK TABLE posts IN EXCLUSIVE MODE"))
        yield lambda workers: cluster.wait_until(lambda: stuck() >= workers)


def has_an_abandoned_write(cluster):
    query = """SELECT count(*) FROM pg_stat_activity WHERE state = 'idle in transaction'
        AND backend_xid IS NOT NULL AND state_change < now() - interval '3 seconds'"""
    with cluster.store.read() as connection:
        return connection.scalar(text(query))


def test_no_post_is_lost_or_counted_twice(own_servers, tmp_path):
    database, kafka = own_servers
    everything = posts.simulated(200_000, medical=3_000)
    parts = [posts.write(tmp_path / f"{n}.jsonl", everything[n::5]) for n in range(5)]

    def sent():
        return sum(offsets.stop for offsets in cluster.broker.unread(topic).values())

    with Cluster(tmp_path, database.url, kafka.address) as cluster, WebhookReceiver() as hook:
        topic = cluster.broker.topics.replay
        add_subscription(cluster.store, cluster.settings, hook.url, posts.START)
        cluster.run("collect", parts[0], "--workers", 1, clock_ahead=CLOCK_ERROR)
        for message in MALFORMED:
            cluster.broker.send(topic, message)

        # A worker is killed in its first batch.
        with writes_held_up(cluster) as wait_for_stuck:
            doomed = cluster.start("worker")
            wait_for_stuck(1)
            doomed.end()
        assert cluster.rows(schema.posts) == 0
        doomed, first = cluster.start("worker"), cluster.start("worker", clock_ahead=CLOCK_ERROR)
        cluster.wait_until(lambda: cluster.unread() == 0)

        # Another is killed later on, and one is added.
        with writes_held_up(cluster) as wait_for_stuck:
            cluster.run("collect", parts[1], "--workers", 1, clock_ahead=-CLOCK_ERROR)
            wait_for_stuck(2)
            doomed.end()
        second = cluster.start("worker", clock_ahead=-CLOCK_ERROR)
        cluster.wait_until(lambda: cluster.unread() == 0)

        # The leader freezes in the middle of a write, and the other does all the work.
        cluster.wait_until(lambda: first.metric("partitions") == second.metric("partitions") > 0)
        leads = cluster.wait_until(lambda: [w for w in (first, second) if w.metric("leading")])
        frozen, other = (first, second) if leads == [first] else (second, first)
        with writes_held_up(cluster) as wait_for_stuck:
            cluster.run("collect", parts[4], "--workers", 1)
            wait_for_stuck(2)
            frozen.send_signal(signal.SIGSTOP)
        frozen_at = time.monotonic()
        cluster.wait_until(lambda: has_an_abandoned_write(cluster))
        stored = cluster.rows(schema.posts)
        cluster.wait_until(lambda: cluster.rows(schema.posts) > stored)
        print(f"Storing resumed after {time.monotonic() - frozen_at:.0f} s.")
        cluster.wait_until(lambda: other.metric("leading"))
        print(f"The other worker led after {time.monotonic() - frozen_at:.0f} s.")
        cluster.wait_until(lambda: cluster.unread() == 0)
        frozen.send_signal(signal.SIGCONT)
        cluster.wait_until(lambda: first.metric("partitions") == second.metric("partitions"))

        # The database crashes under the workers' writes.
        with pytest.raises(StoreError), writes_held_up(cluster) as wait_for_stuck:
            cluster.run("collect", parts[2], "--workers", 1)
            wait_for_stuck(2)
            database.stop()
        database.start()

        # The broker crashes while a collector is half way through its input.
        before, data = cluster.wait_until(sent), parts[3].read_bytes()
        collector = cluster.start("collect", "-", "--workers", 1, "--wait")
        collector.stdin.write(data[: len(data) // 2])
        cluster.wait_until(lambda: sent() > before)
        kafka.stop()
        with ThreadPoolExecutor() as thread:
            thread.submit(collector.communicate, data[len(data) // 2 :])
            kafka.start()
            cluster.wait_until(lambda: collector.poll() == 0)

        for worker in (first, second):
            assert worker.metric("relevant_posts_total", source="replay")
        letters = read_dead_letters(cluster.broker, waiting(cluster.broker))
        assert {message for _, message in letters} == set(MALFORMED)
        assert cluster.rows(schema.evidence) == cluster.rows(schema.posts)
        through_kafka = findings(cluster.store, cluster.settings)
        assert (cluster.rows(outbox.outbox), hook.titles) == (0, [])

    settings = Settings.load(db=tmp_path / "embedded.db")
    assert replay(settings, parts, workers=1).posts == len(everything)
    with Store(settings.db) as store:
        embedded = findings(store, settings)
    assert len(embedded["posts"]) == 3_000 - 60  # Those were edited to say nothing medical.
    assert sum(hour.posts for hour in embedded["volume by hour"]) == 200_000
    assert "drug:semaglutide" in {signal.drug or signal.concept for signal in embedded["signals"]}
    for name in embedded:
        assert through_kafka[name] == embedded[name], name
