"""What the store does on a server that it need not do on SQLite."""

import math
import secrets
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import make_url, select, text

from sidewatch.storage.db import schema, timescale
from sidewatch.storage.db.bulk import (
    delete_among,
    insert_missing,
    insert_rows,
    select_among,
    upsert_rows,
)
from sidewatch.storage.db.datasets import claim_dataset
from sidewatch.storage.db.leadership import Leadership
from sidewatch.storage.db.retention import expire_history
from sidewatch.storage.db.roles import grant_reader
from sidewatch.storage.db.store import Store, StoreError
from sidewatch.storage.db.views import VIEW_NAMES
from tests.agents.cluster.rig import run_sidewatch
from tests.databases import SERVERS, database, service

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)


def test_bulk_rows_come_back_as_they_went_in(store_url):
    post = {
        "key": 2**63 - 1,
        "dataset_id": 1,
        "author": 0,
        "wording": 5,
        "revision": bytes(range(256)),
        "mentions": b"",
        "created_at": NOON.replace(microsecond=999_999),
        "epoch_id": 1,
        "community": "'\"\\u0000 %s :name {a,b} 😵",
    }
    with Store(store_url) as store, store.write() as connection:
        insert_rows(connection, schema.posts, [post])
        insert_missing(connection, schema.posts, [post | {"author": 1}])
        upsert_rows(connection, schema.posts, [post | {"wording": 6}])
        found = select_among(
            connection, select(schema.posts.c[*post]), schema.posts.c.created_at, [NOON]
        )

        assert [row._asdict() for row in found] == [post | {"wording": 6, "created_at": NOON}]


def test_bulk_takes_any_number_of_rows(store_url):
    key = schema.tombstones.c.key
    with Store(store_url) as store, store.write() as connection:
        insert_missing(connection, schema.tombstones, [{"key": n % 11_000} for n in range(12_000)])
        delete_among(connection, key, range(10_998))

        assert sorted(select_among(connection, select(key), key, range(11_000))) == [
            (10_998,),
            (10_999,),
        ]


def test_infinity_and_nul_do_not_stop_a_load(store_url):
    volume = {"dataset_id": 1, "bucket": NOON, "posts": 1, "observed": math.inf}
    rejection = {"dataset_id": 1, "source": "a\0b", "line": 1, "cause": "", "expires_at": NOON}
    with Store(store_url) as store, store.write() as connection:
        insert_rows(connection, schema.daily_volume, [volume])
        insert_rows(connection, schema.rejections, [rejection])

        assert connection.scalar(select(schema.daily_volume.c.observed)) == math.inf
        assert connection.scalar(select(schema.rejections.c.source))[::2] == "ab"


@pytest.mark.parametrize("kind", SERVERS)
def test_processes_that_start_together_migrate_once(kind):
    with database(service(kind)) as url:
        with ThreadPoolExecutor() as pool:
            said = list(pool.map(lambda _: run_sidewatch("migrate", "--db", url).stderr, range(3)))
        with Store(url) as store, store.read() as connection:
            hypertables = timescale.hypertables(connection)

    assert len(hypertables) == (6 if kind == "timescale" else 0)
    assert all(("on TimescaleDB" in line) == (kind == "timescale") for line in said)
    assert make_url(url).password not in "".join(said)


@pytest.mark.services
def test_expiry_frees_chunks_but_spares_another_datasets_rows(new_store):
    def chunks():
        return connection.scalar(text("SELECT count(*) FROM show_chunks('hourly_counts')"))

    def count(dataset, years_ago):
        figures = dict.fromkeys(("posts", "texts", "authors", "reports", "serious"), 1)
        bucket = NOON - timedelta(days=365 * years_ago)
        return {"series_id": dataset.id, "bucket": bucket, "dataset_id": dataset.id, **figures}

    with new_store("timescale") as url, Store(url) as store:
        with store.write() as connection:
            live, archive = (claim_dataset(connection, name, "key", live=False) for name in "ab")
            kept = [count(live, 0), count(archive, 1)]
            insert_rows(connection, schema.hourly_counts, [*kept, count(live, 1), count(live, 2)])
            assert chunks() == 3

        expire_history(store, live, NOON - timedelta(days=30))

        with store.read() as connection:
            assert chunks() == 2
            left = connection.execute(
                select(schema.hourly_counts.c[*kept[0]]).order_by("series_id")
            )
            assert [row._asdict() for row in left] == kept


@pytest.fixture
def as_reader(server_url):
    role, password = f"reader_{secrets.token_hex(4)}", "it's-100%-a-:pass\\word"
    with Store(server_url) as owner:
        for attempt in ("an earlier password", password):
            with owner.write() as connection:
                grant_reader(connection, attempt, role)
        url = make_url(server_url).set(username=role, password=password)
        yield url.render_as_string(hide_password=False)
        with owner.write() as connection:
            connection.execute(text(f"DROP OWNED BY {role}; DROP ROLE {role}"))


def test_the_reader_selects_from_the_views_and_does_nothing_else(as_reader):
    import psycopg

    forbidden = [
        *(f"SELECT * FROM {table}" for table in schema.metadata.tables),
        "DELETE FROM sw_daily_counts",
        "UPDATE sw_series SET name = ''",
        "INSERT INTO sw_heartbeats VALUES ('tick', now())",
        "CREATE TABLE mine ()",
    ]
    with psycopg.connect(as_reader, autocommit=True) as connection:
        for view in VIEW_NAMES:
            assert connection.execute(f"SELECT * FROM {view}").fetchall() == []
        connection.execute("SET default_transaction_read_only = off")
        for statement in forbidden:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute(statement)


def test_one_leads_until_its_connection_ends(server_url):
    with Store(server_url) as store:
        first, second = Leadership(store), Leadership(store)
        assert [first.claim(), second.claim(), first.claim()] == [True, False, True]

        with store.read() as connection:
            here = "(SELECT oid FROM pg_database WHERE datname = current_database())"
            holders = f"pg_locks WHERE locktype = 'advisory' AND database = {here}"
            connection.execute(text(f"SELECT pg_terminate_backend(pid, 60000) FROM {holders}"))

        assert second.claim()
        with pytest.raises(StoreError):
            first.claim()
        assert not first.claim()
        first.close()
        second.close()
