"""A worker's process: the Faust app, and beside it the leader's duties."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event as Flag
from threading import Lock

from sidewatch.agents.cluster.app import consume
from sidewatch.agents.cluster.leader import Leader
from sidewatch.agents.cluster.retrying import StoppedError
from sidewatch.agents.cluster.steps import Steps
from sidewatch.agents.runtime import metrics
from sidewatch.agents.runtime.health import Health
from sidewatch.agents.runtime.judging import log_judging
from sidewatch.pipeline.intake.analyser import Analyser
from sidewatch.records import AnalysedPost, Candidate
from sidewatch.settings import Settings
from sidewatch.storage.db.store import Store
from sidewatch.streams.kafka.broker import Broker

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 60


def work(settings: Settings, *, stop: Flag | None = None, health: Health | None = None) -> None:
    """Store batches, and lead the cluster when no other worker does, until `stop` is set."""
    stop, health = stop or Flag(), health or Health()
    analyser = _SharedAnalyser(settings)

    def on_ready(partitions: int) -> None:
        health.beat("stream")
        metrics.partitions.set(partitions)

    with Broker(settings) as broker, Store(settings.db) as store, ThreadPoolExecutor(1) as thread:
        steps = Steps(settings, store, analyser, broker, stop, health)
        health.expect("stream", _PATIENCE_SECONDS)
        log.info("Working", extra={"store": store.name, "analyser": analyser.version})
        log_judging(store)
        leading = thread.submit(Leader(settings, store, broker, stop, health).run)
        with suppress(StoppedError):
            consume(settings, broker, steps, stop, on_ready)
        leading.result()
    log.info("Stopped")


class _SharedAnalyser(Analyser):
    """A commit may need the model too, for replies that came first, while a pass is under way."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._turn = Lock()

    def __call__(self, candidates: Sequence[Candidate]) -> list[AnalysedPost]:
        with self._turn:
            return super().__call__(candidates)
