"""What is deleted or has expired leaves no trace, even while the store stays open."""

import random
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import func, select, text

from sidewatch.records import Rejection
from sidewatch.settings import Settings
from sidewatch.storage.db import expiry, retention, rewriting, schema
from sidewatch.storage.db.bulk import delete_among, insert_rows
from sidewatch.storage.db.erasure import note_erasure
from sidewatch.storage.db.expiry import expire
from sidewatch.storage.db.store import Store
from sidewatch.storage.posts.rejections import MOST_LISTED, read_rejections
from tests.storage.shelf import NOON, Shelf, post


def in_days(days):
    return datetime.now(UTC) + timedelta(days=days)


def on_disk(store):
    """Read by another process, since closing a file drops the locks that SQLite holds on it."""
    read = "import sys; sys.stdout.buffer.writelines(open(f, 'rb').read() for f in sys.argv[1:])"
    files = store.path.parent.glob(f"{store.path.name}*")
    return subprocess.run(
        [sys.executable, "-Sc", read, *files], capture_output=True, check=True
    ).stdout


def rows(store, table):
    with store.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_a_deletion_leaves_no_trace_while_the_store_is_open(file_shelf):
    file_shelf.add(post("I hide semaglutide", 1), post("I keep semaglutide"))
    assert b"I hide" in on_disk(file_shelf.store)

    file_shelf.add(deleted_posts=(1,))

    assert b"I hide" not in on_disk(file_shelf.store)
    assert b"I keep" in on_disk(file_shelf.store)


def test_a_trace_that_a_reader_held_in_place_goes_at_the_next_expiry(file_shelf):
    file_shelf.add(post("I hide semaglutide", 1))
    with Store(str(file_shelf.store.path)) as other:
        with other.read() as connection:
            connection.execute(select(schema.posts)).all()
            file_shelf.add(deleted_posts=(1,))
        assert b"I hide" in on_disk(other)

        expire(other, Settings(), in_days(0))

        assert b"I hide" not in on_disk(other)


@pytest.mark.parametrize(("rows_at_once", "days"), [(10_000, 0), (500, 1)])
def test_no_copy_is_left_of_a_row_that_sqlite_had_moved(
    file_shelf, monkeypatch, rows_at_once, days
):
    monkeypatch.setattr(rewriting, "ROWS_AT_ONCE", rows_at_once)
    chance, kept = random.Random(0), set()
    row = {
        "expires_at": in_days(9),
        "stored_at": NOON,
        "hour": NOON,
        "dataset_id": 1,
        "analysis": b"",
    }
    with file_shelf.store.write() as connection:
        for first in range(0, 12_000, 200):
            texts = {
                k: f"<{k}>{'x' * 40}" * chance.randint(2, 20) for k in range(first, first + 200)
            }
            insert_rows(
                connection,
                schema.evidence,
                [row | {"post_key": k, "text": t} for k, t in texts.items()],
            )
            kept.update(texts)
            doomed = chance.sample(sorted(kept), 140)
            delete_among(connection, schema.evidence.c.post_key, doomed)
            kept.difference_update(doomed)
        note_erasure(connection)

    expire(file_shelf.store, Settings(), in_days(days))

    assert set(map(int, re.findall(rb"<(\d+)>xxx", on_disk(file_shelf.store)))) == kept


def test_expired_text_is_not_shown_even_if_nothing_has_run(shelf):
    shelf.add(post("I took semaglutide once"), now=in_days(-31))
    shelf.add(post("I take semaglutide"), now=in_days(-29))

    assert shelf.texts() == ["I take semaglutide"]
    assert rows(shelf.store, schema.evidence) == 2


def test_expiry_goes_on_until_all_is_gone(shelf, monkeypatch):
    monkeypatch.setattr(expiry, "_ROWS_PER_TRANSACTION", 2)
    shelf.add(*(post() for _ in range(5)), now=in_days(-30))
    shelf.add(post())

    expire(shelf.store, Settings(), in_days(0))

    assert rows(shelf.store, schema.evidence) == 1


@pytest.mark.services
def test_timescale_drops_expired_text_by_whole_chunks(new_store):
    with new_store("timescale") as url, Store(url) as store:
        for days in (-40, -35, 0):
            Shelf(store).add(post(), now=in_days(days))

        expire(store, Settings(), in_days(0))

        assert rows(store, text("show_chunks('evidence')")) == 1


@pytest.mark.parametrize("by", ["a writer", "expiry"])
def test_lowering_evidence_days_applies_to_what_is_stored(shelf, by, monkeypatch):
    monkeypatch.setattr(expiry, "_ROWS_PER_TRANSACTION", 2)
    for days in (9, 8, 6, 1):
        shelf.add(post(f"semaglutide {days} days ago"), now=in_days(-days))

    if by == "a writer":
        Shelf(shelf.store, evidence_days=7).add()
    else:
        expire(shelf.store, Settings(evidence_days=7), in_days(0))

    assert sorted(shelf.texts()) == ["semaglutide 1 days ago", "semaglutide 6 days ago"]
    expire(shelf.store, Settings(), in_days(2))
    assert shelf.texts() == ["semaglutide 1 days ago"]


def test_a_process_with_default_settings_cuts_no_longer_limit_short(store):
    shelf = Shelf(store, evidence_days=365)
    shelf.add(post(), now=in_days(-100))

    expire(store, Settings(), in_days(0))

    assert shelf.texts()


def test_an_edit_that_says_nothing_medical_keeps_no_author(shelf):
    original = post(key=1, author=77)
    shelf.add(original)
    shelf.add(post("", 1, author=77, edit=1), post("", 2, author=78, edit=1), live=True)
    shelf.add(original, live=True)

    assert (rows(shelf.store, schema.posts), shelf.posts()) == (0, {})
    expire(shelf.store, Settings(), in_days(91))
    assert rows(shelf.store, schema.tombstones) == 0


def test_a_large_history_expires_over_several_calls(shelf, monkeypatch):
    monkeypatch.setattr(retention, "_POSTS_PER_TRANSACTION", 1)
    shelf.add(*(post(hours=hours) for hours in range(15)))
    shelf.counts()
    midnight = NOON + timedelta(hours=12)

    done = [retention.expire_history(shelf.store, shelf.dataset, midnight) for _ in range(2)]

    assert done == [False, True]
    assert shelf.posts(bucket="hour")["semaglutide"] == shelf.posts()["semaglutide"] == 3
    assert len(shelf.texts()) == rows(shelf.store, schema.posts) == 3


def test_only_the_first_rejections_are_listed_and_the_rest_are_counted(shelf):
    for first in (1, 2_001):
        lines = range(first, first + 2_000)
        shelf.add(rejections=tuple(Rejection("junk.gz", line, "not JSON") for line in lines))

    dataset = shelf.dataset
    with shelf.store.read() as connection:
        *listed, rest = read_rejections(connection, dataset)

    assert [rejection.line for rejection in listed] == list(range(1, MOST_LISTED + 1))
    assert rest.cause == "not JSON (3,000 more records, not listed)"
