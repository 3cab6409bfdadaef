"""Rises planted in real collections, for three detectors: `python -m benchmarks.real_background`.

A rise is made of a collection's own personal reports of one pair, each given a new time, author
and conversation. All three detectors get the same posts with the same analyses. Release 0.1.0
comes from the git history, and also runs epitweetr's rule as published.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from typing import NamedTuple

import msgspec
from msgspec.structs import astuple, replace
from sqlalchemy import select

from benchmarks.corpora import CORPORA
from benchmarks.processes import first_release
from sidewatch.agents.local.replay import replay
from sidewatch.buckets import DAY, floor, hour_number
from sidewatch.cli.output import print_rows
from sidewatch.pipeline.intake.ingest import ingest
from sidewatch.pipeline.judging.backtest import backtest
from sidewatch.records import AnalysedPost, Analysis, Batch, Candidate, Mention
from sidewatch.settings import Settings
from sidewatch.storage.counts.volume import read_volume
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.db.schema import posts as stored_posts
from sidewatch.storage.db.store import Store
from sidewatch.storage.posts.counted import counted_posts
from sidewatch.storage.posts.mentions import own_mentions
from sidewatch.storage.signals.history import read_epochs
from sidewatch.streams.dumps import ReadOptions

SEED = 2027
COLLECTIONS = "ozempic_threads", "antidepressant_tweets", "vaccine_tweets"
SIZES, SPANS = (10, 20, 40), (1, 3, 7)
"""A rise's reports, and the days that they are spread over."""
DETECTORS = "0.1.0", "default", "epitweetr"
# The one event of these collections that a reviewer would want: deaths reported from Norway.
_TRUE_EVENT = "symptom:death", "2021-01"
_DAYS_OF_BASELINE = 8
_DAYS_TO_CATCH = 2
_LEAST_REAL_REPORTS = 3


class Post(NamedTuple):
    key: int
    author: int
    wording: int
    at: datetime
    mentions: list[Mention]


class Rise(NamedTuple):
    pair: str
    size: int
    start: datetime
    days: int
    posts: list[Post]

    def is_caught_by(self, signals: list) -> bool:
        """By an alert on the pair or on its effect."""
        last = self.start + (self.days + _DAYS_TO_CATCH) * DAY
        return any(
            self.start < datetime.fromisoformat(at) <= last
            for _, concept, alerts in signals
            for at in alerts
            if concept in (self.pair, self.pair.split("|")[1])
        )


class Collection:
    def __init__(self, name: str, folder: Path, random: Random) -> None:
        self._db, self._random = folder / f"{name}.db", random
        if not self._db.exists():
            settings = Settings.load(db=self._db, key="benchmark")
            replay(settings, [CORPORA / name], options=ReadOptions(), workers=1)
        with Store(str(self._db)) as store, store.read() as connection:
            self._dataset = find_dataset(connection, None)
            [self._epoch] = read_epochs(connection, self._dataset).values()
            self._hours = read_volume(connection, self._dataset, "hour")
            columns = stored_posts.c["key", "author", "wording", "created_at"]
            rows = connection.execute(select(*columns).order_by(*columns[::-1])).all()
            counted = counted_posts(connection, [row.key for row in rows])
            own = zip(counted, own_mentions(connection, counted), strict=True)
            mentions = {post.key: its for post, its in own}
        self.posts = [Post(k, author, w or k, at, mentions[k]) for k, author, w, at in rows]
        self.days = sorted({floor(hour.bucket, DAY) for hour in self._hours if hour.observed})

    def rises(self) -> list[Rise]:
        """One of each size, of different drugs or effects."""
        random, reports = self._random, defaultdict(list)
        for post in self.posts:
            for mention in post.mentions:
                pair = mention.subject
                if pair.kind == "pair" and mention.report and "situation:" not in pair.concept:
                    reports[pair.concept].append(post)
        common = sorted(pair for pair, its in reports.items() if len(its) >= _LEAST_REAL_REPORTS)
        rises = []
        for size, pair in zip(SIZES, random.sample(common, len(SIZES)), strict=True):
            days = random.choice(SPANS)
            start = random.choice(self.days[_DAYS_OF_BASELINE:-days])
            posts = []
            for real in random.choices(reports[pair], k=size):
                key, at = random.getrandbits(62), start + random.random() * days * DAY
                posts.append(Post(key, key, key, at.replace(microsecond=0), real.mentions))
            rises.append(Rise(pair, size, start, days, posts))
        return rises

    def judge(self, planted: list[Post], scratch: Path) -> list:
        """The default detector's signals, each as its event, its concept and its alerts' times."""
        mentions = {post.key: tuple(post.mentions) for post in planted}

        def analyser(candidates):
            return [AnalysedPost(c, Analysis(c.text), mentions[c.key]) for c in candidates]

        analyser.version = self._epoch.analyser
        batch = Batch(
            dataset=self._dataset.name,
            key_id=self._dataset.key_id,
            gate=self._epoch.gate,
            keep_text=False,
            candidates=tuple(Candidate(*post[:3], b"", post.at, "post") for post in planted),
            seen=_seen(planted),
        )
        settings = replace(Settings(), db=str(shutil.copy(self._db, scratch / "ours.db")))
        with Store(settings.db) as store:
            ingest(store, analyser, batch, settings, datetime.now(UTC))
            return [
                [s.event, s.concept, [t.at.isoformat() for t in s.history if t.what != "closed"]]
                for s in backtest(store, None, settings).signals
            ]

    def judge_with_first_release(self, runs: list[list[Post]], scratch: Path) -> list[dict]:
        """The background alone, and then with each run's posts."""
        seen = {
            hour_number(hour.bucket): sorted(
                self._random.getrandbits(62) for _ in range(hour.posts)
            )
            for hour in self._hours
            if hour.posts
        }
        parts = [(self.posts, seen), *((run, _seen(run)) for run in runs)]
        job, answer = scratch / f"{self._db.stem}.json", scratch / "answer.json"
        job.write_bytes(msgspec.json.encode([(list(map(_as_of_0_1, p)), s) for p, s in parts]))
        command = [sys.executable, Path(__file__).with_name("first_release.py"), job, answer]
        subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": str(scratch / "src")})
        return json.loads(answer.read_text())


