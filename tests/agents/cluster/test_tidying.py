"""Text leaves Kafka's disk though no further post is ever sent."""

from contextlib import suppress

import pytest
from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition

from sidewatch.agents.cluster import dead_letters
from sidewatch.agents.cluster.tidying import tidy
from sidewatch.streams.kafka.broker import Record
from sidewatch.streams.kafka.topics import KEPT_UP
from tests.databases import service
from tests.services.servers import Kafka

pytestmark = pytest.mark.services


def test_stored_and_discarded_text_is_in_none_of_kafkas_files(new_cluster, monkeypatch):
    def on_disk(words):
        with suppress(FileNotFoundError):
            files = (path for path in (kafka.folder / "data").rglob("*") if path.is_file())
            return any(words in path.read_bytes() for path in files if "index" not in path.name)
        return True

    def store_the_dump():
        end = broker.unread(topics.replay)[0].stop
        place = {TopicPartition(topics.replay, 0): OffsetAndMetadata(end)}
        admin.alter_group_offsets(topics.group, place)

    def is_gone():
        store_the_dump()
        tidy(broker)
        return not on_disk(b"stored nausea") and not on_disk(b"discarded rash")

    service("kafka")
    kafka = Kafka()
    # Kafka's own five minutes and one minute, shortened.
    kafka.overrides = {
        "log.retention.check.interval.ms": 200,
        "log.initial.task.delay.ms": 200,
        "log.segment.delete.delay.ms": 0,
    }
    with kafka, KafkaAdminClient(bootstrap_servers=kafka.address) as admin:
        broker = (cluster := new_cluster("sqlite", kafka.address, kafka_partitions=1)).broker
        topics = broker.topics
        # Changed after the topics were made, as it is for those of 0.1.0.
        monkeypatch.setitem(KEPT_UP, "segment.ms", "500")
        broker.send(topics.replay, b"stored nausea")
        broker.send(topics.live, b"unread headache")
        dead_letters.set_aside(broker, Record(topics.replay, 0, 0, 0, b"discarded rash"), "why")
        dead_letters.discard(broker, dead_letters.waiting(broker))
        assert on_disk(b"stored nausea") and on_disk(b"discarded rash")

        cluster.wait_until(is_gone, every=0.6, patience=120)

        assert on_disk(b"unread headache")
        assert (len(broker.unread(topics.live)[0]), len(dead_letters.waiting(broker))) == (1, 0)
