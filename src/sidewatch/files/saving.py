"""Write a file whole or not at all, so that a failure does not cost the one that was there."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from sidewatch.errors import SidewatchError

_SQLITE_HEADER = b"SQLite format 3\0"


@contextmanager
def saving(path: Path) -> Iterator[IO[bytes]]:
    """A file that is replaced keeps its permissions, and a link to it stays a link."""
    try:
        if path.exists() and not path.is_file():  # A pipe or a device, which must not be replaced.
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        if target.exists() and _is_a_database(target):
            raise SidewatchError(f"{path} is the store, or another database. Name another file.")
        with TemporaryDirectory(prefix=".", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            with draft.open("wb") as file:
                yield file
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise SidewatchError(f"Cannot write {path}: {error.strerror}") from error


def _is_a_database(path: Path) -> bool:
    # A store that is in use is not opened here, since closing it would drop this process's locks.
    if Path(f"{path}-wal").exists():
        return True
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
