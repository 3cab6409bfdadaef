"""The leader, on a real broker and database."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from threading import Event as Flag

import pytest
from sqlalchemy import select

from sidewatch.agents.cluster.app import consume
from sidewatch.agents.cluster.leader import Leader
from sidewatch.agents.cluster.steps import Steps
from sidewatch.agents.runtime.health import Health
from sidewatch.alerts.subscribing import add_subscription
from sidewatch.buckets import DAY, HOUR, floor
from sidewatch.pipeline.intake.analyser import Analyser
from sidewatch.pipeline.intake.ingest import ingest
from sidewatch.pipeline.intake.screening import Screen
from sidewatch.records import Observation, Post
from sidewatch.storage.db import schema
from sidewatch.storage.signals.detection import detections
from sidewatch.streams.kafka.messages import encode
from tests.alerts.receivers import SECRET, WebhookReceiver

pytestmark = pytest.mark.services


class Beats(Health):
    def __init__(self):
        super().__init__()
        self.parts = []

    def beat(self, part):
        self.parts.append(part)


def test_a_burst_is_judged_and_told_only_once_the_workers_have_stored_it(new_cluster):
    cluster, stop, beats = new_cluster(), Flag(), Beats()
    settings, store, broker = cluster.settings, cluster.store, cluster.broker
    screen, analyser = Screen(settings, "live", live=True), Analyser(settings)
    now = datetime.now(UTC)
    start = floor(now, DAY) - 50 * DAY
    chatter = [Post(f"c{n}", "Lovely day.", start + n * HOUR) for n in range(50 * 24)]
    usual = [Post(f"u{n}", "Ozempic gave me nausea.", start + n * DAY) for n in range(49)]
    yesterday = start + 49 * DAY + timedelta(hours=12)
    burst = [Post(f"b{n}", "Ozempic gave me nausea.", yesterday) for n in range(60)]

    # The source's word has reached the store, while its posts still wait in another partition.
    (message,) = encode(screen(burst))
    broker.send(broker.topics.live, message)
    history = screen([*chatter, *usual, Observation("bluesky", start, now)])
    ingest(store, analyser, history, settings, now)

    with WebhookReceiver() as hook, ThreadPoolExecutor() as threads:
        add_subscription(store, settings, hook.url, now, secret=SECRET)
        leader = Leader(settings, store, broker, stop, beats)
        running = [threads.submit(leader.run)]
        try:
            cluster.wait_until(lambda: cluster.rows(schema.daily_counts) and "kafka" in beats.parts)
            ticks = beats.parts.count("tick")
            cluster.wait_until(lambda: beats.parts.count("tick") >= ticks + 2)
            assert cluster.rows(detections) == 0

            steps = Steps(settings, store, analyser, broker, stop, beats)
            running.append(threads.submit(consume, settings, broker, steps, stop, lambda _: None))
            cluster.wait_until(lambda: hook.titles or stop.is_set(), patience=120)
        finally:
            stop.set()
    for thread in running:
        thread.result()
    assert "semaglutide" in hook.titles[0].lower()
    with store.read() as connection:
        assert yesterday < connection.scalar(select(detections.c.judged_until)) <= now
