"""Time every page and API call on a year of data, alone and while a replay writes."""

import argparse
import statistics
import time
from pathlib import Path
from queue import Queue
from tempfile import TemporaryDirectory
from threading import Thread

import requests

from benchmarks import year
from sidewatch.cli.output import print_rows
from sidewatch.dashboards.server import serve
from sidewatch.settings import Settings
from sidewatch.storage.db.store import Store

TARGET_MS = 300
_TIMES = ("median ms", "slowest", "CPU")


class Client(requests.Session):
    """Of a server that it starts in this process. An `account` is a name and a password."""

    def __init__(self, db, dataset=year.DATASET, account=None):
        super().__init__()
        ready = Queue()
        Thread(target=serve, args=(Settings(db=db), "127.0.0.1", 0, ready.put), daemon=True).start()
        link, self.trust_env = ready.get(timeout=120).to_print, False
        self.base = link.partition("/?")[0]
        self.dataset, self.account = dataset, account
        if account:
            self.sign_in()
        else:
            self.get(link).raise_for_status()

    def sign_in(self):
        self.post(f"{self.base}/login", self.account, allow_redirects=False).raise_for_status()

    def submit(self, path, **body):
        self.post(self.base + path, json=body).raise_for_status()

    def ask(self, path, **parameters):
        response = self.get(self.base + path, params={"dataset": self.dataset, **parameters})
        response.raise_for_status()
        return response

    def items(self, path, **parameters):
        return self.ask(path, **parameters).json()["items"]


def calls(client):
    """Each on the busiest series of its kind, which is the slowest."""
    drug, symptom, disease, pair = (
        client.items("/api/top", kind=kind, days=365)[0]["concept"]
        for kind in ("drug", "symptom", "disease", "pair")
    )
    signal = max(client.items("/api/signals", limit=1000), key=lambda s: s["authors"])["id"]
    return {
        "overview, week": ("/", {}),
        "overview, 90 days": ("/", {"days": 90}),
        "overview, year": ("/", {"days": 365}),
        "signals": ("/signals", {}),
        "one signal": (f"/signals/{signal}", {}),
        "drug, year": ("/series", {"concept": drug, "days": 365}),
        "drug, 30 days by hour": ("/series", {"concept": drug, "days": 30, "bucket": "hour"}),
        "drug, text expired": ("/series", {"concept": drug, "days": 300, "until": "2025-11-01"}),
        "drug, reports by hour": (
            "/series",
            {"concept": drug, "days": 30, "bucket": "hour", "measure": "reports"},
        ),
        "drug, serious": ("/series", {"concept": drug, "days": 365, "measure": "serious"}),
        "symptom, year": ("/series", {"concept": symptom, "days": 365}),
        "pair, year": ("/series", {"concept": pair, "days": 365}),
        "heat map, 30 days": ("/heatmap", {}),
        "heat map, year": ("/heatmap", {"days": 365}),
        "map, year": ("/map", {"days": 365}),
        "search": ("/search", {"q": "in"}),
        "class, year": ("/series", {"concept": "antibiotics", "days": 365}),
        "group, year": ("/series", {"concept": "digestive system", "days": 365}),
        "syndrome, year": ("/series", {"concept": "flu-like", "days": 365}),
        "HTML report, 30 days": ("/report", {}),
        "HTML report, one signal": (f"/signals/{signal}/report", {}),
        "subscriptions": ("/subscriptions", {}),
        "API datasets": ("/api/datasets", {}),
        "API heat map, year": ("/api/heatmap", {"days": 365}),
        "API countries, year": ("/api/countries", {"concept": disease, "days": 365}),
        "API conversations": ("/api/conversations", {}),
        "API one signal": (f"/api/signals/{signal}", {}),
        "API export": (f"/api/signals/{signal}/export", {}),
        "API series": ("/api/series", {"q": "se"}),
        "API counts, year": ("/api/counts", {"concept": drug, "days": 365, "limit": 1000}),
        "API volume, year": ("/api/volume", {"days": 365, "limit": 1000}),
        "API top pairs, year": ("/api/top", {"kind": "pair", "days": 365, "limit": 1000}),
        "API rising": ("/api/rising", {}),
        "API disproportionality": ("/api/disproportionality", {"limit": 1000}),
        "API posts": ("/api/posts", {"concept": drug, "limit": 1000}),
        "API signals": ("/api/signals", {"limit": 1000}),
    }


def measure(client, path, parameters, rounds):
    """The median and the slowest wall time, and this process's mean CPU time, in milliseconds."""
    walls, cpu = [], time.process_time()
    for _ in range(rounds):
        start = time.perf_counter()
        client.ask(path, **parameters)
        walls.append(time.perf_counter() - start)
    seconds = statistics.median(walls), max(walls), (time.process_time() - cpu) / rounds
    return [round(value * 1000) for value in seconds]


def run(db, quick, rounds):
    with Store(db) as store:
        if not year.has_dataset(store):
            year.fill(store, *year.QUICK if quick else ())
    client = Client(db)
    wanted = calls(client)
    for path, parameters in wanted.values():
        client.ask(path, **parameters)
    alone = {name: measure(client, *call, rounds) for name, call in wanted.items()}
    with year.replaying(db):
        beside = {name: measure(client, *call, rounds) for name, call in wanted.items()}

    columns = ("call", *_TIMES, *(f"{name} with replay" for name in _TIMES))
    rows = [(name, *alone[name], *beside[name]) for name in wanted]
    print_rows((dict(zip(columns, row, strict=True)) for row in rows), "table", columns)
    missed = [name for name in wanted if max(alone[name][1], beside[name][1]) >= TARGET_MS]
    print(f"\nAt or over {TARGET_MS} ms: {', '.join(missed) or 'none'}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", help="a store to fill, or one filled before; else a temporary one")
    parser.add_argument("--quick", action="store_true", help="a fiftieth of the mentions")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        run(arguments.db or str(Path(folder, "year.db")), arguments.quick, arguments.rounds)


if __name__ == "__main__":
    main()
