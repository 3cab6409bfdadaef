"""One process's share of a replay: parse a chunk, screen it, and ingest it."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path

from msgspec import Struct

from sidewatch.pipeline.intake.analyser import Analyser
from sidewatch.pipeline.intake.ingest import ingest
from sidewatch.pipeline.intake.screening import Screen
from sidewatch.records import Event, Rejection, Tally
from sidewatch.settings import Settings
from sidewatch.storage.db.store import Store
from sidewatch.streams.dumps import Chunk

# For one commit. It holds up the other writers, but where few posts are medical it is over quickly.
_FEWEST_EVENTS, _MOST_EVENTS = 2_500, 10_000


class Place(Struct, frozen=True):
    """Where a run of chunks lies in its file."""

    file: Path
    chunks: int
    offset: int
    last: bool


class Committed(Struct, frozen=True):
    place: Place | None
    tally: Tally
    rejections: list[Rejection]


class Worker:
    """Each process has its own, with its own model and connections."""

    def __init__(self, settings: Settings, dataset: str) -> None:
        self._settings = settings
        self._events_per_commit = _FEWEST_EVENTS
        self.analyser = Analyser(settings)
        self.screen = Screen(settings, dataset, live=False)
        self.store = Store(settings.db)

    def __call__(self, task: tuple[Place, list[Chunk]]) -> Committed:
        place, chunks = task
        return self.ingest(chain.from_iterable(chunk.events() for chunk in chunks), place)

    def ingest(self, events: Iterable[Event], place: Place | None = None) -> Committed:
        tally = Tally()
        rejections: list[Rejection] = []
        unread = iter(events)
        while some := list(islice(unread, self._events_per_commit)):
            batch = self.screen(some)
            is_sparse = len(batch.candidates) * _MOST_EVENTS < len(some) * _FEWEST_EVENTS
            self._events_per_commit = _MOST_EVENTS if is_sparse else _FEWEST_EVENTS
            ingest(self.store, self.analyser, batch, self._settings, datetime.now(UTC))
            tally += batch.tally
            rejections += batch.rejections
        return Committed(place, tally, rejections)
