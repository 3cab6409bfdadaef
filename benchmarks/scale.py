"""The end of a day of 5 million medical posts in one live dataset, and of a tenth of that.

It needs TimescaleDB: `python -m tests.services --no-kafka python -m benchmarks.scale`.
"""

import argparse
import multiprocessing
import os
import resource
import time
from collections import deque
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import contextmanager
from datetime import timedelta
from functools import cache, partial
from threading import Event, Thread

import numpy as np
import psutil
from msgspec.structs import replace
from sqlalchemy import event, func, select, text

from benchmarks.busy_day import (
    DATASET,
    LOADED_UNTIL,
    TODAY,
    CachedAnswers,
    batch_of,
    bulk_key,
    fill,
)
from sidewatch.pipeline.intake.ingest import ingest
from sidewatch.pipeline.judging.reporters import count_reporters
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.pipeline.judging.tick import tick
from sidewatch.records import Candidate, Context
from sidewatch.settings import Settings
from sidewatch.storage.counts.stale import log_recounts
from sidewatch.storage.db import schema
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.db.store import Store
from tests.databases import database

POSTS_A_SECOND = 5_000_000 / 86_400
SECONDS_A_BATCH = 0.25
MINUTE = timedelta(minutes=1)


class Stream:
    """New posts. A third are by the day's earlier authors, and a third reply in its threads."""

    def __init__(self, answers, loaded, seed):
        self._answers, self._loaded = answers, loaded
        self._random = np.random.default_rng(seed)

    def batch(self, since, seconds):
        random, until = self._random, since + timedelta(seconds=seconds)
        size, candidates = random.poisson(POSTS_A_SECOND * seconds), []
        for kind in random.choice(len(self._answers.texts), size, p=self._answers.shares):
            key = int(random.integers(2**62))
            author, wording, thread = (
                self._earlier() + offset if random.random() < share else key + offset
                for offset, share in ((1, 0.33), (2, 0.02), (0, 0.33))
            )
            context, words = Context("bluesky", "en", thread=thread), self._answers.texts[kind]
            candidates.append(
                Candidate(key, author, wording, bytes(21), since, words, None, context)
            )
        return batch_of(candidates, since, until)

    def deletions(self, batch):
        doomed = (self._earlier() for _ in batch.candidates if self._random.random() < 0.03)
        return replace(batch, deleted_posts=tuple(doomed))

    def _earlier(self):
        return bulk_key(int(self._random.integers(1, self._loaded * 0.9)))


class Leader:
    """Ticks in a process of its own, so that its time and memory can be told apart."""

    def __init__(self, url):
        self._store, self._backends = Store(url), {}
        event.listen(self._store.engine, "checkout", self._note_backend)

    def tick(self, now):
        """Its CPU seconds, and those of the database on its behalf."""
        before = self._spent()
        tick(self._store, Settings(), now)
        return self._spent() - before

    def total(self):
        """What the day's ticks would have done bit by bit, since its posts were loaded in bulk."""
        before = self._spent()
        count_reporters(self._store, DATASET)
        return self._spent() - before

    def keep_leading(self, now, seconds):
        """As a cluster's leader does, with one thread that counts and one that ticks."""

        def repeat(duty, pause):
            while (elapsed := time.monotonic() - started) < seconds:
                duty(now + timedelta(seconds=elapsed))
                time.sleep(pause)

        started, before = time.monotonic(), self._spent()
        duties = lambda _: roll_up(self._store, DATASET), partial(tick, self._store, Settings())
        with ThreadPoolExecutor() as threads:
            list(threads.map(repeat, duties, (0.2, 2)))
        return self._spent() - before

    def megabytes(self):
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6

    def _note_backend(self, connection, *_):
        self._backends.setdefault(pid := connection.info.backend_pid, psutil.Process(pid))

    def _spent(self):
        served = sum(sum(backend.cpu_times()[:2]) for backend in [*self._backends.values()])
        return np.array([time.process_time(), served])


_leader, _answers = cache(Leader), cache(CachedAnswers)


def _lead(url, method, *arguments):
    return getattr(_leader(url), method)(*arguments)


def _warm_up(url, now):
    """A writer's first batch loads its classes and groups."""
    with Store(url) as store:
        ingest(store, _answers(), batch_of([], now, now), Settings(), now)


def _fill(url, posts, days):
    with Store(url) as store:
        return fill(store, CachedAnswers(), posts, days)


def _write(url, loaded, now, seconds):
    """Posts as they come for that long: how long each write took, and each post to be counted."""
    answers, writes, latencies = _answers(), [], []
    stream = Stream(answers, loaded, seed=3)
    with Store(url) as store, _watching_counts(store, latencies) as expect:
        started = time.monotonic()
        for elapsed in np.arange(0, seconds, SECONDS_A_BATCH):
            at = now + timedelta(seconds=elapsed)
            batch = stream.batch(at, SECONDS_A_BATCH)
            time.sleep(max(0, started + elapsed + SECONDS_A_BATCH - time.monotonic()))
            begun = time.monotonic()
            expect(len(batch.candidates), started + elapsed)
            ingest(store, answers, batch, Settings(), at)
            writes.append(time.monotonic() - begun)
    return writes, latencies, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


