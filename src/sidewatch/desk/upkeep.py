"""Back a store up, restore it, and delete a dataset."""

import os
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Table

from sidewatch import storage
from sidewatch.errors import SidewatchError
from sidewatch.settings import Settings
from sidewatch.storage.db import migrate
from sidewatch.storage.db.copying import copy_file, copy_rows, is_empty
from sidewatch.storage.db.datasets import find_dataset, lock_dataset
from sidewatch.storage.db.deleting import delete_rows
from sidewatch.storage.db.expiry import expire
from sidewatch.storage.db.schema import metadata
from sidewatch.storage.db.store import Store, file_of


def back_up(db: str, file: Path) -> None:
    """Write any store to a new file, which is itself a SQLite store. The original is only read."""
    with Store(db, create=False, upgrade=False) as store, _draft_of(file) as draft:
        revision = _revision(store)
        if store.path:
            copy_file(store, draft)
        elif revision == migrate.HEAD:
            with Store(str(draft)) as copy:
                copy_rows(store, copy, _all_tables())
        else:
            raise SidewatchError(f"{store.name} is another version's store. Use pg_dump for it.")


def restore(file: Path, db: str) -> None:
    """Fill a new store, of either kind, from a backup. The backup is only read."""
    with Store(str(file), create=False, upgrade=False) as backup:
        migrate.refuse_newer(_revision(backup))
        if path := file_of(db):
            if Path(f"{path}-wal").exists() and not path.exists():
                raise SidewatchError(f"{path}-wal is left from another store. Move it away first.")
            with _draft_of(path) as draft:
                copy_file(backup, draft)
            return
        with Store(db) as target, TemporaryDirectory() as folder:
            with target.read() as connection:
                if not is_empty(connection, _all_tables()):
                    raise SidewatchError(f"{target.name} is in use. Restore into a new database.")
            # An older backup is upgraded on the way, and must itself stay as it is.
            copy_file(backup, upgraded := Path(folder, "store.db"))
            with Store(str(upgraded)) as source:
                copy_rows(source, target, _all_tables())


def delete_dataset(store: Store, name: str) -> None:
    """With its posts, counts, signals, triage and cases. Subscriptions stay."""
    tables = _all_tables()
    with store.write(patient=True) as connection:
        delete_rows(
            connection, lock_dataset(connection, find_dataset(connection, name).name), tables
        )
    expire(store, Settings(), datetime.now(UTC))


@contextmanager
def _draft_of(file: Path) -> Iterator[Path]:
    """A path to write to, which becomes the file only once it is whole."""
    file = file.expanduser()
    if file.exists():
        raise SidewatchError(f"{file} already exists, and is not overwritten. Name a new file.")
    if not file.parent.is_dir():
        raise SidewatchError(f"There is no folder {file.parent}.")
    with TemporaryDirectory(prefix=".sidewatch-", dir=file.parent) as folder:
        yield (draft := Path(folder, "store.db"))
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.rename(file)


def _revision(store: Store) -> str:
    with store.read() as connection:
        if revision := migrate.current_revision(connection):
            return revision
    raise SidewatchError(f"{store.name} is not a Sidewatch store.")


def _all_tables() -> list[Table]:
    """Each is defined beside its queries, so all of those are imported first."""
    import_module("sidewatch.literature.database")
    for module in pkgutil.walk_packages(storage.__path__, f"{storage.__name__}."):
        if ".migrations" not in module.name:
            import_module(module.name)
    return metadata.sorted_tables
