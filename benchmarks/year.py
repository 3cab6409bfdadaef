"""Fill a store with a simulated year: `python -m benchmarks.year PATH_OR_URL`.

Posts are drawn as arrays and loaded in bulk, since the model would take hours over them. Each has
its own author and wording, so the counts written here are the ones that a recount would give.
"""

import argparse
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from itertools import product, repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import msgspec
import numpy as np
from more_itertools import chunked
from sqlalchemy import Connection, Table, func, select

from sidewatch.buckets import DAY, floor, hour_number
from sidewatch.demo.simulation import simulated_posts
from sidewatch.pipeline.judging.backtest import refresh
from sidewatch.records import Analysis, Entity, Subject
from sidewatch.settings import Settings
from sidewatch.storage.counts.blocks import BLOCK, sum_block
from sidewatch.storage.db import schema
from sidewatch.storage.db.bulk import insert_rows
from sidewatch.storage.db.datasets import (
    USERS_TABLE,
    Dataset,
    all_datasets,
    claim_dataset,
    mark_revised,
    update_dataset,
)
from sidewatch.storage.db.store import Store
from sidewatch.storage.db.types import Time
from sidewatch.storage.posts.epochs import Epoch, epoch_id
from sidewatch.storage.posts.packing import pack, pack_mentions
from sidewatch.text.vocabulary import load_vocabulary

DATASET = "simulated-year"
START = datetime(2025, 1, 1, tzinfo=UTC)
DAYS = 365
END = START + DAYS * DAY
OUTAGE = range(340, 342)
"""The days on which nothing was collected."""
OUTBREAK_POSTS = 30, 120
TEXT_KEPT_DAYS = 30
QUICK = 100_000, 2_000
_SHARE_OF_SERIES = {"drug": 0.125, "symptom": 0.05, "disease": 0.025}  # The rest are pairs.


class Posts(NamedTuple):
    """One element for each post. `subject` indexes the subjects."""

    key: np.ndarray
    second: np.ndarray
    subject: np.ndarray
    report: np.ndarray
    serious: np.ndarray


def fill(store: Store, mentions: int = 5_000_000, series: int = 20_000) -> Dataset:
    """Add `DATASET`, with about that many mentions, and judge it for signals."""
    random = np.random.default_rng(0)
    subjects = _subjects(random, series)
    posts = _posts(random, subjects, mentions)
    with store.write() as connection:
        dataset = claim_dataset(connection, DATASET, "simulated", live=False)
        rows = [{"dataset_id": dataset.id, **msgspec.structs.asdict(s)} for s in subjects]
        insert_rows(connection, schema.series, rows)
        stored = select(schema.series.c["concept", "id"]).filter_by(dataset_id=dataset.id)
        ids = dict(connection.execute(stored).all())
        # For each subject: its own series, and a pair's drug and effect, or else 0.
        parts = np.array([[ids.get(c, 0) for c in (s.concept, s.drug, s.effect)] for s in subjects])
        _load_posts(connection, dataset, posts, parts)
        _load_mentions(connection, dataset, posts, parts)
        _load_evidence(connection, dataset, posts, subjects)
        _load_volume(connection, dataset, posts)
        for block in {floor(START + day * DAY, BLOCK) for day in range(DAYS)}:
            sum_block(connection, dataset, block)
        mark_revised(connection, dataset)
        update_dataset(connection, dataset, groupings=USERS_TABLE)  # It has no classes.
    _gather_statistics(store)
    refresh(store, DATASET, Settings())
    _gather_statistics(store)
    return dataset


@contextmanager
def replaying(db: str) -> Iterator[None]:
    """Keep a real `sidewatch replay` writing to another dataset of the store during the block."""
    name = f"simulated-{secrets.token_hex(4)}"
    with TemporaryDirectory() as folder, Store(db) as store:
        dump = Path(folder, "posts.jsonl")
        with dump.open("wb") as file:
            for turn, post in product(range(20), simulated_posts()):
                record = {"id": f"{turn}-{post.id}", "text": f"{post.text} {turn}"}
                file.write(msgspec.json.encode(record | {"created_at": post.created_at}) + b"\n")
        command = ["replay", str(dump), "--db", db, "--dataset", name, "--workers", "1"]
        log = Path(folder, "replay.log")
        with (
            log.open("w") as said,
            subprocess.Popen([sys.executable, "-m", "sidewatch", *command], stderr=said) as replay,
        ):
            try:
                while replay.poll() is None and not has_dataset(store, name):
                    time.sleep(0.2)
                yield
                if replay.poll() is not None:
                    raise RuntimeError(f"The replay ended too soon: {log.read_text()[-500:]}")
            finally:
                replay.kill()


def has_dataset(store: Store, name: str = DATASET) -> bool:
    with store.read() as connection:
        return any(dataset.name == name for dataset in all_datasets(connection))


