"""What one worker does for the whole cluster: roll up, tick, backtest, and tidy Kafka."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event as Flag
from typing import NamedTuple

from sidewatch.agents.cluster import dead_letters
from sidewatch.agents.cluster.clock import database_time
from sidewatch.agents.cluster.tidying import TIDY_EVERY_SECONDS, tidy
from sidewatch.agents.cluster.watermark import Watermark
from sidewatch.agents.runtime import metrics
from sidewatch.agents.runtime.health import Health
from sidewatch.agents.runtime.judging import report_judging
from sidewatch.alerts.courier import Courier
from sidewatch.errors import SidewatchError
from sidewatch.pipeline.judging.backtest import refresh
from sidewatch.pipeline.judging.horizon import sources_read_until
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.pipeline.judging.tick import tick
from sidewatch.settings import Settings
from sidewatch.storage.db.datasets import Dataset, all_datasets
from sidewatch.storage.db.leadership import FORFEIT_AFTER_SECONDS, Leadership
from sidewatch.storage.db.store import Store, StoreError
from sidewatch.streams.kafka.broker import Broker, BrokerError

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_CLAIMS = 2


class _Duty(NamedTuple):
    name: str
    do: Callable[[], object]
    every_seconds: float
    patience_seconds: float = 300
    """How long it may fail or hang before /health says so."""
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
        self._claimed_at = time.monotonic()
        self._replaying = True

    def run(self) -> None:
        """Each duty has a thread, so that a long backtest delays neither counts nor alerts."""
        duties = (
            _Duty("store", self._claim_the_lead, _SECONDS_BETWEEN_CLAIMS, 30, leader_only=False),
            _Duty("kafka", self._survey, 3, 60, leader_only=False),
            _Duty("count", self._count, 0.2),
            _Duty("tick", self._tick, 2),
            # A mislaid list of known effects must not stop the live datasets' alerts.
            _Duty("backtest", self._backtest, 5, outlasts=(SidewatchError,)),
            _Duty("tidy", lambda: tidy(self._broker), TIDY_EVERY_SECONDS, 600),
        )
        with closing(self._leadership), self._courier, ThreadPoolExecutor(len(duties)) as threads:
            list(threads.map(self._keep_doing, duties))

    def _keep_doing(self, duty: _Duty) -> None:
        self._health.expect(duty.name, duty.every_seconds + duty.patience_seconds)
        try:
            while not self._stop.is_set():
                pause = duty.every_seconds
                try:
                    if self._leads() or not duty.leader_only:
                        duty.do()
                    else:
                        pause = min(pause, _SECONDS_BETWEEN_CLAIMS)
                    self._health.beat(duty.name)
                except duty.outlasts as error:
                    self._health.explain(duty.name, str(error))
                    log.warning("Will try again", extra={"duty": duty.name, "cause": str(error)})
                self._stop.wait(pause)
        finally:
            self._stop.set()  # Counting on without alerts would look like health.

    def _leads(self) -> bool:
        """A worker that wakes from a freeze has lost the lead, though nobody has told it yet."""
        return self._leading and time.monotonic() - self._claimed_at < FORFEIT_AFTER_SECONDS

    def _claim_the_lead(self) -> None:
        leading, asked_at = False, time.monotonic()
        try:
            leading = self._leadership.claim()
        finally:
            if leading != self._leading:
                log.info("Leading" if leading else "No longer leading")
            self._leading, self._claimed_at = leading, asked_at
            metrics.leading.set(leading)

    def _survey(self) -> None:
        now, topics = database_time(self._store), self._broker.topics
        read_until = {
            dataset.name: sources_read_until(self._store, dataset, now)
            for dataset in self._datasets(live=True)
        }
        live, replay = self._broker.unread(topics.live), self._broker.unread(topics.replay)
        for name, until in read_until.items():
            self._watermarks[name].update(until, live)
        self._replaying = any(replay.values())
        metrics.unread_messages.labels("live").set(sum(map(len, live.values())))
        metrics.unread_messages.labels("replay").set(sum(map(len, replay.values())))
        metrics.dead_letters.set(len(dead_letters.waiting(self._broker)))
        metrics.measure_outbox(self._store)
        report_judging(self._store, self._health, now)

    def _count(self) -> None:
        for dataset in self._datasets(live=True):
            roll_up(self._store, dataset.name)

    def _tick(self) -> None:
        # Copied, since another thread adds to it.
        until = {name: mark.time for name, mark in self._watermarks.copy().items() if mark.time}
        now = database_time(self._store)
        tick(self._store, self._settings, now, courier=self._courier, judge_until=until)

    def _backtest(self) -> None:
        if not self._replaying:
            for dataset in self._datasets(live=False):
                refresh(self._store, dataset.name, self._settings)

    def _datasets(self, *, live: bool) -> list[Dataset]:
        with self._store.read() as connection:
            return [dataset for dataset in all_datasets(connection) if dataset.live == live]
