"""Time everything in an analysis but the networks, which is what bounds the rate on a GPU.

One process records the networks' outputs. A second, which has seen none of the texts, is timed
while it is played that recording.
"""

import argparse
import pickle
import tempfile
import time
from pathlib import Path
from random import Random

import onnxruntime

from benchmarks.corpora import MEDICAL, texts_in
from benchmarks.processes import run_python
from sidewatch.models.loading import load_model
from sidewatch.settings import Settings

WARM_UP = 1_000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--recording", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    tweets = list(dict.fromkeys(texts_in(*MEDICAL)))
    Random(0).shuffle(tweets)
    tweets = tweets[: 2_000 if arguments.quick else None]
    if arguments.recording:
        return play(tweets, pickle.loads(arguments.recording.read_bytes()))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "recording")
        path.write_bytes(pickle.dumps(record(tweets)))
        command = "-m", __spec__.name, "--recording", path, *["--quick"] * arguments.quick
        print(min(run_python(*command).output for _ in range(3)), end="")
    return None


def record(tweets):
    recording, run = {}, onnxruntime.InferenceSession.run

    def recorded(session, names, inputs):
        recording[key(session, inputs)] = outputs = run(session, names, inputs)
        return outputs

    onnxruntime.InferenceSession.run = recorded
    load_model(Settings.load(device="cpu")).analyze(tweets)
    return recording


def play(tweets, recording):
    onnxruntime.InferenceSession.run = lambda session, _, inputs: recording[key(session, inputs)]
    model = load_model(Settings.load(device="cpu"))
    model.analyze(tweets[:WARM_UP])
    start = time.process_time()
    count = len(model.analyze(tweets[WARM_UP:]))
    each = (time.process_time() - start) / count
    print(f"{each * 1e6:4.0f} µs a tweet outside the networks: {1 / each:,.0f} a CPU second")


def key(session, inputs):
    return str(session._model_path), inputs["tokens"].tobytes()


if __name__ == "__main__":
    main()
