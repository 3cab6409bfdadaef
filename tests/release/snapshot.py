"""Keep a store of the version in pyproject.toml, and what it held, for later releases to open.

Run `python -m tests.release.snapshot` as the last step of a release.
"""

import gzip
import json
import os
import tomllib
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from sidewatch import Monitor
from sidewatch.demo.simulation import START
from sidewatch.desk.accounts import add_account
from sidewatch.desk.cases.corrections import Correction
from sidewatch.desk.upkeep import back_up
from sidewatch.storage.accounts.accounts import all_accounts
from sidewatch.storage.db.store import Store
from sidewatch.storage.signals.triage import read_trail
from tests.release.sample import write_sample

STORES = Path(__file__).with_name("stores")
A_CENTURY = 36_500
WITH_CONTEXT = [
    {"id": "opening", "thread": "opening", "about": "Ozempic", "text": "Ozempic gave me a rash"},
    {"id": "reply", "thread": "opening", "text": "It gave me a headache"},
    {"id": "news", "country": "PT", "text": "Measles cases are rising, officials say"},
]


def contents(monitor):
    """As plain JSON values. A store is held only to the parts that its release wrote down."""
    signals, listing = monitor.signals(), monitor.listing()
    reviewed = sorted({row.case for row in listing if row.status != "new" or row.corrected})
    with Store(monitor.settings.db) as store, store.read() as connection:
        triage = [decision for signal in signals for decision in read_trail(connection, signal.id)]
        accounts = all_accounts(connection)
    parts = {
        "datasets": monitor.datasets(),
        "daily counts": monitor.counts(),
        "hourly counts": monitor.counts(bucket="hour"),
        "counts in a country": monitor.counts(country="PT"),
        "evidence": monitor.evidence("montelukast", "nightmares"),
        "rejected": monitor.rejected(),
        "signals": signals,
        "triage": triage,
        "listing": listing,
        "reviews": [review for case in reviewed for review in monitor.case_trail(case)],
        "subscriptions": monitor.subscriptions(),
        "accounts": accounts,
    }
    return msgspec.json.decode(msgspec.json.encode(parts))


def write_posts(path):
    time = (START + timedelta(days=3)).isoformat()
    with write_sample(path).open("a") as file:
        for post in WITH_CONTEXT:
            print(json.dumps(post | {"created_at": time, "author": post["id"]}), file=file)
        print('{"text": "cut off', file=file)
    return path


def fill(monitor, posts):
    monitor.replay(posts)
    monitor.triage(monitor.signals()[0].id, "under review", who="ana", why="It is on the label")
    first, second, *_ = dict.fromkeys(row.case for row in monitor.listing("montelukast"))
    monitor.review(first, "confirm", who="ana")
    rows = [Correction(drug="montelukast", effect="insomnia")]
    monitor.review(second, "correct", who="ana", why="They could not sleep", rows=rows)
    hook = "https://alerts.example.invalid/hook"
    monitor.subscribe(hook, drugs=["montelukast"], name="asthma", dataset=None)
    with Store(monitor.settings.db) as store:
        add_account(store, "ana", "reviewer", "a password for a sample", datetime.now(UTC))


def snapshot(release):
    db, copy = Path("store.db"), Path("copy.db")
    with Monitor(db, "replay", evidence_days=A_CENTURY, confirmed_days=A_CENTURY) as monitor:
        fill(monitor, write_posts(Path("posts.jsonl")))
        held = json.dumps(contents(monitor), ensure_ascii=False).encode()
    back_up(str(db), copy)
    for suffix, data in (("db", copy.read_bytes()), ("json", held)):
        # A released store is never replaced.
        with (STORES / f"{release}.{suffix}.gz").open("xb") as file:
            file.write(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    os.environ["SIDEWATCH_KEY"] = "a key for the tests alone"
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    with TemporaryDirectory() as scratch, chdir(scratch):
        snapshot(project["version"])
