"""The real posts that benchmarks run on."""

import os
from pathlib import Path
from random import Random

from sidewatch.streams.dumps import ReadOptions, read_events

CORPORA = Path(os.environ.get("CORPORA", Path(__file__).parents[2] / "shared/corpora")).resolve()
MEDICAL = "antidepressant_tweets", "vaccine_tweets", "contraception_tweets"


def texts_in(*names):
    paths = [CORPORA / name / "unlabelled.jsonl.gz" for name in names]
    return [post.text for post in read_events(paths, ReadOptions(text_only=True))]


def unseen_tweets(count):
    """Distinct medical tweets, each the first half of one real tweet and the second of another."""
    words = [text.split() for text in texts_in(*MEDICAL)]
    random, made = Random(0), {}
    while len(made) < count:
        first, second = random.choices(words, k=2)
        made[" ".join(first[: len(first) // 2] + second[len(second) // 2 :])] = None
    return list(made)
