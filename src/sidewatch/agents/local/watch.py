"""The embedded runner for live sources: one process reads, analyses, judges and alerts."""

import logging
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from threading import Event as Flag

from sidewatch.agents.runtime import metrics
from sidewatch.agents.runtime.health import Health
from sidewatch.agents.runtime.judging import log_judging, report_judging
from sidewatch.agents.runtime.pump import Pump, screens_for
from sidewatch.alerts.courier import Courier
from sidewatch.pipeline.intake.analyser import Analyser
from sidewatch.pipeline.intake.ingest import ingest
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.pipeline.judging.tick import tick
from sidewatch.records import Batch, Tally
from sidewatch.settings import Settings
from sidewatch.storage.db.datasets import all_datasets
from sidewatch.storage.db.store import Store, StoreError
from sidewatch.streams.live import open_sources
from sidewatch.streams.live.source import Clock

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_TICKS = 2
_TICK_PATIENCE_SECONDS = 300


def watch(
    settings: Settings,
    names: Iterable[str],
    dataset: str | None = None,
    *,
    stop: Flag | None = None,
    health: Health | None = None,
    clock: Clock | None = None,
) -> Tally:
    """Follow the named sources until `stop` is set, and return what they brought."""
    stop, health, clock = stop or Flag(), health or Health(), clock or Clock()
    # Whatever the user can have got wrong is tried before the store is touched.
    screens = screens_for(open_sources(names, settings), settings, dataset)
    analyser = Analyser(settings)

    def count(batch: Batch) -> None:
        ingest(store, analyser, batch, settings, clock.now())
        roll_up(store, batch.dataset)

    def keep_ticking() -> None:
        health.expect("tick", _TICK_PATIENCE_SECONDS)
        try:
            while not stop.wait(_SECONDS_BETWEEN_TICKS):
                try:
                    tick(store, settings, clock.now(), courier=courier)
                    metrics.measure_outbox(store)
                    report_judging(store, health, clock.now())
                    health.beat("tick")
                except StoreError as error:
                    health.explain("tick", str(error))
                    log.warning("Tick failed", extra={"cause": str(error)})
        finally:
            stop.set()  # Counting on without alerts would look like health.

    with Store(settings.db) as store, Courier(store) as courier, ThreadPoolExecutor(1) as thread:
        pump = Pump(screens, store, stop=stop, health=health, clock=clock)
        log.info("Watching", extra={"store": store.name})
        log_judging(store)
        ticking = thread.submit(keep_ticking)
        tally = pump.run(count)
        ticking.result()
        with store.read() as connection:
            datasets = all_datasets(connection)
        for live in (dataset for dataset in datasets if dataset.live):
            roll_up(store, live.name)
    return tally
