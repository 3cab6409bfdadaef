"""The cluster beside the embedded runner: throughput, latency, and each part's processor time.

It starts its own Kafka and TimescaleDB, so it needs root, as `make test-services` does.
"""

import argparse
import json
import os
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from itertools import islice
from pathlib import Path
from queue import Queue

import numpy as np
import psutil
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from benchmarks.firehose import Watched, real_posts
from benchmarks.processes import run_python
from benchmarks.watch import PROBED_NAMES, latencies
from sidewatch.storage.db import schema
from tests.agents.cluster import posts
from tests.agents.cluster.rig import Cluster
from tests.databases import database
from tests.services.install import install
from tests.services.servers import Kafka, Postgres

WORKERS = 2
MEDICAL_SHARE_OF_A_FIREHOSE = 0.02


class Bench:
    def __init__(self, folder, postgres, kafka):
        self._folder, self._postgres, self._kafka = folder, postgres, kafka

    def dump(self, path):
        """Seconds from starting `collect` until counts and signals are stored, and their costs."""
        with self._cluster() as (cluster, workers):
            options = "--db", cluster.settings.db, "--topic", cluster.settings.kafka_topic
            options += "--kafka", self._kafka.address, "--wait", "--format", "jsonl"
            with self._metered(workers) as used:
                run = run_python("-m", "sidewatch", "collect", path, *options)
            assert cluster.rows(schema.posts) == json.loads(run.output)["relevant"]
        return run.wall, {"collector": run.cpu} | used

    def live(self, share, rate, seconds):
        """Each probe's seconds from being due at the source until its count can be read."""
        texts = (text for text in real_posts(share) if not PROBED_NAMES.search(text))
        with self._cluster() as (cluster, workers), jetstream() as (url, connections):
            collector = cluster.start("collect", "bluesky", bluesky_url=url, stall_seconds=600)
            source = Watched(collector, cluster.settings.db, collector.port, connections)
            latencies(source, texts, rate / 4, 2)  # A first batch makes connections and chunks.
            warm = source.posts_sent
            with self._metered(workers, collector) as used:
                waits = latencies(source, texts, rate, seconds)
            collector.end()
        return waits, source.posts_sent - warm, used

    @contextmanager
    def _cluster(self):
        with (
            database(self._postgres.url) as url,
            Cluster(self._folder, url, self._kafka.address) as cluster,
        ):
            workers = [cluster.start("worker", "--device", "cpu") for _ in range(WORKERS)]
            cluster.wait_until(lambda: all(worker.metric("partitions") for worker in workers))
            yield cluster, workers

    @contextmanager
    def _metered(self, workers, collector=None):
        parts = {"collector": [collector]} if collector else {}
        parts |= {
            "Kafka": [self._kafka.process],
            "workers": workers,
            "database": [self._postgres.process],
        }
        used = {name: -sum(map(cpu_seconds, group)) for name, group in parts.items()}
        yield used
        for name, group in parts.items():
            used[name] += sum(map(cpu_seconds, group))


def cpu_seconds(process):
    parent, total = psutil.Process(process.pid), 0
    for each in (parent, *parent.children()):
        with suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:4])
    return total


@contextmanager
def jetstream():
    connections = Queue()

    def hand_over(connection):
        connections.put(connection)
        with suppress(ConnectionClosed):
            connection.recv()

    with serve(hand_over, "127.0.0.1", 0, compression=None, ping_interval=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}/subscribe", connections


def row(name, count, seconds, used, waits=None):
    p50, p99 = ("", "") if waits is None else (f"{w:.2f}" for w in np.percentile(waits, [50, 99]))
    each = ", ".join(f"{part} {cpu / count * 1000:.3f}" for part, cpu in used.items())
    print(f"{name:27} {count / seconds:7,.0f} {p50:>6} {p99:>6}  {each}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    count, seconds, firehose = (
        (4_000, 5, 1_000) if parser.parse_args().quick else (30_000, 20, 4_000)
    )
    os.environ["SIDEWATCH_KEY"] = "a key for the benchmarks"
    install(kafka=True, chromium=False)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        texts = enumerate(islice(real_posts(1), count))
        reports = (posts.report(n, t, posts.START + timedelta(seconds=2 * n)) for n, t in texts)
        dump = posts.write(folder / "dump.jsonl", reports)
        print(f"{'':27} posts/s  p50 s  p99 s  processor seconds per 1,000 posts")

        options = "--db", folder / "embedded.db", "--workers", WORKERS, "--device", "cpu"
        embedded = run_python("-m", "sidewatch", "replay", dump, *options)
        row("replay, all medical", count, embedded.wall, {"all": embedded.cpu})

        postgres = stack.enter_context(Postgres(timescale=True, durable=True))
        bench = Bench(folder, postgres, stack.enter_context(Kafka()))
        wall, used = bench.dump(dump)
        row("cluster, dump, all medical", count, wall, used)

        for name, share, rate in (
            ("cluster, live, half of that", 1, count / wall / 2),
            ("cluster, live, 2% medical", MEDICAL_SHARE_OF_A_FIREHOSE, firehose),
        ):
            waits, sent, used = bench.live(share, rate, seconds)
            row(name, sent, seconds, used, waits)
    print(f"The cluster reached {embedded.wall / wall:.0%} of the embedded runner's throughput.")


if __name__ == "__main__":
    main()
