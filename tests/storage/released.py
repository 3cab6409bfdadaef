"""The store that 0.1.0 made, as a file and on a server."""

import gzip
from collections import Counter
from pathlib import Path

from sqlalchemy import select

from sidewatch.desk.upkeep import _all_tables

STORES = Path(__file__).parents[1] / "release" / "stores"


def released_file(folder):
    path = folder / "0.1.0.db"
    path.write_bytes(gzip.decompress((STORES / "0.1.0.db.gz").read_bytes()))
    return path


def contents(store):
    with store.read() as connection:
        return {t.name: Counter(map(repr, connection.execute(select(t)))) for t in _all_tables()}
