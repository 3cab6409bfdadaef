"""Bytes for each post, its text aside, in a SQLite store that 0.1.0 made and in its upgrade.

Both are copies, so the store itself stays as it is.
"""

import argparse
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sidewatch import Monitor
from sidewatch.desk.upkeep import back_up

_BYTES_BY_TABLE = (
    "SELECT tbl_name, sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) GROUP BY tbl_name"
)


def print_sizes(title, path, text):
    with closing(sqlite3.connect(path)) as store:
        store.execute("VACUUM")
        sizes = dict(store.execute(_BYTES_BY_TABLE))
        (words,) = store.execute(
            f"SELECT total(length(CAST({text} AS BLOB))) FROM evidence"
        ).fetchone()
        posts, mentions = (
            store.execute(f"SELECT count(*) FROM {name}").fetchone()[0]
            for name in ("posts", "mentions")
        )
    sizes["evidence"] -= words
    own = {name: sizes[name] / posts for name in ("posts", "mentions", "evidence")}
    parts = ", ".join(f"{name} {size:.0f}" for name, size in own.items())
    whole = sum(sizes.values()) / posts
    print(f"{title}: {sum(own.values()):.0f} ({parts})")
    print(f"  {mentions / posts:.1f} mentions a post. With all other tables: {whole:.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", help="a file with one dataset, in format 0001")
    with TemporaryDirectory() as folder:
        back_up(parser.parse_args().store, copy := Path(folder, "copy.db"))
        print_sizes("0.1.0", copy, "json_extract(analysis, '$.text')")
        with Monitor(copy) as monitor:
            monitor.datasets()
            print_sizes("Upgraded", copy, "text")
            monitor.counts(top=1)
        print_sizes("With classes, groups and syndromes", copy, "text")


if __name__ == "__main__":
    main()