def _gather_statistics(store: Store) -> None:
    """As PostgreSQL's autovacuum would have done in the course of the year."""
    if store.engine.dialect.name == "postgresql":
        with store.read() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            connection.exec_driver_sql("VACUUM ANALYZE")


def _zipf(size: int) -> np.ndarray:
    weights = 1 / np.arange(3, size + 3)
    return weights / weights.sum()


def _subjects(random: np.random.Generator, total: int) -> list[Subject]:
    """Real names from the vocabulary, and pairs among them. Within a kind, the busiest is first."""
    concepts = sorted(load_vocabulary(Settings()).concepts, key=lambda concept: not concept.common)
    drugs, symptoms, diseases = (
        [Subject(kind, c.id, c.name) for c in concepts if c.type == kind][: int(total * share)]
        for kind, share in _SHARE_OF_SERIES.items()
    )
    singles = [*drugs, *symptoms, *diseases]
    odds = np.outer(_zipf(len(drugs)), _zipf(len(symptoms))).ravel()
    chosen = np.argsort(-odds * random.lognormal(0, 1, odds.size))[: total - len(singles)]
    pairs = zip(*np.divmod(chosen, len(symptoms)), strict=True)
    return [*singles, *(Subject.pair(drugs[drug], symptoms[effect]) for drug, effect in pairs)]


