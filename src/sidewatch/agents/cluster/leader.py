"""What one worker does for the whole cluster: roll up, tick, backtest, and tidy Kafka."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from threading import Event as Flag
from typing import NamedTuple

from sidewatch.agents.cluster import dead_letters
from sidewatch.agents.cluster.watermark import Watermark
from sidewatch.agents.runtime import metrics
from sidewatch.agents.runtime.health import Health
from sidewatch.alerts.courier import Courier
from sidewatch.errors import SidewatchError
from sidewatch.pipeline.judging.backtest import refresh
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.pipeline.judging.tick import tick
from sidewatch.settings import Settings
from sidewatch.storage.counts.volume import last_observed
from sidewatch.storage.db.datasets import Dataset, all_datasets
from sidewatch.storage.db.leadership import Leadership
from sidewatch.storage.db.store import Store, StoreError
from sidewatch.streams.kafka.broker import Broker, BrokerError

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 300
_LONGEST_REST_SECONDS = 30


class _Duty(NamedTuple):
    name: str
    do: Callable[[], object]
    every_seconds: float
    share: float = 1
    """Of the time, at most: some duties hold the lock that the workers need."""
    leader_only: bool = True
    outlasts: tuple[type[SidewatchError], ...] = (StoreError, BrokerError)
    """After these it is tried again. Any other failure stops the worker."""


class Leader:
    """Every worker runs one. It stands by while another holds the leadership."""

    def __init__(
        self, settings: Settings, store: Store, broker: Broker, stop: Flag, health: Health
    ) -> None:
        self._settings = settings
        self._store = store
        self._broker = broker
        self._stop = stop
        self._health = health
        self._leadership = Leadership(store)
        self._courier = Courier(store)
        self._watermarks: defaultdict[str, Watermark] = defaultdict(Watermark)
        self._leading = False
        self._replaying = True

    def run(self) -> None:
        """Each duty has a thread, so that a long backtest delays neither counts nor alerts."""
        duties = (
            _Duty("store", self._stand, 2, leader_only=False),
            _Duty("kafka", self._survey, 3, leader_only=False),
            _Duty("count", self._count, 0.2, share=0.3),
            _Duty("tick", self._tick, 2, share=0.05),
            # A mislaid list of known effects must not stop the live datasets' alerts.
            _Duty("backtest", self._backtest, 5, share=0.2, outlasts=(SidewatchError,)),
            _Duty("tidy", self.tidy, 600),
        )
        with closing(self._leadership), self._courier, ThreadPoolExecutor(len(duties)) as threads:
            list(threads.map(self._keep_doing, duties))

    def _keep_doing(self, duty: _Duty) -> None:
        self._health.expect(duty.name, duty.every_seconds + _PATIENCE_SECONDS)
        try:
            while not self._stop.is_set():
                started, pause = time.monotonic(), duty.every_seconds
                try:
                    if self._leading or not duty.leader_only:
                        duty.do()
                    self._health.beat(duty.name)
                    rest = (time.monotonic() - started) * (1 / duty.share - 1)
                    pause = max(pause, min(rest, _LONGEST_REST_SECONDS))
                except duty.outlasts as error:
                    self._health.explain(duty.name, str(error))
                    log.warning("Will try again", extra={"duty": duty.name, "cause": str(error)})
                self._stop.wait(pause)
        finally:
            self._stop.set()  # Counting on without alerts would look like health.

    def _stand(self) -> None:
        leading = False
        try:
            leading = self._leadership.claim()
        finally:
            if leading != self._leading:
                log.info("Leading" if leading else "No longer leading")
            self._leading = leading
            metrics.leading.set(leading)

    def _survey(self) -> None:
        now, topics = datetime.now(UTC), self._broker.topics
        with self._store.read() as connection:
            observed = {
                dataset.name: last_observed(connection, dataset)
                for dataset in all_datasets(connection)
                if dataset.live
            }
        live, replay = self._broker.unread(topics.live), self._broker.unread(topics.replay)
        for name, sources in observed.items():
            self._watermarks[name].update(now, sources, live)
        self._replaying = any(replay.values())
        metrics.unread_messages.labels("live").set(sum(map(len, live.values())))
        metrics.unread_messages.labels("replay").set(sum(map(len, replay.values())))
        metrics.dead_letters.set(len(dead_letters.waiting(self._broker)))
        metrics.measure_outbox(self._store)

    def _count(self) -> None:
        for dataset in self._datasets(live=True):
            roll_up(self._store, dataset.name)

    def _tick(self) -> None:
        # Copied, since another thread adds to it.
        until = {name: mark.time for name, mark in self._watermarks.copy().items() if mark.time}
        now = datetime.now(UTC)
        tick(self._store, self._settings, now, courier=self._courier, judge_until=until)

    def _backtest(self) -> None:
        if not self._replaying:
            for dataset in self._datasets(live=False):
                refresh(self._store, dataset.name, self._settings)

    def tidy(self) -> None:
        """Kafka would keep the text for weeks, even that of deleted posts and of X."""
        for topic in (self._broker.topics.live, self._broker.topics.replay):
            stored = {p: offsets.start for p, offsets in self._broker.unread(topic).items()}
            self._broker.delete_before(topic, stored)

    def _datasets(self, *, live: bool) -> list[Dataset]:
        with self._store.read() as connection:
            return [dataset for dataset in all_datasets(connection) if dataset.live == live]
