from contextlib import ExitStack

import pytest

from tests.agents.cluster.rig import Cluster
from tests.databases import service


@pytest.fixture
def new_cluster(new_store, tmp_path):
    """On the shared broker and a fresh store."""

    def make(kind="timescale", kafka=None, **settings):
        url = stack.enter_context(new_store(kind))
        settings = {"kafka_partitions": 4} | settings
        return stack.enter_context(Cluster(tmp_path, url, kafka or service("kafka"), **settings))

    with ExitStack() as stack:
        yield make
