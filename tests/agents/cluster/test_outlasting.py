"""Troubles that a worker gets over quietly. Kafka is stood in for."""

import asyncio
import threading
from threading import Event as Flag
from types import SimpleNamespace

from aiokafka import AIOKafkaConsumer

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
    broker = SimpleNamespace(
        topics=Topics(settings), unread=lambda _: {0: range(0)}, delete_before=lambda *_: None
    )
    with Store(str(tmp_path / "store.db")) as store:
        with store.write() as connection:
            claim_dataset(connection, "replay", "key", live=False)
        running = Leader(settings, store, broker, stop, health)
        running._leading, running._replaying = True, False  # Or its first turn is seconds away.

        running.run()

    assert "gone.csv" in causes[0]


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

    consume(settings, SimpleNamespace(topics=Topics(settings)), print, stop, lambda _: None)

    assert not crashes
