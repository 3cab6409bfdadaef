"""What a released version stored opens whole. Add a store for each release; never change one."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from more_itertools import partition
from sqlalchemy import text

from sidewatch import Monitor, SidewatchError
from sidewatch.literature import database as cases  # noqa: F401  They define the rest of the tables.
from sidewatch.storage.accounts import accounts, attempts  # noqa: F401  The same.
from sidewatch.storage.db import views  # noqa: F401  They define the rest of the tables.
from sidewatch.storage.db.schema import metadata
from sidewatch.storage.db.store import Store
from tests.release.snapshot import STORES, contents


def holds(found, stored):
    """Whether all that was stored is found. Objects may gain keys."""
    if isinstance(stored, dict):
        return all(key in found and holds(found[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == stored


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_released_store_opens_whole(release, tmp_path):
    db = tmp_path / "store.db"
    db.write_bytes(gzip.decompress((STORES / f"{release}.db.gz").read_bytes()))
    stored = json.loads(gzip.decompress((STORES / f"{release}.json.gz").read_bytes()))

    with Monitor(db, "replay") as monitor:
        found = contents(monitor)

    # A later release may know more classes and groups, whose signals join the stored events.
    ids, events = ({signal[key] for signal in stored["signals"]} for key in ("id", "event"))
    gained, found["signals"] = map(list, partition(lambda s: s["id"] in ids, found["signals"]))
    assert all(s["breadth"] > 1 and s["event"] in events for s in gained)
    assert all(stored.values())
    assert [part for part in stored if not holds(found[part], stored[part])] == []


def test_the_migrations_make_the_tables_that_the_code_expects(store_url):
    with Store(store_url) as store, store.read() as connection:
        options = {
            "version_table": "sidewatch_version",
            # The full-text index is each database's own, so the code has no table for it.
            "include_name": lambda name, *_: not str(name).startswith("literature_search"),
        }
        context = MigrationContext.configure(connection, opts=options)

        assert compare_metadata(context, metadata) == []


def test_a_store_from_a_later_version_is_refused(store_url):
    with Store(store_url) as store, store.write() as connection:
        connection.execute(text("UPDATE sidewatch_version SET version_num = '9999'"))

    with pytest.raises(SidewatchError, match="newer Sidewatch"):
        Store(store_url)


def test_another_programs_database_gets_no_tables(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "theirs.db")) as theirs:
        theirs.execute("CREATE TABLE recipes (name)")

        with pytest.raises(SidewatchError, match="another program's database"):
            Store(str(path))

        assert theirs.execute("SELECT name FROM sqlite_master").fetchall() == [("recipes",)]
