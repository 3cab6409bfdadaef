"""The queue, its pages, a periodic report and a full listing, on a store with a million cases.

The cases are made up: 300 drugs and 500 effects with a long tail, 3% of them serious, a tenth
with their text. Give a postgresql:// URL of an empty database to time that instead of SQLite.
"""

import argparse
import os
import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import accumulate, islice
from pathlib import Path
from random import Random
from statistics import median

import psutil
from more_itertools import chunked
from sqlalchemy import text

from benchmarks.web import Client, measure
from sidewatch.desk.cases.desk import LISTING_COLUMNS, CaseDesk
from sidewatch.desk.cases.filters import CaseFilter
from sidewatch.files.table_writing import write_table
from sidewatch.records import Analysis, Candidate, Context, Entity, Relation
from sidewatch.settings import Settings
from sidewatch.storage.cases.findings import findings_in
from sidewatch.storage.cases.saving import finding_rows
from sidewatch.storage.cases.tables import findings
from sidewatch.storage.db.bulk import insert_rows
from sidewatch.storage.db.datasets import all_datasets, claim_dataset
from sidewatch.storage.db.schema import evidence
from sidewatch.storage.db.store import Store
from sidewatch.storage.posts.packing import pack
from sidewatch.text.vocabulary import load_vocabulary

NOW = datetime.now(UTC)
SAMPLE_ROWS = 10_000
STORY = " 20mg is what I take. Three days in I had "


def common(kind, number):
    concepts = load_vocabulary(Settings()).concepts
    return [concept for concept in concepts if concept.type == kind and concept.common][:number]


DRUGS, EFFECTS = common("drug", 300), common("symptom", 500)


def made_up(cases):
    random = Random(0)
    by_drug, by_effect = (
        list(accumulate(1 / (rank + 1) ** 1.3 for rank in range(len(concepts))))
        for concepts in (DRUGS, EFFECTS)
    )
    for number in range(cases):
        [drug] = random.choices(DRUGS, cum_weights=by_drug)
        words = drug.name
        entities = [Entity(0, len(words), words, "drug", drug.id, drug.name)]
        for effect in random.choices(EFFECTS, cum_weights=by_effect, k=1 + (number % 2)):
            start, words = len(words + STORY), words + STORY + effect.name
            entities.append(
                Entity(start, len(words), effect.name, "symptom", effect.id, effect.name)
            )
        why = "hospital" if random.random() < 0.03 else None
        relations = [Relation("adverse_effect", 0, i, 1, why) for i in range(1, len(entities))]
        key, posted = random.getrandbits(63), NOW - timedelta(seconds=30 * (cases - number))
        context = Context(country=random.choices(["US", "GB", "NZ", None], [10, 3, 0.01, 87])[0])
        yield (
            Candidate(key, random.getrandbits(20), key, b"", posted, words, None, context),
            Analysis(
                words, True, random.random(), "personal", bool(why), (*entities,), (*relations,)
            ),
        )


def fill(store, cases):
    for some in chunked(made_up(cases), 10_000):
        with store.write() as connection:
            dataset = claim_dataset(connection, "cases", "", live=False)
            rows = [r for c, a in some for r in finding_rows(dataset.id, c, findings_in(a), "new")]
            insert_rows(connection, findings, rows)
            times = {"stored_at": NOW, "hour": NOW, "expires_at": NOW + timedelta(30)}
            texts = [
                dict(zip(("text", "analysis"), pack(analysis), strict=True))
                | {"post_key": candidate.key, "dataset_id": dataset.id, **times}
                for candidate, analysis in some
                if NOW - candidate.created_at < timedelta(seconds=3 * cases)
            ]
            insert_rows(connection, evidence, texts)
    if store.engine.dialect.name == "postgresql":
        with store.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.execute(text("VACUUM ANALYZE"))  # As its daemon soon would.


