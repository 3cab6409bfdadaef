"""What one more day costs a replayed dataset as it grows: `python -m benchmarks.added_day`."""

import tempfile
import time
from datetime import UTC, datetime

import numpy as np

from sidewatch.buckets import DAY, HOUR, hour_number
from sidewatch.cli.output import print_rows
from sidewatch.pipeline.intake.ingest import ingest
from sidewatch.pipeline.judging.backtest import backtest, refresh
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.records import AnalysedPost, Analysis, Batch, Candidate, Mention, Subject
from sidewatch.settings import Settings
from sidewatch.storage.db.store import Store

START = datetime(2025, 1, 1, tzinfo=UTC)
POSTS_A_DAY, DRUGS, EFFECTS = 240, 200, 100
HISTORIES = 60, 365


class Reports:
    """Stands in for the model. A post's text is the numbers of its drug and its effect."""

    version = "given"

    def __call__(self, candidates):
        return [AnalysedPost(c, Analysis(c.text), self._mentions(c.text)) for c in candidates]

    def _mentions(self, text):
        drug, effect = (
            Subject(kind, f"{kind}:{n}", f"{kind} {n}")
            for kind, n in zip(("drug", "symptom"), text.split(), strict=True)
        )
        return tuple(
            Mention(s, True, False, True) for s in (drug, effect, Subject.pair(drug, effect))
        )


def add_days(store, settings, days, random):
    candidates, seen = [], {}
    for hour in (START + day * DAY + n * HOUR for day in days for n in range(24)):
        keys = seen[hour_number(hour)] = sorted(
            random.integers(2**62, size=POSTS_A_DAY // 24).tolist()
        )
        for key in keys:
            text = " ".join(str(int(size ** random.random())) for size in (DRUGS, EFFECTS))
            candidates.append(Candidate(key, key, key, b"", hour, text))
    batch = Batch(
        dataset="year", key_id="", keep_text=False, candidates=tuple(candidates), seen=seen
    )
    ingest(store, Reports(), batch, settings, datetime.now(UTC))


def seconds(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def main():
    random, rows, stored = np.random.default_rng(0), [], 0
    with tempfile.TemporaryDirectory() as folder, Store(f"{folder}/year.db") as store:
        settings = Settings.load()
        for days in HISTORIES:
            for first in range(stored, days, 30):
                add_days(store, settings, range(first, min(first + 30, days)), random)
            refresh(store, None, settings)
            rows.append(
                {
                    "days before": days,
                    "store a day": seconds(add_days, store, settings, [days], random),
                    "count it": seconds(roll_up, store, "year"),
                    "judge it": seconds(refresh, store, None, settings),
                    "judge them all": seconds(backtest, store, None, settings),
                }
            )
            stored = days + 1
    print("CPU seconds")
    print_rows(rows, "table", list(rows[0]))


if __name__ == "__main__":
    main()
