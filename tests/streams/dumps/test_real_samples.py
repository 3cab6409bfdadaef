"""Real dumps, against the values that are published beside them."""

import json
import re
from collections import Counter
from datetime import datetime

import pytest

from sidewatch.records import Post, Rejection, Repost
from tests.streams.dumps.helpers import read

SAMPLES = """twitter-v1-extended.jsonl twitter-v1-search-response.json twitter-stream-grab.json.bz2
    twitter-stream-grab.tar twarc2-page.jsonl twarc2-flattened.jsonl twarc2-stream-cut-off.jsonl
    twarc-csv.csv tweets.js snscrape.jsonl kaggle-airline.csv bluesky-jetstream.jsonl
    mastodon-statuses.json reddit-comments.ndjson reddit-comments.zst reddit-submissions.ndjson"""
REPACKED = {
    "twitter-stream-grab.tar": "twitter-stream-grab.json.bz2",
    "reddit-comments.zst": "reddit-comments.ndjson",
}
TRICKY = r"Tricky record \(no. (\d+), a (\w+)\).*?id `(.*?)`.*?time `(.*?)`.*?```json\s*(.*?)\s*```"


@pytest.mark.parametrize("name", SAMPLES.split())
def test_counts_and_the_tricky_record_are_exact(shared, name):
    folder = shared / "formats" / "posts"
    notes, listed = (folder / "README.md").read_text(), REPACKED.get(name, name)
    counts = re.search(rf"\| `{listed}` \|(.*)\|", notes)[1].split("|")
    number, kind, post_id, time, text = re.search(rf"(?s)## {listed}\n.*?{TRICKY}", notes).groups()

    events = read(folder / name)

    kinds = Counter(map(type, events))
    posts, reposts, broken = kinds[Post], kinds[Repost], kinds[Rejection]
    notices = len(events) - posts - reposts - broken
    assert [len(events), posts, reposts, notices, broken] == list(map(int, counts))
    tricky = events[int(number) - 1]
    assert type(tricky).__name__.lower() == kind
    assert (tricky.id, tricky.text) == (post_id, json.loads(text))
    assert tricky.created_at == datetime.fromisoformat(time)


def test_a_twarc_export_reads_as_the_json_that_it_was_made_from(shared):
    folder = shared / "formats" / "posts"
    exported, original = read(folder / "twarc-csv.csv"), read(folder / "twarc2-flattened.jsonl")

    def essence(event):
        return type(event), event.id, event.created_at, event.text, getattr(event, "author", None)

    assert list(map(essence, exported)) == list(map(essence, original))
