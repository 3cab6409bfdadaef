"""Judge analysed posts with release 0.1.0, for `benchmarks.real_background`, which runs this file
with that release's code on its path. It reads a job from one file and writes signals to another.
"""

import json
import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace
from sidewatch.pipeline.backtest import backtest
from sidewatch.pipeline.ingest import ingest
from sidewatch.storage.store import Store

from sidewatch.records import AnalysedPost, Analysis, Batch, Candidate, Mention, Subject
from sidewatch.settings import Settings

RULES = {"0.1.0": {}, "epitweetr": {"detector": "epitweetr", "min_authors": 1}}


def add(db, posts, seen):
    mentions = {
        post["key"]: tuple(
            Mention(Subject(*subject), *flags) for subject, *flags in post["mentions"]
        )
        for post in posts
    }

    def analyser(candidates):
        return [AnalysedPost(c, Analysis(c.text), mentions[c.key]) for c in candidates]

    analyser.version = "given"
    candidates = tuple(
        Candidate(p["key"], p["author"], p["wording"], b"", datetime.fromisoformat(p["at"]), "post")
        for p in posts
    )
    seen = {int(hour): tuple(keys) for hour, keys in seen.items()}
    batch = Batch(dataset="replay", key_id="", keep_text=False, candidates=candidates, seen=seen)
    with Store(db) as store:
        ingest(store, analyser, batch, Settings(), datetime.now(UTC))
        return {
            name: [
                [s.event, s.concept, [t.at.isoformat() for t in s.history if t.what != "closed"]]
                for s in backtest(store, None, replace(Settings(), **rule)).signals
            ]
            for name, rule in RULES.items()
        }


if __name__ == "__main__":
    job, answer = map(Path, sys.argv[1:])
    background, *runs = json.loads(job.read_text())
    db = job.with_suffix(".first.db")
    found = [add(str(db), *background)]
    found += [add(str(shutil.copy(db, job.with_suffix(".run.db"))), *run) for run in runs]
    answer.write_text(json.dumps(found))
