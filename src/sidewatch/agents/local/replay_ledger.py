"""How far a replay has come in each file, so that the next run can go on from there."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from sidewatch.records import Tally
from sidewatch.storage.db.bookmarks import load_bookmark, save_bookmark
from sidewatch.storage.db.store import Store
from sidewatch.streams.dumps.archives import printable
from sidewatch.streams.dumps.numbering import Opening
from sidewatch.streams.dumps.reading import is_pipe

_SAMPLED_BYTES = 1 << 16
_NUMBERED = "numbered from the top"


class Position(Struct, frozen=True):
    """The file's first `chunks` chunks are committed, and `tally` is theirs."""

    fingerprint: str | None = None
    """Of the file and the way it was read. A pipe has none, and is never resumed."""
    chunks: int = 0
    tally: Tally = Tally()
    finished: bool = False


class Ledger:
    def __init__(
        self, store: Store, dataset: str, conditions: object, files: Iterable[Path], restart: bool
    ) -> None:
        """A saved position holds only while the file and the `conditions` stay the same."""
        self._store = store
        self._dataset = dataset
        self._conditions = msgspec.json.encode(conditions)
        self._positions: dict[Path, Position] = {}
        self._unsaved: set[Path] = set()
        with store.read() as connection:
            for file in files:
                fresh = Position(None if is_pipe(file) else self._fingerprint(file))
                saved = load_bookmark(connection, dataset, _source(file), Position) or fresh
                holds = saved.fingerprint == fresh.fingerprint and not restart
                self._positions[file] = saved if holds else fresh

    def tally(self) -> Tally:
        return sum((position.tally for position in self._positions.values()), Tally())

    def unfinished(self) -> list[tuple[Path, Position]]:
        return [(file, at) for file, at in self._positions.items() if not at.finished]

    def advance(self, file: Path, chunks: int, tally: Tally, *, finished: bool) -> None:
        """Move past the file's next chunks, which must be committed."""
        was = self._positions[file]
        self._positions[file] = Position(
            was.fingerprint, was.chunks + chunks, was.tally + tally, finished
        )
        if was.fingerprint:
            self._unsaved.add(file)

    def save(self) -> None:
        with self._store.write() as connection:
            for file in self._unsaved:
                save_bookmark(connection, self._dataset, _source(file), self._positions[file])
        self._unsaved.clear()

    def claim_numbering(self, opening: Opening) -> Opening:
        """The opening of the dataset's first file whose ids are only row numbers."""
        with self._store.write() as connection:
            first = load_bookmark(connection, self._dataset, _NUMBERED, Opening) or opening
            save_bookmark(connection, self._dataset, _NUMBERED, first)
        return first

    def _fingerprint(self, path: Path) -> str:
        """Hashing all of a file would take as long as replaying it."""
        status = path.stat()
        digest = hashlib.blake2b(self._conditions, digest_size=16)
        digest.update(f"{status.st_size} {status.st_mtime_ns}".encode())
        with path.open("rb") as file:
            digest.update(file.read(_SAMPLED_BYTES))
            file.seek(max(status.st_size - _SAMPLED_BYTES, 0))
            digest.update(file.read(_SAMPLED_BYTES))
        return digest.hexdigest()


def _source(file: Path) -> str:
    return f"file:{printable(str(file.resolve()))}"
