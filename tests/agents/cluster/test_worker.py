"""Workers and collectors as real processes, on a real broker."""

import json
import os
import signal
from datetime import UTC, datetime
from pathlib import Path

import pytest
from msgspec.structs import replace

from sidewatch.pipeline.intake.screening import Screen
from sidewatch.records import Post
from sidewatch.settings import Settings
from sidewatch.storage.db import schema
from sidewatch.storage.db.datasets import claim_dataset
from sidewatch.streams.kafka.broker import Broker, BrokerError
from sidewatch.streams.kafka.messages import encode
from tests.agents.cluster import posts
from tests.databases import service
from tests.services.servers import Kafka

pytestmark = pytest.mark.services


def secure_settings():
    login, address = service("kafka_secure").split("@")
    user, password = login.split(":")
    keys = Path(os.environ["SIDEWATCH_TEST_KAFKA_KEYS"])
    return {
        "kafka_servers": address,
        "kafka_ca_file": str(keys / "certificate.pem"),
        "kafka_cert_file": str(keys / "certificate.pem"),
        "kafka_key_file": str(keys / "key.pem"),
        "kafka_sasl_mechanism": "SCRAM-SHA-512",
        "kafka_username": user,
        "kafka_password": password,
    }


def test_a_dump_is_counted_over_tls_and_sasl_on_plain_postgresql(new_cluster, tmp_path):
    cluster = new_cluster("postgres", **secure_settings())
    private = "@alice_b Sertraline gave me nausea. https://example.org/alice"
    dump = posts.write(tmp_path / "dump.jsonl", [posts.report(n, private) for n in ("-x", "-y")])

    summary = json.loads(cluster.run("collect", dump, "--format", "jsonl").stdout)
    assert (summary["records"], summary["relevant"], summary["dataset"]) == (2, 2, "replay")
    topic = cluster.broker.topics.replay
    (sent,) = (
        record.value.decode()
        for partition, offsets in cluster.broker.unread(topic).items()
        for record in cluster.broker.read(topic, partition, offsets)
    )
    assert "nausea" in sent
    assert not any(name in sent for name in ("alice", "p-x", "a-x"))

    worker = cluster.start("worker")
    again = cluster.start("collect", dump, "--wait")
    cluster.wait_until(lambda: again.poll() == 0)
    counts = map(json.loads, cluster.run("counts", "--format", "jsonl").stdout.splitlines())
    assert {row["concept"]: row["posts"] for row in counts}["drug:sertraline"] == 2

    worker.send_signal(signal.SIGTERM)
    assert worker.wait() == 0
    assert "nausea" not in (log := worker.log.read_text())
    assert "Traceback" not in log


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [({"kafka_password": "wrong"}, "SASL"), ({"kafka_ca_file": None}, "certificate")],
)
def test_a_refused_connection_names_its_cause(mistake, cause):
    with pytest.raises(BrokerError, match=cause):
        Broker(Settings(**secure_settings() | mistake))


def test_dead_letters_are_listed_shown_redriven_and_discarded(new_cluster):
    def letters():
        listed = cluster.run("dead-letters", "list", "--format", "jsonl").stdout
        return [json.loads(line) for line in listed.splitlines()]

    def batch(dataset, post_id):
        post = Post(post_id, "Sertraline gave me nausea.", datetime.now(UTC))
        return Screen(cluster.settings, dataset, live=False)([post])

    cluster = new_cluster(kafka_partitions=1)
    with cluster.store.write() as connection:
        claim_dataset(connection, "keyed", "another key", live=False)
    too_big = replace(batch("replay", "1"), deleted_posts=(2**63,))
    batches = batch("keyed", "2"), too_big, batch("replay", "3")
    for message in (b"not JSON", *(m for each in batches for m in encode(each))):
        cluster.broker.send(cluster.broker.topics.replay, message)
    worker = cluster.start("worker")
    cluster.wait_until(lambda: worker.metric("dead_letters") == 3 and not cluster.unread())

    garbled, mismatched, refused = letters()
    assert (garbled["offset"], garbled["bytes"]) == ("0", 8)
    assert "another hashing key" in mismatched["cause"]
    assert "store refused" in refused["cause"]
    assert cluster.run("dead-letters", "show", garbled["id"]).stdout == "not JSON"
    assert cluster.rows(schema.posts) == 2

    with cluster.store.write() as connection:
        mended = schema.datasets.update().where(schema.datasets.c.name == "keyed")
        connection.execute(mended.values(key_id=batches[0].key_id))
    assert "Sent 3 again" in cluster.run("dead-letters", "redrive").stderr
    cluster.wait_until(lambda: not cluster.unread())
    assert cluster.rows(schema.posts) == 3
    assert "Discarded 2" in cluster.run("dead-letters", "discard", "--yes").stderr
    assert letters() == []


def test_a_worker_stops_though_kafka_died_under_its_commit(new_cluster, tmp_path):
    service("kafka")
    reports = [posts.report(n, f"Sertraline gave me nausea {n}") for n in range(6000)]
    with Kafka() as kafka:
        cluster = new_cluster(kafka=kafka.address)
        cluster.run("collect", posts.write(tmp_path / "dump.jsonl", reports))
        waiting, worker = cluster.unread(), cluster.start("worker")
        cluster.wait_until(lambda: cluster.unread() < waiting)
        kafka.process.kill()
        cluster.wait_until(lambda: "Will try again" in worker.log.read_text())

        worker.terminate()

        assert worker.wait(timeout=300) == 0
        assert "Traceback" not in worker.log.read_text()
