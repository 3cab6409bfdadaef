"""Move live sources' events into any sink. `watch` and `collect` differ only in the sink.

What survives a crash:
1. Each source's thread queues its events in order, and waits while the queue is full.
2. They are screened in batches, and the sink returns only when a batch is safe.
3. Only then is the cursor moved, to the batch's last Observation.
A restart reads again from the cursor, and a post that comes twice counts once.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from queue import Empty, Full, Queue
from threading import Event as Flag
from threading import Thread
from typing import NamedTuple

from sidewatch.agents.runtime import metrics
from sidewatch.agents.runtime.health import Health
from sidewatch.agents.runtime.progress import Cursors, StoredNotes
from sidewatch.pipeline.intake.screening import Screen
from sidewatch.records import Batch, Event, Tally
from sidewatch.settings import Settings
from sidewatch.storage.db.store import Store
from sidewatch.streams.live.outages import OutageError, keep_reading
from sidewatch.streams.live.source import Clock, Feed, Source, Stopped

log = logging.getLogger(__name__)

_BATCH_EVENTS = 1_000
# No more than can be drained in the ten seconds that a supervisor allows for stopping.
_QUEUED_EVENTS = 1_000
# A transaction costs as much as several posts, so a batch waits this long to fill.
_LINGER_SECONDS = 0.25
_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 300
_SECONDS_BETWEEN_REPORTS = 60


class _Arrival(NamedTuple):
    source: Source
    event: Event
    at: float


def screens_for(
    sources: Iterable[Source], settings: Settings, dataset: str | None
) -> dict[Source, Screen]:
    """Without a dataset, each source feeds its usual one."""
    screen = cache(partial(Screen, settings, live=True))
    return {source: screen(dataset or source.default_dataset) for source in sources}


class Pump:
    def __init__(
        self,
        screens: Mapping[Source, Screen],
        store: Store,
        *,
        stop: Flag,
        health: Health,
        clock: Clock | None = None,
    ) -> None:
        """The store only keeps the sources' progress."""
        self._screens = screens
        self._stop = stop
        self._health = health
        self._clock = clock or Clock()
        self._notes = StoredNotes(store)
        datasets = {source: screen([]).dataset for source, screen in screens.items()}
        self._cursors = Cursors(store, datasets, self._clock.now())
        self._queue: Queue[_Arrival] = Queue(_QUEUED_EVENTS)
        self._failures: list[Exception] = []

    def run(self, sink: Callable[[Batch], object]) -> Tally:
        """Pump until `stop` is set or a source is refused, and then drain the queue.

        If the sink raises, so does this, at once. However it ends, `stop` is set.
        """
        metrics.queued_events.set_function(self._queue.qsize)
        for source in self._screens:
            self._health.expect(source.name, _PATIENCE_SECONDS)
            metrics.source_lag.labels(source.name).set_function(partial(self._lag, source))
            # A daemon, since a read from a quiet socket cannot be interrupted.
            Thread(target=self._read, args=[source], name=source.name, daemon=True).start()
        total = Tally()
        next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
        try:
            while not (self._stop.is_set() and self._queue.empty()):
                total += self._pass_on(self._gather(), sink)
                if time.monotonic() >= next_report:
                    next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
                    self._report("Running", total)
        finally:
            self._stop.set()
        if self._failures:
            raise self._failures[0]
        self._report("Stopped", total)
        return total

    def _read(self, source: Source) -> None:
        def send(event: Event) -> None:
            arrival = _Arrival(source, event, time.monotonic())
            while not self._stop.is_set():
                with suppress(Full):
                    return self._queue.put(arrival, timeout=_POLL_SECONDS)
            raise Stopped

        def on_outage(outage: OutageError) -> None:
            metrics.outages.labels(source.name).inc()
            self._health.explain(source.name, str(outage))

        reached = self._cursors.reached[source]
        feed = Feed(source.name, reached, send, self._notes, self._clock, self._stop)
        try:
            with suppress(Stopped):
                keep_reading(source, feed, on_outage)
        except Exception as error:
            self._failures.append(error)
            self._stop.set()

    def _gather(self) -> list[_Arrival]:
        arrivals: list[_Arrival] = []
        with suppress(Empty):
            arrivals.append(self._queue.get(timeout=_POLL_SECONDS))
            due = arrivals[0].at + _LINGER_SECONDS
            while len(arrivals) < _BATCH_EVENTS:
                arrivals.append(self._queue.get(timeout=max(due - time.monotonic(), 0)))
        return arrivals

    def _pass_on(self, arrivals: list[_Arrival], sink: Callable[[Batch], object]) -> Tally:
        by_source: defaultdict[Source, list[_Arrival]] = defaultdict(list)
        for arrival in arrivals:
            by_source[arrival.source].append(arrival)
        total = Tally()
        for source, own in by_source.items():
            batch = self._screens[source]((a.event for a in own), keep_text=source.keep_text)
            sink(batch)
            metrics.latency.observe(time.monotonic() - own[0].at)
            metrics.count_records(source.name, batch.tally)
            if batch.observations:
                self._cursors.move(source, batch.observations[-1].end, self._clock.now())
                self._health.beat(source.name)
            total += batch.tally
        return total

    def _lag(self, source: Source) -> float:
        reached = self._cursors.reached[source]
        return (self._clock.now() - reached).total_seconds() if reached else float("nan")

    def _report(self, message: str, total: Tally) -> None:
        figures = {"posts": total.posts, "relevant": total.relevant, "rejected": total.rejected}
        reached = self._cursors.reached
        lags = {f"{s.name}_lag": round(self._lag(s)) for s in reached if reached[s]}
        log.info(message, extra=figures | lags)
