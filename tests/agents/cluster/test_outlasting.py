"""Troubles that a worker gets over quietly. Kafka is stood in for."""

import asyncio
import threading
from threading import Event as Flag
from unittest.mock import Mock

from aiokafka import AIOKafkaConsumer

from sidewatch.agents.cluster import leader
from sidewatch.agents.cluster.app import consume
from sidewatch.agents.cluster.leader import Leader
from sidewatch.agents.runtime.health import Health
from sidewatch.settings import Settings
from sidewatch.storage.db.datasets import claim_dataset
from sidewatch.storage.db.store import Store
from sidewatch.streams.kafka.topics import Topics


def test_a_mislaid_list_of_known_effects_does_not_stop_the_leader(tmp_path, monkeypatch):
    settings, stop, health = Settings(known_effects=str(tmp_path / "gone.csv")), Flag(), Health()
    causes = []
    monkeypatch.setattr(health, "explain", lambda _, cause: (causes.append(cause), stop.set()))
    broker = Mock(topics=Topics(settings), unread=lambda _: {0: range(0)})
    with Store(str(tmp_path / "store.db")) as store:
        with store.write() as connection:
            claim_dataset(connection, "replay", "key", live=False)
        running = Leader(settings, store, broker, stop, health)
        running._leading, running._replaying = True, False  # Or its first turn is seconds away.

        running.run()

    assert "gone.csv" in causes[0]


def test_a_leader_that_wakes_from_a_freeze_does_nothing_until_it_leads_again(monkeypatch):
    stop, leadership, clock = Flag(), Mock(), Mock()
    leadership.claim.return_value, clock.monotonic.return_value = True, 0
    monkeypatch.setattr(leader, "Leadership", lambda _: leadership)
    monkeypatch.setattr(leader, "time", clock)
    woken = Leader(Settings(), Mock(), Mock(), stop, Health())
    woken._claim_the_lead()
    assert woken._leads()

    clock.monotonic.return_value = 60

    assert not woken._leads()


def test_stopping_while_kafka_is_away_leaves_no_traceback(monkeypatch):
    settings, stop, crashes = Settings(), Flag(), []

    async def start(consumer):
        stop.set()

    async def stop_in_a_pause_between_fetches(consumer):
        consumer._closed = True
        raise asyncio.CancelledError

    monkeypatch.delattr("aiokafka.client.create_conn")
    monkeypatch.setattr(AIOKafkaConsumer, "start", start)
    monkeypatch.setattr(AIOKafkaConsumer, "stop", stop_in_a_pause_between_fetches)
    monkeypatch.setattr(threading, "excepthook", crashes.append)

    consume(settings, Mock(topics=Topics(settings)), Mock(), stop, lambda _: None)

    assert not crashes
