"""A worker of the cluster: it takes batches from Kafka and calls `ingest`, as every runner does.

What survives a crash:
1. A message's posts commit together, or else the message goes to the dead letters.
2. Only then does its offset move.
So a message may come twice, which changes nothing, and none is skipped.
"""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from threading import Event as Flag

from sqlalchemy.exc import DataError, ProgrammingError

from sidewatch.agents.cluster import dead_letters
from sidewatch.agents.cluster.app import consume
from sidewatch.agents.cluster.leader import Leader
from sidewatch.agents.runtime import metrics
from sidewatch.agents.runtime.health import Health
from sidewatch.errors import SidewatchError
from sidewatch.pipeline.intake.analyser import Analyser
from sidewatch.pipeline.intake.ingest import ingest
from sidewatch.records import Batch, Candidate
from sidewatch.settings import Settings
from sidewatch.storage.db.store import Store, StoreError
from sidewatch.streams.kafka.broker import Broker, Record
from sidewatch.streams.kafka.messages import decode

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 60
_SECONDS_BETWEEN_TRIES = 1
_PAST_A_LIMIT = "54"  # A class of PostgreSQL's error codes.
_HARMLESS = Candidate(0, 0, 0, b"", datetime.fromtimestamp(0, UTC), "Aspirin gave me a rash.")


class _Stopped(Exception):  # noqa: N818
    """The message in hand is left for another worker."""


def work(settings: Settings, *, stop: Flag | None = None, health: Health | None = None) -> None:
    """Store batches, and lead the cluster when no other worker does, until `stop` is set."""
    stop, health = stop or Flag(), health or Health()
    analyser = Analyser(settings)

    def on_ready(partitions: int) -> None:
        health.beat("stream")
        metrics.partitions.set(partitions)

    with Broker(settings) as broker, Store(settings.db) as store, ThreadPoolExecutor(1) as thread:
        worker = Worker(settings, store, analyser, broker, stop)
        health.expect("stream", _PATIENCE_SECONDS)
        log.info("Working", extra={"store": store.name, "analyser": analyser.version})
        leading = thread.submit(Leader(settings, store, broker, stop, health).run)
        with suppress(_Stopped):
            consume(settings, broker, worker.handle, stop, on_ready)
        leading.result()
    log.info("Stopped")


class Worker:
    def __init__(
        self, settings: Settings, store: Store, analyser: Analyser, broker: Broker, stop: Flag
    ) -> None:
        self._settings = settings
        self._store = store
        self._analyser = analyser
        self._broker = broker
        self._stop = stop

    def handle(self, record: Record) -> None:
        """Store the message or set it aside. It raises if the fault is not the message's."""
        try:
            batch = decode(record.value)
            self._ingest(batch)
        except (_Stopped, MemoryError, ProgrammingError):
            raise
        except SidewatchError as error:
            cause = str(error)
        except Exception as error:
            cause = f"Ingesting it raised {type(error).__name__}."  # Its words might quote a post.
        else:
            metrics.count_records("live" if batch.live else "replay", batch.tally)
            if batch.live:
                metrics.latency.observe(max(time.time() - record.timestamp, 0))
            return
        # If this raises too, the worker is broken, and would set aside every message.
        self._analyser([_HARMLESS])
        self._set_aside(record, cause)

    def _ingest(self, batch: Batch) -> None:
        """Wait out a database that is away."""
        while True:
            try:
                return ingest(self._store, self._analyser, batch, self._settings, datetime.now(UTC))
            except StoreError as error:
                if _is_fault_of_the_data(error):
                    raise SidewatchError("The store refused one of its values.") from error
                log.warning("Waiting for the store", extra={"cause": str(error)})
                if self._stop.wait(_SECONDS_BETWEEN_TRIES):
                    raise _Stopped from error

    def _set_aside(self, record: Record, cause: str) -> None:
        dead_letters.set_aside(self._broker, record, cause)
        metrics.set_aside_messages.inc()
        place = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
        log.error("Message set aside", extra=place | {"cause": cause})


def _is_fault_of_the_data(error: StoreError) -> bool:
    code = getattr(getattr(error.__cause__, "orig", None), "sqlstate", None) or ""
    return isinstance(error.__cause__, DataError) or code.startswith(_PAST_A_LIMIT)
