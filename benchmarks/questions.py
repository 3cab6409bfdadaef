"""What classes, groups, syndromes, countries and language identification add to a replay.

Each corpus is replayed with them and with them patched out, in turns, and the least CPU is shown.
"""

import argparse
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from benchmarks.corpora import CORPORA
from benchmarks.processes import run_python

WITHOUT = {
    "sidewatch.text.groupings.shipped_definitions": lambda: (),
    "sidewatch.pipeline.intake.context.country_in_text": lambda *_: None,
    "sidewatch.pipeline.intake.filtering.identify_language": lambda _: "en",
    "sidewatch.text.translations._shipped": lambda: (),
}


def replay(corpus, mode):
    from sidewatch import Monitor

    with tempfile.TemporaryDirectory() as folder, ExitStack() as patches:
        for target, stand_in in WITHOUT.items() if mode == "without" else ():
            patches.enter_context(patch(target, stand_in))
        with Monitor(Path(folder, "store.db")) as monitor:
            monitor.replay(CORPORA / corpus, workers=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["ozempic_threads", "vaccine_tweets"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--once", choices=["with", "without"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    os.environ.setdefault("SIDEWATCH_KEY", "a key for the benchmark alone")
    if arguments.once:
        sys.exit(replay(arguments.corpora[0], arguments.once))

    for corpus in arguments.corpora:
        runs = {"with": [], "without": []}
        for mode in [*runs] * arguments.repeats:
            runs[mode].append(run_python("-m", __spec__.name, corpus, "--once", mode))
        full, bare = (min(runs[mode], key=lambda run: run.cpu) for mode in runs)
        print(
            f"{corpus}: {full.cpu:.1f} CPU s and {full.megabytes:.0f} MB, against {bare.cpu:.1f}"
            f" and {bare.megabytes:.0f} without: {full.cpu / bare.cpu - 1:+.0%}"
        )


if __name__ == "__main__":
    main()
