"""A real store behind a real pump, on a clock that moves only when a test or a wait moves it."""

import math
import socket
import threading
from datetime import UTC, datetime, timedelta
from functools import cache

from sidewatch.agents.runtime.health import Health
from sidewatch.agents.runtime.pump import Pump
from sidewatch.pipeline.intake.ingest import ingest
from sidewatch.pipeline.intake.screening import Screen
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.records import Tally
from sidewatch.settings import Settings
from sidewatch.storage.counts.reading import Selection, read_counts
from sidewatch.storage.counts.volume import observed_since, read_volume
from sidewatch.storage.db.bookmarks import load_bookmark
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.db.store import Store
from sidewatch.storage.posts.rejections import read_rejections
from sidewatch.streams.live import open_sources
from sidewatch.streams.live.source import Clock

START = datetime(2026, 3, 10, 12, tzinfo=UTC)
REPORT = "I started Ozempic last week and it gave me terrible nausea"
GIVE_UP_SECONDS = 60


def after(**delta):
    return START + timedelta(**delta)


@cache
def screen_for(dataset, keep_links=False):
    return Screen(Settings.load(keep_links=keep_links), dataset, live=True)


class FakeClock(Clock):
    def __init__(self):
        self.time = START
        self.waits = []

    def now(self):
        return self.time

    def advance(self, **delta):
        self.time += timedelta(**delta)

    def wait(self, seconds, stop):
        self.waits.append(seconds)
        if seconds > 86_400:
            stop.set()
        elif not stop.is_set():
            self.advance(seconds=math.ceil(seconds))  # The store keeps whole seconds.


class Rig:
    def __init__(self, db, analyser):
        self.store = Store(db)
        self.analyser = analyser
        self.clock = FakeClock()
        self.stop = threading.Event()
        self.settings = Settings.load()
        self.tally = Tally()
        self.observed_until = None
        self._progress = threading.Condition()

    def run(self, source, dataset="live", sink=None, **settings):
        """Pump until the server's script ends."""
        self.settings = Settings.load(**settings)
        return self.pump_from(open_sources([source], self.settings), dataset, sink)

    def pump_from(self, sources, dataset="live", sink=None):
        self.stop = threading.Event()
        screen = screen_for(dataset, self.settings.keep_links)
        self.health = Health(lambda: self.clock.time.timestamp())
        pump = Pump(
            dict.fromkeys(sources, screen),
            self.store,
            stop=self.stop,
            health=self.health,
            clock=self.clock,
        )
        watchdog = threading.Timer(GIVE_UP_SECONDS, self.stop.set)
        watchdog.start()
        try:
            return pump.run(sink or self.ingest)
        finally:
            watchdog.cancel()

    def ingest(self, batch):
        ingest(self.store, self.analyser, batch, self.settings, self.clock.now())
        with self._progress:
            self.tally += batch.tally
            if batch.observations:
                self.observed_until = batch.observations[-1].end
            self._progress.notify_all()

    def wait_for(self, condition):
        with self._progress:
            assert self._progress.wait_for(condition, GIVE_UP_SECONDS)

    def cursor(self, source):
        with self.store.read() as connection:
            return load_bookmark(connection, "live", f"live:{source}", datetime)

    def mentions(self, concept="drug:semaglutide"):
        counts = self._read(lambda *place: read_counts(*place, Selection()))
        return sum(count.posts for count in counts if count.concept == concept)

    def volume(self):
        return sum(day.posts for day in self._read(lambda *place: read_volume(*place, "day")))

    def coverage(self):
        observations = self._read(lambda *place: observed_since(*place, None))
        return sorted((observation.start, observation.end) for observation in observations)

    def causes(self):
        return sorted(rejection.cause for rejection in self._read(read_rejections))

    def _read(self, query):
        roll_up(self.store, "live")
        with self.store.read() as connection:
            return list(query(connection, find_dataset(connection, "live")))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]
