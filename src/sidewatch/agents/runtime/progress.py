"""What live sources keep in the store. A save that fails is made up for by the next."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime

from more_itertools import map_reduce

from sidewatch.storage.counts.scopes import declare_scopes
from sidewatch.storage.db.bookmarks import load_bookmark, save_bookmark
from sidewatch.storage.db.heartbeats import beat, reading_job
from sidewatch.storage.db.store import Store, StoreError
from sidewatch.streams.live.source import Note, Source

log = logging.getLogger(__name__)

_WHOLE_STORE = ""


class Cursors:
    """How far each source has read. Every process's `tick` sees which are still moving."""

    def __init__(self, store: Store, datasets: Mapping[Source, str], now: datetime) -> None:
        """Also declares what each source asks for, which holds from its cursor on."""
        self._store = store
        self._datasets = datasets
        with store.write() as connection:
            self.reached = {
                source: load_bookmark(connection, dataset, _bookmark(source.name), datetime)
                for source, dataset in datasets.items()
            }
            for dataset, sources in map_reduce(datasets, datasets.__getitem__).items():
                scopes = {s.name: (s.scope, self.reached[s] or now) for s in sources}
                declare_scopes(connection, dataset, scopes)
                for source in sources:
                    beat(connection, reading_job(dataset, source.name), now)

    def move(self, source: Source, to: datetime, now: datetime) -> None:
        self.reached[source], dataset = to, self._datasets[source]
        with _outlasting_the_database(source.name), self._store.write() as connection:
            save_bookmark(connection, dataset, _bookmark(source.name), to)
            beat(connection, reading_job(dataset, source.name), now)


class StoredNotes:
    """Notes that belong to no one dataset, such as what X has cost."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def load(self, name: str, kind: type[Note]) -> Note | None:
        with self._store.read() as connection:
            return load_bookmark(connection, _WHOLE_STORE, _bookmark(name), kind)

    def save(self, name: str, value: object) -> None:
        with _outlasting_the_database(name), self._store.write() as connection:
            save_bookmark(connection, _WHOLE_STORE, _bookmark(name), value)


def _bookmark(name: str) -> str:
    return f"live:{name}"


@contextmanager
def _outlasting_the_database(note: str) -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        log.warning("Position not saved", extra={"note": note, "cause": str(error)})
