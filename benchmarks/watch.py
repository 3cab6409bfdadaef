"""How fast `sidewatch watch` can go, and how soon a post's count is readable at half that load.

Latency is taken from outside: from the moment a post is due to be sent, until another process
finds it in the stored counts.
"""

import argparse
import re
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.firehose import real_posts, watching
from sidewatch.storage.counts.reading import Selection, read_counts
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.db.store import Store

PROBE = "I started Ozempic last week and it gave me terrible nausea"
PROBED = Selection(kind="drug", concepts=["drug:semaglutide"])
PROBED_NAMES = re.compile("ozemp|wegov|semaglu|rybels", re.IGNORECASE)
PROBES_PER_SECOND = 20
SECONDS_BETWEEN_READS = 0.05


def peak_rate(watched, posts, seconds):
    """Posts a second, from the first one sent until the last one is counted."""
    start = time.monotonic()
    while time.monotonic() - start < seconds:
        watched.post(next(posts))
        # The sockets would buffer many seconds of posts.
        while (
            watched.posts_sent % 1000 == 0 and watched.posts_sent - watched.posts_counted() > 2000
        ):
            time.sleep(0.05)
    watched.drain()
    return watched.posts_sent / (time.monotonic() - start)


def latencies(watched, posts, rate, seconds):
    probes = round(seconds * PROBES_PER_SECOND)
    sent_before = watched.posts_sent
    with Store(watched.db) as store, ThreadPoolExecutor(1) as thread:
        readable = thread.submit(times_readable, store, probes_counted(store), probes, seconds * 10)
        due = time.monotonic() + np.arange(probes) / PROBES_PER_SECOND
        for number, moment in enumerate(due, 1):
            time.sleep(max(moment - time.monotonic(), 0))
            while watched.posts_sent - sent_before + 1 < number * rate / PROBES_PER_SECOND:
                watched.post(next(posts))
            watched.post(f"{PROBE} {watched.posts_sent}")
        return np.array(readable.result()) - due


def times_readable(store, before, probes, give_up_after):
    times = []
    deadline = time.monotonic() + give_up_after
    while len(times) < probes:
        if time.monotonic() > deadline:
            raise TimeoutError(f"Only {len(times)} of {probes} probes were counted.")
        time.sleep(SECONDS_BETWEEN_READS)
        new = probes_counted(store) - before - len(times)
        times += [time.monotonic()] * new
    return times


def probes_counted(store):
    with store.read() as connection:
        counts = read_counts(connection, find_dataset(connection, None), PROBED)
        return sum(found.posts for found in counts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    peak_seconds, steady_seconds = (2, 5) if parser.parse_args().quick else (10, 30)
    rows = []
    for share in (1, 0.02):
        posts = (text for text in real_posts(share) if not PROBED_NAMES.search(text))
        with watching() as watched:
            peak = peak_rate(watched, posts, peak_seconds)
            waits = latencies(watched, posts, peak / 2, steady_seconds)
        p50, p99 = np.percentile(waits, [50, 99])
        rows.append(f"{share:15.0%} {peak:13,.0f} {p50:7.2f} {p99:7.2f} {waits.max():7.2f}")
    print("reach the model  peak posts/s   p50 s   p99 s   max s", *rows, sep="\n")


if __name__ == "__main__":
    main()