def _posts(random: np.random.Generator, subjects: Sequence[Subject], mentions: int) -> Posts:
    kinds = np.array([subject.kind for subject in subjects])
    # A post about a pair makes three mentions, so these shares come to two mentions a post.
    shares = {"drug": 0.2, "symptom": 0.15, "disease": 0.15, "pair": 0.5}
    odds = np.concatenate([share * _zipf((kinds == kind).sum()) for kind, share in shares.items()])
    weekly = np.resize([1.1, 1.1, 1.0, 0.8, 0.8, 1.1, 1.1], DAYS)
    subject = random.choice(len(subjects), mentions // 2, p=odds)
    day = random.choice(DAYS, subject.size, p=weekly / weekly.sum())

    # About one outbreak a day, each of three days; the last few are still going on.
    starts = np.r_[np.arange(60, DAYS), [DAYS - 3] * 4]
    sizes = random.integers(*OUTBREAK_POSTS, starts.size)
    subject = np.r_[subject, np.repeat(random.choice(len(subjects), starts.size, p=odds), sizes)]
    day = np.r_[day, np.repeat(starts, sizes) + random.integers(0, 3, sizes.sum())]

    seen = random.permutation(np.flatnonzero((day < DAYS) & ~np.isin(day, OUTAGE)))
    report = random.random(seen.size) < 0.6
    return Posts(
        key=np.cumsum(random.integers(1, 2**40, seen.size)),
        second=int(START.timestamp()) + day[seen] * 86_400 + random.integers(0, 86_400, seen.size),
        subject=subject[seen],
        report=report,
        serious=report & (random.random(seen.size) < 0.02),
    )


def _load_posts(connection: Connection, dataset: Dataset, posts: Posts, parts: np.ndarray) -> None:
    @cache
    def packed(subject: int, report: bool, serious: bool) -> bytes:
        ids = [series for series in parts[subject].tolist() if series]
        return pack_mentions([(series, report, serious, len(ids) > 1) for series in ids], len(ids))

    kinds = (column.tolist() for column in (posts.subject, posts.report, posts.serious))
    mentions = np.array(list(map(packed, *kinds)), object)
    keys = dict.fromkeys(("key", "author"), posts.key)
    epoch = epoch_id(connection, dataset, Epoch("simulated", "simulated"))
    fixed = {"dataset_id": dataset.id, "revision": b"", "epoch_id": epoch}
    load(connection, schema.posts, **keys, **fixed, created_at=posts.second, mentions=mentions)
    mark_reporters(connection, dataset, posts.key[posts.report & (parts[posts.subject, 1] > 0)])
    unsliced = {"dataset_id": dataset.id, "country": "", "platform": "", "epoch_id": epoch}
    for table, width in ((schema.hourly_posts, 3600), (schema.daily_posts, 86_400)):
        buckets, counts = np.unique(posts.second // width * width, return_counts=True)
        load(connection, table, bucket=buckets, posts=counts, **unsliced)


def _load_mentions(
    connection: Connection, dataset: Dataset, posts: Posts, parts: np.ndarray
) -> None:
    post, part = np.nonzero(parts[posts.subject])
    series, hour = parts[posts.subject[post], part], posts.second[post] // 3600 * 3600
    order = np.lexsort((hour, series))
    post, series, hour = post[order], series[order], hour[order]
    report, serious = posts.report[post], posts.serious[post]
    reaction = parts[posts.subject[post], 1] > 0
    flags = {"report": report, "serious": serious, "reaction": reaction}
    load(
        connection,
        schema.mention_rows,
        series_id=series,
        hour=hour,
        post_key=posts.key[post],
        **flags,
    )

    postgres = connection.dialect.name == "postgresql"
    buckets = {schema.hourly_counts: hour, schema.daily_counts: hour // 86_400 * 86_400}
    for table, bucket in buckets.items():
        first = np.flatnonzero(np.diff(series, prepend=-1) | np.diff(bucket, prepend=-1))
        # PostgreSQL keeps rows as they arrive, which in real use is in time order.
        arrival = np.argsort(bucket[first], kind="stable") if postgres else slice(None)
        load(
            connection,
            table,
            series_id=series[first][arrival],
            bucket=bucket[first][arrival],
            dataset_id=dataset.id,
            **dict.fromkeys(
                ("posts", "texts", "authors", "conversations"),
                np.diff(first, append=series.size)[arrival],
            ),
            reports=np.add.reduceat(report.astype(int), first)[arrival],
            serious=np.add.reduceat(serious.astype(int), first)[arrival],
            reactions=np.add.reduceat((report & reaction).astype(int), first)[arrival],
        )


def _load_evidence(
    connection: Connection, dataset: Dataset, posts: Posts, subjects: Sequence[Subject]
) -> None:
    def analysis(subject: Subject) -> tuple[str, bytes]:
        text = f"A simulated post about {subject.name}, about as long as a real one tends to be."
        start = text.index(subject.name)
        entity = Entity(start, start + len(subject.name), subject.name, "drug", subject.concept)
        return pack(Analysis(text, voice="personal", entities=(entity,)))

    kept = posts.second >= (END - TEXT_KEPT_DAYS * DAY).timestamp()
    texts, analyses = np.array([analysis(subject) for subject in subjects], dtype=object).T
    expiry = int((datetime.now(UTC) + TEXT_KEPT_DAYS * DAY).timestamp())
    load(
        connection,
        schema.evidence,
        post_key=posts.key[kept],
        dataset_id=dataset.id,
        hour=posts.second[kept] // 3600 * 3600,
        text=texts[posts.subject[kept]],
        stored_at=posts.second[kept],
        analysis=analyses[posts.subject[kept]],
        expires_at=np.full(kept.sum(), expiry),
    )


def _load_volume(connection: Connection, dataset: Dataset, posts: Posts) -> None:
    for table, width in ((schema.hourly_volume, 3600), (schema.daily_volume, 86_400)):
        buckets = np.arange(hour_number(START) * 3600, hour_number(END) * 3600, width)
        relevant = np.bincount((posts.second - buckets[0]) // width, minlength=buckets.size)
        seen = ~np.isin((buckets - buckets[0]) // 86_400, OUTAGE)
        values = {"bucket": buckets[seen], "posts": relevant[seen] * 100, "observed": 1.0}
        load(connection, table, dataset_id=dataset.id, **values)


def mark_reporters(connection: Connection, dataset: Dataset, authors: np.ndarray) -> None:
    """As saving their posts would have done."""
    marks = (msgspec.msgpack.encode((some, [])) for some in chunked(authors.tolist(), 1_000))
    rows = [{"dataset_id": dataset.id, "marks": packed} for packed in marks]
    insert_rows(connection, schema.stale_reporters, rows)


def load(connection: Connection, table: Table, **columns: Any) -> None:
    """Append arrays and constants, times as seconds since 1970, past SQLAlchemy for speed."""
    postgres = connection.dialect.name == "postgresql"

    def cells(name: str, column: Any) -> Any:
        if not isinstance(column, np.ndarray):
            return repeat(column)
        if postgres and isinstance(table.c[name].type, Time):
            distinct, where = np.unique(column, return_inverse=True)
            times = np.datetime_as_string(distinct.astype("datetime64[s]"), timezone="UTC")
            column = times.astype(object)[where]
        return column.tolist()

    rows = zip(*(cells(*item) for item in columns.items()), strict=False)
    names = ", ".join(columns)
    cursor = connection.connection.cursor()
    # Building an index afterwards is many times faster than keeping it up to date.
    for index in table.indexes:
        index.drop(connection)
    if postgres:
        with cursor.copy(f"COPY {table.name} ({names}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    else:
        marks = ", ".join("?" * len(columns))
        cursor.executemany(f"INSERT INTO {table.name} ({names}) VALUES ({marks})", rows)
    for index in table.indexes:
        index.create(connection)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("db", help="a new SQLite file, or the URL of an empty database")
    parser.add_argument("--quick", action="store_true", help="a fiftieth of the mentions")
    arguments = parser.parse_args()
    with Store(arguments.db) as store:
        fill(store, *QUICK if arguments.quick else ())
        with store.read() as connection:
            for table in (schema.series, schema.mention_rows, *schema.COUNTS.values()):
                print(
                    f"{table.name}: {connection.scalar(select(func.count()).select_from(table)):,}"
                )


if __name__ == "__main__":
    main()
