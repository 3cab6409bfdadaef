"""Time the commands from start to exit, and the same work through a warm `Monitor` and the API."""

import argparse
import os
import shlex
import shutil
import tempfile
import time
from itertools import count
from pathlib import Path

from benchmarks.corpora import CORPORA
from benchmarks.processes import run_python

PASSWORD = "a password for the benchmark"
REVIEWS = ["Ozempic 1mg gave me nausea", "Zoloft has stopped working", "lovely weather today"]

# Each command, with the same from Python if there is one. {n} differs from run to run.
CALLS = {
    "counts": lambda m, ids: m.counts(),
    "counts --top 10": lambda m, ids: m.counts(top=10),
    "counts Ozempic": lambda m, ids: m.counts("Ozempic"),
    "counts GLP-1": lambda m, ids: m.counts("GLP-1"),
    "counts nausea --country US": lambda m, ids: m.counts("nausea", country="US"),
    "evidence Ozempic nausea": lambda m, ids: m.evidence("Ozempic", "nausea"),
    "unlinked": lambda m, ids: m.unlinked(),
    "signals": lambda m, ids: m.signals(),
    "signals --format csv": lambda m, ids: m.signals().to_pandas(),
    "signals --busy": lambda m, ids: m.busy_conversations(),
    "signals --detector ears-c2": lambda m, ids: m.signals(detector="ears-c2"),
    "collected-by": lambda m, ids: m.collected_by(),
    "disproportionality": lambda m, ids: m.disproportionality(),
    "disproportionality --classes": lambda m, ids: m.disproportionality(classes=True),
    "report --output report.html": lambda m, ids: m.report("report.html"),
    "report --periodic GLP-1 -o p.html": lambda m, ids: m.report("p.html", "GLP-1", periodic=True),
    "listing --limit 25": None,
    "listing --format jsonl": lambda m, ids: m.listing().to_polars(),
    "listing --output cases.xlsx": lambda m, ids: m.export_listing("cases.xlsx"),
    "review {case}": lambda m, ids: m.case(ids["case"]),
    "review {case} reject --why {n}": lambda m, ids: review(m, ids, "reject"),
    "review {case} confirm --why {n}": lambda m, ids: review(m, ids, "confirm"),
    "e2b {case} --sender A --receiver B --output e2b.xml": lambda m, ids: m.e2b(
        ids["case"], sender="A", receiver="B", output="e2b.xml"
    ),
    "labels --output labels.jsonl": lambda m, ids: m.export_labels("labels.jsonl"),
    "analyze reviews.csv --listing": None,
    "backup backup-{n}.db": None,
    "restore backup-0.db --db restored-{n}.db": None,
    "delete-dataset replay --yes --db restored-{n}.db": None,
    "account add ana-{n} --role admin": None,
    "account token ana-{n}": None,
}
_reasons = map(str, count())


def review(monitor, ids, verdict):
    return monitor.review(ids["case"], verdict, who="ana", why=next(_reasons))


def command(*arguments):
    Path("password").write_text(PASSWORD)
    with Path("password").open() as password:
        return run_python("-m", "sidewatch", *arguments, stdin=password)


def first_case():
    rows = command("listing", "Ozempic nausea", "--limit", 1, "--format", "csv").output
    return rows.splitlines()[1].partition(",")[0]


def cpu_seconds(call, *arguments):
    """Of a second call, when all is loaded."""
    call(*arguments)
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


def print_row(name, run=None, python_seconds=None):
    outside = f"{run.wall:10.2f}{run.cpu:8.2f}{run.megabytes:9.0f}" if run else ""
    python = f"{python_seconds:14.3f}" if python_seconds else ""
    print(f"{name:52}{outside:27}{python}", flush=True)


def time_calls(rounds):
    ids = {"case": first_case()}
    Path("reviews.csv").write_text("\n".join(["text", *REVIEWS]))
    # Commands first: a child's peak memory is never less than its parent's.
    runs = {
        line: min(
            (command(*shlex.split(line.format(**ids, n=n))) for n in range(rounds)),
            key=lambda run: run.wall,
        )
        for line in CALLS
    }
    from sidewatch import Monitor

    with Monitor() as monitor:
        for line, call in CALLS.items():
            print_row(line, runs[line], call and cpu_seconds(call, monitor, ids))
    time_requests(ids["case"])


def time_requests(case):
    """Those that write, or need a real post. `benchmarks.web` has the rest."""
    from benchmarks.web import Client

    client = Client("sidewatch.db", "replay", {"name": "ana-0", "password": PASSWORD})
    parties = {"cases": [case], "sender": "A", "receiver": "B"}
    for name, request in {
        "POST /login": client.sign_in,
        "POST /api/cases/ID/review": lambda: client.submit(
            f"/api/cases/{case}/review", verdict="confirm", why=next(_reasons)
        ),
        "POST /api/e2b": lambda: client.submit("/api/e2b", **parties),
        "GET /api/labels": lambda: client.ask("/api/labels"),
    }.items():
        print_row(name, python_seconds=cpu_seconds(request))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one round, and no health news")
    parser.add_argument("--db", type=Path, help="time a copy of this store, and replay nothing")
    arguments = parser.parse_args()
    names = ["ozempic_reddit"] if arguments.quick else ["health_news_tweets", "ozempic_reddit"]
    os.environ.setdefault("SIDEWATCH_KEY", "a key for the benchmark alone")

    with tempfile.TemporaryDirectory() as folder:
        if arguments.db:
            shutil.copy(arguments.db, Path(folder, "sidewatch.db"))
        os.chdir(folder)
        print(f"{'':52}{'command s':>10}{'CPU s':>8}{'peak MB':>9}{'Python CPU s':>14}")
        print_row("--help", min((command("--help") for _ in range(5)), key=lambda run: run.wall))
        if not arguments.db:
            print_row("demo", command("demo"))
            for name in names:
                Path("sidewatch.db").unlink(missing_ok=True)
                print_row(f"replay {name}", command("replay", CORPORA / name))
        time_calls(rounds=1 if arguments.quick else 3)


if __name__ == "__main__":
    main()
