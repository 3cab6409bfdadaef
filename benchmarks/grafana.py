"""Time every Grafana query on a year of data, alone and while a replay writes."""

import argparse
import os
import statistics
import time
from contextlib import nullcontext
from pathlib import Path

import psycopg

from benchmarks import year
from sidewatch.buckets import DAY
from sidewatch.cli.output import print_rows
from sidewatch.dashboards.grafana import alerting
from sidewatch.dashboards.grafana.boards import dashboards
from sidewatch.storage.db.store import Store
from tests.dashboards.grafana.macros import expand, queries_of
from tests.databases import database

TARGET_MS = 300
RANGES = (30, 365)

_BUSIEST = """SELECT s.id FROM sw_series s JOIN sw_daily_counts c ON c.series_id = s.id
WHERE s.dataset_id = %s AND s.kind = %s GROUP BY s.id ORDER BY sum(c.posts) DESC LIMIT 1"""


def queries(connection):
    """By name and days in the range, each on the busiest series, which is the slowest."""
    named = "SELECT id FROM sw_datasets WHERE name = %s"
    [dataset] = connection.execute(named, [year.DATASET]).fetchone()
    variables = {"dataset": dataset}
    for variable, kind in (("drug", "drug"), ("condition", "symptom")):
        [variables[variable]] = connection.execute(_BUSIEST, [dataset, kind]).fetchone()
    written = {
        f"{name}: {title}": sql
        for name, board in dashboards("").items()
        for title, sql in queries_of(board).items()
    }
    for rule in alerting.rules(""):
        written[f"rule: {rule['title']}"] = rule["data"][0]["model"]["rawSql"]
    return {
        (name, days): expand(sql, variables, year.END - (days or 0) * DAY, year.END)
        for name, sql in written.items()
        for days in (RANGES if "$__time" in sql else [None])
    }


def server_cpu(connection):
    """Seconds that this connection's server process has run, if it is on this machine."""
    process = Path(f"/proc/{connection.info.backend_pid}")
    if process.exists() and (process / "comm").read_text().strip() == "postgres":
        return int((process / "schedstat").read_text().split()[0]) / 1e9
    return float("nan")


def measure(connection, sql, rounds):
    """The median and the slowest wall time, and the server's mean CPU time, in milliseconds."""
    walls, cpu = [], server_cpu(connection)
    for _ in range(rounds):
        start = time.perf_counter()
        connection.execute(sql).fetchall()
        walls.append(time.perf_counter() - start)
    seconds = statistics.median(walls), max(walls), (server_cpu(connection) - cpu) / rounds
    return [value * 1000 for value in seconds]


def run(db, quick, rounds):
    with Store(db) as store:
        if not year.has_dataset(store):
            year.fill(store, *year.QUICK if quick else ())
    # Planned afresh each time, as Grafana's are, and on one core, so that its CPU time is all.
    one_core = "-c max_parallel_workers_per_gather=0"
    with psycopg.connect(db, autocommit=True, prepare_threshold=None, options=one_core) as server:
        wanted = queries(server)
        sizes = {key: server.execute(sql).rowcount for key, sql in wanted.items()}
        alone = {key: measure(server, sql, rounds) for key, sql in wanted.items()}
        with year.replaying(db):
            beside = {key: measure(server, sql, rounds) for key, sql in wanted.items()}

    columns = ("query", "days", "rows", "median ms", "slowest", "CPU", "slowest with replay")
    rows = [(*key, sizes[key], *alone[key], beside[key][1]) for key in wanted]
    print_rows((dict(zip(columns, row, strict=True)) for row in rows), "table", columns)
    missed = {key[0] for key in wanted if max(alone[key][1], beside[key][1]) >= TARGET_MS}
    print(f"\nAt or over {TARGET_MS} ms: {', '.join(sorted(missed)) or 'none'}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", help="a postgresql:// store to fill, or one filled before")
    parser.add_argument("--quick", action="store_true", help="a fiftieth of the mentions")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    server = os.environ.get("SIDEWATCH_TEST_TIMESCALE")
    if not (arguments.db or server):
        parser.error("give --db, or run it under `python -m tests.services --no-kafka`")
    with nullcontext(arguments.db) if arguments.db else database(server) as db:
        run(db, arguments.quick, arguments.rounds)


if __name__ == "__main__":
    main()
