"""Time everything but the networks, which is what bounds the rate on a GPU, beside release 0.1.0.

One process records the networks' outputs. Others, which have seen none of the texts, are timed
while they are played that recording. This file runs with either release's code.
"""

import argparse
import json
import os
import pickle
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from random import Random

import onnxruntime

from benchmarks.corpora import MEDICAL, texts_in
from benchmarks.processes import first_release, run_python
from sidewatch.models.loading import load_model
from sidewatch.monitor import Monitor, Store
from sidewatch.settings import Settings

WARM_UP, ROUNDS = 1_000, 3
START, SECONDS_APART = 1_700_000_000, 2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--recording", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    os.environ["SIDEWATCH_KEY"] = "a key for the benchmark"
    if not arguments.recording:
        return compare(["--quick"] * arguments.quick)
    tweets = list(dict.fromkeys(texts_in(*MEDICAL)))
    Random(0).shuffle(tweets)
    tweets = tweets[: 2_000 if arguments.quick else None]
    with recorded_networks(arguments.recording):
        print(json.dumps(time_analysis(tweets) | time_replay(tweets)))
    return None


def compare(options):
    with tempfile.TemporaryDirectory() as folder:
        releases = {"0.1.0": first_release(folder), "now": None}
        runs = {name: [] for name in releases}
        for _ in range(1 + ROUNDS):  # The first round records.
            for name, environment in releases.items():
                command = "-m", __spec__.name, "--recording", Path(folder, name), *options
                runs[name].append(json.loads(run_python(*command, environment=environment).output))
    print(f"{'CPU µs a tweet, best of three':34}{'0.1.0':>8}{'now':>8}{'speed-up':>10}")
    for work in runs["now"][0]:
        old, new = (min(run[work] for run in its[1:]) * 1e6 for its in runs.values())
        print(f"{work:34}{old:8.0f}{new:8.0f}{old / new:10.2f}")


@contextmanager
def recorded_networks(path):
    """Plays the recording if there is one, and otherwise makes it."""
    exists, run = path.exists(), onnxruntime.InferenceSession.run
    recording = pickle.loads(path.read_bytes()) if exists else {}

    def play(session, names, inputs):
        key = str(session._model_path), inputs["tokens"].tobytes()
        if not exists and key not in recording:
            recording[key] = run(session, names, inputs)
        return recording[key]

    onnxruntime.InferenceSession.run = play
    yield
    if not exists:
        path.write_bytes(pickle.dumps(recording))


def time_analysis(tweets):
    model = load_model(Settings.load(device="cpu"))
    model.analyze(tweets[:WARM_UP])
    start = time.process_time()
    count = len(model.analyze(tweets[WARM_UP:]))
    return {"Analysis": (time.process_time() - start) / count}


def time_replay(tweets):
    """Writers take turns, so more cores do not shorten the time that is spent writing."""
    writing, write = [], Store.write

    @contextmanager
    def timed_write(*arguments, **options):
        start = time.process_time()
        with write(*arguments, **options) as connection:
            yield connection
        writing.append(time.process_time() - start)

    with tempfile.TemporaryDirectory() as folder:
        first = write_posts(Path(folder, "first.jsonl"), tweets[:WARM_UP])
        rest = write_posts(Path(folder, "rest.jsonl"), tweets[WARM_UP:])
        with Monitor(Path(folder, "first.db"), device="cpu") as monitor:
            monitor.replay(first, workers=1)
        with Monitor(Path(folder, "rest.db"), device="cpu") as monitor:
            Store.write, start = timed_write, time.process_time()
            monitor.replay(rest, workers=1)
    whole, count = time.process_time() - start, len(tweets) - WARM_UP
    return {"Replay": whole / count, "of which writing": sum(writing) / count}


def write_posts(path, tweets):
    with path.open("w") as file:
        for number, text in enumerate(tweets):
            post = {"id": number, "author": number, "created_at": START + number * SECONDS_APART}
            print(json.dumps(post | {"text": text}), file=file)
    return path


if __name__ == "__main__":
    main()
