"""Time `analyze` and `replay` on a GPU, beside the same machine's processors. Start-up counts."""

import argparse
import json
import os
import tempfile
from pathlib import Path

from benchmarks.corpora import unseen_tweets
from benchmarks.processes import run_python

START, DAYS = 1_700_000_000, 10


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tweets", type=int, default=1_000_000)
    parser.add_argument("--only", choices=["analyze", "replay"])
    arguments = parser.parse_args()
    os.environ["SIDEWATCH_KEY"] = "a key for the benchmark"
    tweets = unseen_tweets(arguments.tweets)
    with tempfile.TemporaryDirectory() as folder:
        # The processors get fewer, so that they take about as long.
        sizes = {"cuda": len(tweets), "cpu": len(tweets) // 10}
        files = {name: write(tweets[:size], Path(folder, name)) for name, size in sizes.items()}
        if arguments.only != "replay":
            results = [timed("analyze", name, files[name], sizes[name]) for name in files]
            print_agreement(*results)
            timed("analyze", "cuda", files["cuda"], sizes["cuda"], "--model=accurate")
        if arguments.only != "analyze":
            for name, path in files.items():
                timed("replay", name, path, sizes[name], f"--db={path}.db")


def write(tweets, path):
    with path.open("w") as file:
        for number, text in enumerate(tweets):
            created_at = START + number * DAYS * 86_400 // len(tweets)
            post = {"id": str(number), "author": str(number), "created_at": created_at}
            print(json.dumps(post | {"text": text}), file=file)
    return path


def timed(command, device, path, count, *options):
    shown = [option for option in options if not option.startswith("--db")]
    options += ("--format=jsonl",) if command == "analyze" else ()
    run = run_python("-m", "sidewatch", command, path, f"--device={device}", *options)
    print(
        f"{command} --device {' '.join([device, *shown])}: {count / run.wall:,.0f} tweets a second "
        f"({count:,} in {run.wall:.1f} s)",
        flush=True,
    )
    return run.output.split("\n", 20_000)[:-1]


def print_agreement(on_gpu, on_processor):
    def decisions(line):
        found = json.loads(line)
        return {
            "adr": found["adr"],
            "voice": found["voice"],
            "entities": [(e["start"], e["end"], e["concept"]) for e in found["entities"]],
            "relations": [(r["type"], r["drug"], r["condition"]) for r in found["relations"]],
        }

    pairs = list(zip(map(decisions, on_gpu), map(decisions, on_processor), strict=False))
    shares = (
        f"{key} {sum(a[key] == b[key] for a, b in pairs) / len(pairs):.1%}" for key in pairs[0][0]
    )
    print(f"The two agree, of {len(pairs):,} tweets, on", ", ".join(shares), flush=True)


if __name__ == "__main__":
    main()