def _as_of_0_1(post: Post) -> dict[str, object]:
    known = [
        (astuple(mention.subject)[:5], mention.report, mention.serious)
        for mention in post.mentions
        if mention.subject.kind in ("drug", "symptom", "disease", "pair")
        and "situation:" not in mention.subject.concept
    ]
    return post._asdict() | {"mentions": known}


def _seen(posts: list[Post]) -> dict[int, tuple[int, ...]]:
    hours = defaultdict(list)
    for post in sorted(posts, key=lambda post: post.key):
        hours[hour_number(post.at)].append(post.key)
    return {hour: tuple(keys) for hour, keys in hours.items()}


def _false_events(signals: list) -> int:
    effect, month = _TRUE_EVENT
    true = {e for e, concept, at in signals if concept.endswith(effect) and at[0].startswith(month)}
    return len({event for event, _, _ in signals} - true)


def measure(stores: Path, scratch: Path, runs: int, seed: int) -> list[dict[str, object]]:
    first_release(scratch)
    false, caught, planted, days = Counter(), Counter(), Counter(), 0
    for name in COLLECTIONS:
        collection = Collection(name, stores, Random(f"{seed} {name}"))
        days += len(collection.days)
        rises = [collection.rises() for _ in range(runs)]
        posts = [[post for rise in run for post in rise.posts] for run in rises]
        found = collection.judge_with_first_release(posts, scratch)
        for signals, its in zip(found, [[], *posts], strict=True):
            signals["default"] = collection.judge(its, scratch)
        false.update({detector: _false_events(found[0][detector]) for detector in DETECTORS})
        for run, signals in zip(rises, found[1:], strict=True):
            for rise in run:
                kinds = ["all", name, f"{rise.size} reports"]
                planted.update(kinds)
                catchers = [d for d in DETECTORS if rise.is_caught_by(signals[d])]
                caught.update((detector, kind) for detector in catchers for kind in kinds)
    print(f"{days:,} observed days and {planted['all']:,} rises. The last columns are % caught.")
    return [
        {"detector": d, "false events": false[d], "a month": false[d] / days * 30}
        | {kind: round(100 * caught[d, kind] / planted[kind]) for kind in sorted(planted)}
        for d in DETECTORS
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=12, help="of three rises, in each collection")
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--stores", type=Path, help="a folder that keeps the replayed collections")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rows = measure(given.stores or Path(scratch), Path(scratch), given.runs, given.seed)
    print_rows(rows, "table", list(rows[0]))


if __name__ == "__main__":
    main()
