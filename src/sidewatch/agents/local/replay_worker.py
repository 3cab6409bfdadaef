"""One process's share of a replay: parse a chunk, screen it, and ingest it."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from more_itertools import chunked
from msgspec import Struct

from sidewatch.pipeline.intake.analyser import Analyser
from sidewatch.pipeline.intake.ingest import ingest
from sidewatch.pipeline.intake.screening import Screen
from sidewatch.records import Event, Rejection, Tally
from sidewatch.settings import Settings
from sidewatch.storage.db.store import Store
from sidewatch.streams.dumps import Chunk

# A chunk of API pages, or a packed one, can hold far more events than it has lines.
_EVENTS_PER_COMMIT = 10_000


class Place(Struct, frozen=True):
    """Where a chunk lies in its file."""

    file: Path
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
        self.analyser = Analyser(settings)
        self.screen = Screen(settings, dataset, live=False)
        self.store = Store(settings.db)

    def __call__(self, task: tuple[Place, Chunk]) -> Committed:
        place, chunk = task
        return self.ingest(chunk.events(), place)

    def ingest(self, events: Iterable[Event], place: Place | None = None) -> Committed:
        tally = Tally()
        rejections: list[Rejection] = []
        for batch in map(self.screen, chunked(events, _EVENTS_PER_COMMIT)):
            ingest(self.store, self.analyser, batch, self._settings, datetime.now(UTC))
            tally += batch.tally
            rejections += batch.rejections
        return Committed(place, tally, rejections)
