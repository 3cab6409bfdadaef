"""A research tagger stands in for the post model's entities in a worker, as it does in `replay`."""

import pytest
from sqlalchemy import select

from sidewatch import Monitor
from sidewatch.models.loading import load_model
from sidewatch.settings import Settings
from sidewatch.storage.db import schema
from sidewatch.training import tasks
from tests.agents.cluster import posts
from tests.models.research.tiny import write_corpus

pytestmark = pytest.mark.services

TINY = ["corpus=tiny", "network.lstm_units=16", "schedule.epochs=7", "schedule.batch_tokens=100"]
TINY += ["schedule.learning_rate=0.01", "schedule.head_learning_rate=0.02"]


def test_a_worker_stores_the_entities_of_a_bilstm_crf(new_cluster, tmp_path):
    text, tagger = "i think aspirin caused nausea", tmp_path / "tagger"
    write_corpus(tmp_path / "tiny")
    tasks.train(recipe="tweets-bilstm-crf", changes=TINY, corpora=tmp_path, output=tagger)
    cluster = new_cluster(kafka_partitions=1)

    cluster.run("collect", posts.write(tmp_path / "dump.jsonl", [posts.report(1, text)]))
    cluster.start("worker", tagger=tagger)
    cluster.wait_until(lambda: not cluster.unread())

    with Monitor(cluster.settings.db) as monitor:
        assert {"drug:aspirin", "symptom:nausea"} <= {count.concept for count in monitor.counts()}
        (stored,) = monitor.evidence("aspirin")
    (tagged,) = load_model(Settings(model=str(tagger))).analyze([text])
    assert [(entity.text, entity.score) for entity in stored.analysis.entities] == [
        (entity.text, pytest.approx(entity.score, abs=0.01)) for entity in tagged.entities
    ]
    with cluster.store.read() as connection:
        version = connection.scalar(select(schema.epochs.c.analyser))
    assert version.startswith(load_model(Settings(model=str(tagger))).version)