def time_pages(desk, clock):
    for name, wanted in {
        "everything": {},
        "serious": {"serious": True},
        "not serious": {"serious": False},
        "the commonest drug": {"drug": DRUGS[0].id},
        "the rarest drug": {"drug": DRUGS[-1].id},
        "a class": {"drug": "SSRIs"},
        "a rare effect": {"effect": EFFECTS[-1].id},
        "a rare country": {"country": "NZ"},
        "unknown effects": {"known": False},
        "confirmed": {"status": "confirmed"},
        "nothing at all": {"situation": "overdose"},
    }.items():
        wanted, seconds = CaseFilter(**{"status": "new"} | wanted), {desk.queue: [], desk.count: []}
        for call in [*seconds] * 3:
            started = clock()
            call(None, wanted)
            seconds[call].append(clock() - started)
        page, count = (1000 * median(times) for times in seconds.values())
        print(f"{name:20} first page {page:5.0f} ms, its count {count:5.0f} ms")


def time_requests(db):
    client = Client(db, "cases")
    case = client.items("/api/cases", limit=1)[0]["id"]
    for name, request in {
        "the queue's page": ("/cases", {}),
        "a class's cases": ("/cases", {"drug": "SSRIs"}),
        "the queue's 50th page": ("/cases", {"page": 50}),
        "one case's page": (f"/cases/{case}", {}),
        "API, 100 cases": ("/api/cases", {}),
        "API, one case": (f"/api/cases/{case}", {}),
        "API, its trail": (f"/api/cases/{case}/trail", {}),
        "API, a rare listing": ("/api/listing", {"drug": DRUGS[-1].id}),
        "API periodic, rare": ("/api/periodic", {"drug": DRUGS[-1].id}),
        "API periodic, common": ("/api/periodic", {"drug": DRUGS[0].id}),
        "periodic, common": ("/report", {"concept": DRUGS[0].id, "periodic": True}),
    }.items():
        client.ask(request[0], **request[1])
        wall, _, cpu = measure(client, *request, rounds=3)
        print(f"{name:22} {wall:6} ms, {cpu:6} CPU ms")


def time_formats(desk):
    rows = list(islice(desk.listing(None), SAMPLE_ROWS))
    for table_format in ("csv", "jsonl", "parquet", "xlsx"):
        started = time.process_time()
        with tempfile.TemporaryFile() as file:
            write_table(rows, LISTING_COLUMNS, file, table_format)
        seconds = time.process_time() - started
        print(f"writing {len(rows):,} rows as {table_format}: {seconds:.2f} CPU s")


def time_listing(desk):
    process, sizes = psutil.Process(), []

    def watched(rows):
        for number, row in enumerate(rows):
            if number % 10_000 == 0:
                sizes.append(process.memory_info().rss >> 20)
            yield row

    started = time.process_time()
    with Path(os.devnull).open("wb") as nowhere:
        write_table(watched(desk.listing(None)), LISTING_COLUMNS, nowhere, "csv")
    print(
        f"about {10_000 * len(sizes):,} rows as CSV in {time.process_time() - started:.0f} CPU s; "
        f"{sizes[len(sizes) // 10]} MB after a tenth, {max(sizes)} MB at most"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", help="It is filled only if it is empty.")
    parser.add_argument("--quick", action="store_true", help="20,000 cases")
    parser.add_argument("--no-listing", action="store_true")
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Store(db := given.db or f"{folder}/c.db") as store,
    ):
        with store.read() as connection:
            empty = not all_datasets(connection)
        if empty:
            fill(store, 20_000 if given.quick else 1_000_000)
        known = Path(folder, "known.csv")
        pairs = (f"{drug.id},{effect.id}\n" for drug in DRUGS[:100] for effect in EFFECTS[:100])
        known.write_text("drug,effect\n" + "".join(pairs))
        desk = CaseDesk(store, Settings(known_effects=str(known)))
        # SQLite works in this process, so its time can be told apart from a busy machine's.
        time_pages(desk, time.process_time if store.path else time.perf_counter)
        if not given.no_listing:
            time_listing(desk)
            time_formats(desk)
        time_requests(db)
