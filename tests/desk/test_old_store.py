import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sidewatch import Monitor

RELEASED = Path(__file__).parents[1] / "release/stores/0.1.0.db.gz"


@pytest.mark.parametrize("has_text", [True, False])
def test_what_the_first_release_stored_becomes_cases_that_can_be_reviewed(tmp_path, has_text):
    (db := tmp_path / "store.db").write_bytes(gzip.decompress(RELEASED.read_bytes()))
    if not has_text:
        with closing(sqlite3.connect(db)) as connection, connection:
            connection.execute("DELETE FROM evidence")

    with Monitor(db, "replay") as monitor:

        def posts():
            return monitor.counts("montelukast nightmares", top=1)[0].posts

        rows, before = monitor.listing("montelukast nightmares"), posts()
        assert len(rows) == before > 1
        assert {row.text is not None for row in rows} == {has_text}
        monitor.review(rows[0].case, "reject", who="ann", why="a joke")
        assert posts() == before - 1
