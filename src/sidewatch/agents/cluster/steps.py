"""What a worker does to a message: decode, analyse and commit it, or set aside what it cannot."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from threading import Event as Flag
from typing import NamedTuple, TypeVar

from msgspec.structs import replace
from sqlalchemy.exc import ProgrammingError

from sidewatch.agents.cluster import blame, dead_letters
from sidewatch.agents.cluster.clock import database_time
from sidewatch.agents.cluster.retrying import StoppedError, until_stopped
from sidewatch.agents.runtime import metrics
from sidewatch.agents.runtime.health import Health
from sidewatch.errors import SidewatchError
from sidewatch.models.posts.model import ON_GPU
from sidewatch.pipeline.intake import ingest
from sidewatch.pipeline.intake.analyser import Analyser
from sidewatch.pipeline.intake.regroup import groupings_of
from sidewatch.records import Batch, Candidate
from sidewatch.settings import Settings
from sidewatch.storage.db.store import Store
from sidewatch.streams.kafka import messages
from sidewatch.streams.kafka.broker import Broker, Record

log = logging.getLogger(__name__)

T = TypeVar("T")

# A live post waits for the pass that is under way, so a pass takes a second or so.
_POSTS_IN_A_PASS = {"processor": 500, "gpu": 4_000}
_PATIENCE_SECONDS = {"analyse": 240, "commit": 30}
_HARMLESS = Candidate(0, 0, 0, b"", datetime.fromtimestamp(0, UTC), "Aspirin gave me a rash.")


class Message(NamedTuple):
    record: Record
    batch: Batch | None = None
    """None in a filler, and in a message that is `unreadable`."""
    unreadable: str | None = None
    analysed: ingest.AnalysedBatch | None = None
    """It stays None if the pass failed."""

    @property
    def posts(self) -> int:
        return len(self.batch.candidates) if self.batch else 0


class Steps:
    """A step raises only when the fault is the worker's. The message then comes again."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        analyser: Analyser,
        broker: Broker,
        stop: Flag,
        health: Health,
    ) -> None:
        self._settings = settings
        self._store = store
        self._analyser = analyser
        self._broker = broker
        self._stop = stop
        self._health = health
        device = "gpu" if ON_GPU in analyser.version else "processor"
        self.posts_in_a_pass = _POSTS_IN_A_PASS[device]

    def decode(self, record: Record) -> Message:
        if record.value == messages.FILLER:
            return Message(record)
        try:
            return Message(record, messages.decode(record.value))
        except messages.MessageError as error:
            return Message(record, unreadable=str(error))

    def analyse(self, gathered: Sequence[Message]) -> list[Message]:
        """One pass of the model over them all."""
        batches = [message.batch for message in gathered if message.batch]
        result = self._try("analyse", lambda: ingest.analyse(self._store, self._analyser, batches))
        if isinstance(result, Exception):
            if blame.is_out_of_memory(result):
                self.posts_in_a_pass //= 2
            return list(gathered)
        analysed = iter(result)
        return [m._replace(analysed=next(analysed)) if m.batch else m for m in gathered]

    def commit(self, message: Message) -> None:
        record, batch, unreadable, analysed = message
        if unreadable:
            self._set_aside(record, unreadable)
        if not batch:
            return
        if not analysed or self._commit(analysed):
            self._store_what_can_be(record, batch)
        metrics.count_records("live" if batch.live else "replay", batch.tally)
        if batch.live:
            metrics.latency.observe(max(time.time() - record.timestamp, 0))

    def _store_what_can_be(self, record: Record, batch: Batch) -> None:
        """One bad post must not take the others with it, nor hold back a deletion."""
        # If these raise, the worker is broken, and would set aside every message.
        self._analyser([_HARMLESS])
        groupings_of(self._settings)
        empty = messages.emptied(batch)
        if error := self._ingest(empty):  # Such as a dataset with another key.
            self._set_aside(record, blame.cause_to_show(error))
            return
        removals = replace(
            empty, deleted_posts=batch.deleted_posts, removed_authors=batch.removed_authors
        )
        posts = replace(empty, candidates=batch.candidates)
        # Last, since it says that the time of the posts has been observed.
        rest = replace(batch, deleted_posts=(), removed_authors=(), candidates=())
        for part in (removals, posts, rest):
            if part != empty and (failures := list(self._failures_in(part))):
                pieces, errors = zip(*failures, strict=True)
                for value in messages.encode(messages.joined(pieces)):
                    self._set_aside(record._replace(value=value), blame.cause_to_show(errors[0]))

    def _failures_in(self, batch: Batch) -> Iterator[tuple[Batch, Exception]]:
        """Store it, halving it for as long as it fails. Yields the single items that still do."""
        if not (error := self._ingest(batch)):
            return
        if halves := messages.halves(batch):
            for half in halves:
                yield from self._failures_in(half)
        elif blame.is_out_of_memory(error):
            raise SidewatchError("The worker has no memory left, even for a single post.")
        else:
            yield batch, error

    def _ingest(self, batch: Batch) -> Exception | None:
        result = self._try("analyse", lambda: ingest.analyse(self._store, self._analyser, [batch]))
        return result if isinstance(result, Exception) else self._commit(result[0])

    def _commit(self, analysed: ingest.AnalysedBatch) -> Exception | None:
        def commit() -> None:
            now = database_time(self._store)
            ingest.commit(self._store, self._analyser, analysed, self._settings, now)

        return self._try("commit", commit)

    def _try(self, step: str, work: Callable[[], T]) -> T | Exception:
        """Wait out a store that is away. An error that the message may have caused is returned."""

        def on_waiting(cause: str) -> None:
            explain(cause)
            log.warning("Waiting for the store", extra={"cause": cause})

        with self._health.expecting_an_end(step, _PATIENCE_SECONDS[step]) as explain:
            try:
                return until_stopped(self._stop, blame.is_store_away, on_waiting)(work)
            except (StoppedError, ProgrammingError):
                raise
            except Exception as error:
                return error.with_traceback(None)  # Its frames may hold the GPU's memory.

    def _set_aside(self, record: Record, cause: str) -> None:
        dead_letters.set_aside(self._broker, record, cause)
        metrics.set_aside_messages.inc()
        place = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
        log.error("Message set aside", extra=place | {"cause": cause})
