"""Time `sidewatch replay` on Twitter v1.1 records, 1% of them medical, beside a json.loads loop."""

import argparse
import json
import os
import tempfile
from itertools import cycle
from pathlib import Path

from benchmarks.corpora import MEDICAL, texts_in
from benchmarks.dump_files import posts_of, status, write_lines
from benchmarks.processes import run_python

BARE_LOOP = "import json, sys\nfor line in open(sys.argv[1], encoding='utf-8'): json.loads(line)"


def mixed_texts(count):
    """Real tweets, each numbered so that no two are the same."""
    everyday = cycle(texts_in("background_tweets"))
    medical = cycle(texts_in(*MEDICAL))
    return (f"{next(everyday if n % 100 else medical)} {n}" for n in range(count))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="50,000 records")
    parser.add_argument("--records", type=int, default=1_000_000, help="3 GB a million, on disk")
    arguments = parser.parse_args()
    count = 50_000 if arguments.quick else arguments.records
    os.environ.setdefault("SIDEWATCH_KEY", "a key for the benchmark alone")

    with tempfile.TemporaryDirectory() as folder:
        dump = Path(folder, "tweets.jsonl")
        write_lines(status, dump, posts_of(mixed_texts(count)))
        print(f"{count:,} records of {dump.stat().st_size / count:,.0f} bytes")
        runs = {"json.loads loop": run_python("-c", BARE_LOOP, dump)}
        for workers in (1, 2):
            options = "--db", Path(folder, f"{workers}.db"), "--workers", workers, "--format=jsonl"
            runs[f"replay --workers {workers}"] = run_python(
                "-m", "sidewatch", "replay", dump, *options
            )
        options = "--db", Path(folder, "fast.db"), "--workers", 2, "--model=fast"
        runs["the same, model fast"] = run_python("-m", "sidewatch", "replay", dump, *options)

    bare, one, two, _ = runs.values()
    summary = json.loads(two.output)
    assert summary["records"] == count and one.output == two.output
    print(f"{summary['relevant']:,} passed the gate\n")
    print(f"{'':20}{'wall s':>8}{'CPU s':>8}{'records/s':>11}{'peak MB':>9}")
    for name, run in runs.items():
        print(
            f"{name:20}{run.wall:8.1f}{run.cpu:8.1f}{count / run.wall:11,.0f}{run.megabytes:9.0f}"
        )
    print(f"\nTwo workers take {two.wall / bare.wall:.2f} times the loop's time (at most 1.5),")
    print(f"and are {one.wall / two.wall:.2f} times as fast as one (at least 1.7).")


if __name__ == "__main__":
    main()