@contextmanager
def _watching_counts(store, latencies):
    def counted():
        with store.read() as connection:
            return connection.scalar(select(func.sum(schema.daily_posts.c.posts)))

    def expect(posts, since):
        nonlocal total
        total += posts
        waiting.append((total, since))

    def watch():
        while waiting or not done.is_set():
            reached = counted()
            while waiting and waiting[0][0] <= reached:
                latencies.append(time.monotonic() - waiting.popleft()[1])
            time.sleep(0.05)

    total, waiting, done = counted(), deque(), Event()
    (watcher := Thread(target=watch, daemon=True)).start()
    yield expect
    done.set()
    watcher.join()


def measure(url, loaded, seconds):
    spawn = multiprocessing.get_context("spawn")
    answers, now = CachedAnswers(), LOADED_UNTIL
    stream = Stream(answers, loaded, seed=2)
    with (
        Store(url) as store,
        ProcessPoolExecutor(1, spawn) as leader,
        ProcessPoolExecutor(1, spawn) as writer,
    ):
        _print_sizes(store, loaded)
        _print_cpu("Totalling the day's reports", leader.submit(_lead, url, "total").result())
        _print_cpu(
            "The first tick, which judges all history",
            leader.submit(_lead, url, "tick", now).result(),
        )
        ticks = []
        for _ in range(3):
            ingest(store, answers, stream.deletions(stream.batch(now, 60)), Settings(), now)
            now += MINUTE
            ticks.append(leader.submit(_lead, url, "tick", now).result())
        _print_cpu("One tick after a minute's posts, median of 3", sorted(ticks, key=sum)[1])

        writer.submit(_warm_up, url, now).result()
        written = writer.submit(_write, url, loaded, now, seconds)
        spent = leader.submit(_lead, url, "keep_leading", now, seconds + 5).result()
        while not wait([written], timeout=0.2).done:
            roll_up(store, DATASET)
        writes, latencies, writer_megabytes = written.result()
        _print_cpu("A minute of counting as posts come, and ticking", spent * 60 / seconds)
        print(f"  Longest write, its waiting included: {max(writes):.2f} s")
        print(
            "  Counted within {:.2f} s (median), {:.2f} s (99th percentile)".format(
                *np.percentile(latencies, [50, 99])
            )
        )
        leader_megabytes = leader.submit(_lead, url, "megabytes").result()
        print(f"  Peak memory: leader {leader_megabytes:.0f} MB, writer {writer_megabytes:.0f} MB")
        _print_cpu(
            "A tick as the hour turns, which ranks all pairs",
            leader.submit(_lead, url, "tick", _turn_the_hour(store, answers, stream)).result(),
        )
        _check_against_a_recount(store)


def _turn_the_hour(store, answers, stream):
    midnight = TODAY + timedelta(days=1)
    ingest(store, answers, batch_of([], LOADED_UNTIL, midnight), Settings(), midnight)
    ingest(store, answers, stream.batch(midnight, 60), Settings(), midnight)
    return midnight + MINUTE


def _print_cpu(what, spent):
    print(f"  {what}: {sum(spent):.2f} CPU s, {spent[1]:.2f} of them the database's", flush=True)


def _print_sizes(store, posts):
    with store.read() as connection:
        plain = connection.scalar(text("SELECT pg_total_relation_size('posts')"))
        mentions, evidence = (
            connection.scalar(select(func.hypertable_size(name)))
            for name in ("mentions", "evidence")
        )
        series = connection.scalar(select(func.count()).select_from(schema.series))
    print(
        f"  {series:,} series. Bytes a post: {plain / posts:.0f}, and {mentions / posts:.0f} of"
        f" mentions, and {evidence / posts:.0f} while its text is kept"
    )


def _check_against_a_recount(store):
    """Of the busiest series, so that speed has not come of counting wrongly."""
    today = select(schema.daily_counts).filter_by(bucket=TODAY)
    busiest = today.order_by(schema.daily_counts.c.posts.desc(), "series_id").limit(1)
    with store.write() as connection:
        adjusted = connection.execute(busiest).one()
        log_recounts(connection, find_dataset(connection, DATASET), [(adjusted.series_id, TODAY)])
    started = time.monotonic()
    roll_up(store, DATASET)
    seconds = time.monotonic() - started
    with store.read() as connection:
        assert connection.execute(busiest).one() == adjusted
    print(
        f"  The busiest series has {adjusted.posts:,} posts. A recount agrees, in {seconds:.1f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a hundredth of the posts")
    parser.add_argument("--posts", type=int, nargs="+", default=[500_000, 5_000_000])
    parser.add_argument("--days", type=int, default=30, help="of counts before the day")
    arguments = parser.parse_args()
    for posts in [50_000] if arguments.quick else arguments.posts:
        with database(os.environ["SIDEWATCH_TEST_TIMESCALE"]) as url:
            # In another process, or its peak of memory would pass to those that are measured.
            with ProcessPoolExecutor(1) as loader:
                loaded = loader.submit(_fill, url, posts, arguments.days).result()
            print(f"A day of {loaded:,} posts, after {arguments.days} days of counts", flush=True)
            measure(url, loaded, 10 if arguments.quick else 60)


if __name__ == "__main__":
    main()
