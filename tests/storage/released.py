"""Stores that 0.1.0 made, as files and on servers."""

import gzip
from collections import Counter
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import select, text

from sidewatch.desk.upkeep import _all_tables
from sidewatch.storage.db.copying import copy_rows
from sidewatch.storage.db.store import Store
from tests.databases import database, service

STORES = Path(__file__).parents[1] / "release" / "stores"


def released_file(folder, name="0.1.0"):
    path = folder / f"{name}.db"
    path.write_bytes(gzip.decompress((STORES / f"{name}.db.gz").read_bytes()))
    return path


@contextmanager
def released_on(kind, path):
    """The same tables, rows and views on that kind of database, still in format 0001."""
    if kind == "sqlite":
        yield str(path)
        return
    first = import_module("sidewatch.storage.db.migrations.versions.0001_first_schema")
    with (
        database(service(kind)) as url,
        Store(str(path), upgrade=False) as file,
        Store(url, upgrade=False) as server,
    ):
        with file.read() as source, server.write() as connection:
            with Operations.context(MigrationContext.configure(connection)):
                first.upgrade()
            for view in source.scalars(text("SELECT sql FROM sqlite_master WHERE type = 'view'")):
                connection.exec_driver_sql(view)
            connection.execute(text("CREATE TABLE sidewatch_version (version_num varchar(32))"))
            connection.execute(text("INSERT INTO sidewatch_version VALUES ('0001')"))
        copy_rows(file, server, first.metadata.sorted_tables)
        yield url


def contents(store):
    with store.read() as connection:
        return {t.name: Counter(map(repr, connection.execute(select(t)))) for t in _all_tables()}
