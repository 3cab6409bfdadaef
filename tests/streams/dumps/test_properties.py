import tempfile
import tracemalloc
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from more_itertools import ilen

from benchmarks.dump_files import LAYOUTS, posts_of
from sidewatch.errors import SidewatchError
from sidewatch.streams.dumps import read_events
from sidewatch.streams.dumps.plain import plain_record
from tests.streams.dumps.helpers import read

TRAPS = [*"\"',;|\t\n\\[]{}<>& é😵\u2028", "&amp;", "&lt;", '""', "\\n", "}\n{", "<p>"]
# Tables drop the spaces around a cell, and a workbook takes a leading = for a formula.
TEXTS = st.lists(st.sampled_from(TRAPS) | st.text(st.characters(categories="LNP"), max_size=5)).map(
    lambda pieces: f"a{''.join(pieces)}z"
)


def written(name, texts):
    with tempfile.TemporaryDirectory() as folder:
        LAYOUTS[name](Path(folder, name), posts_of(texts))
        return Path(folder, name).read_bytes()


def read_bytes(data):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(data)
        return read(file.name)


@pytest.mark.parametrize("name", LAYOUTS)
@settings(max_examples=15)
@given(texts=st.lists(TEXTS, min_size=1, max_size=4))
def test_whatever_is_written_is_read_back(name, texts):
    events = read_bytes(written(name, texts))
    assert [(e.id.rpartition("/")[2], e.created_at, e.text) for e in events] == [
        (post.id, post.created_at, post.text) for post in posts_of(texts)
    ]


@cache
def sound(name):
    return written(name, ["first post", "café 😵", 'a "third", too'])


@pytest.mark.parametrize("name", LAYOUTS)
@settings(max_examples=25)
@given(where=st.floats(0, 1), lost=st.integers(0, 5_000), noise=st.binary(max_size=4))
def test_damage_gives_records_or_a_clear_error_and_never_a_crash(name, where, lost, noise):
    at = int(where * len(sound(name)))
    with suppress(SidewatchError):
        events = read_bytes(sound(name)[:at] + noise + sound(name)[at + lost :])
        assert events and all(repr(plain_record(event)).encode() for event in events)


@pytest.mark.parametrize("name", ["plain.jsonl", "plain.jsonl.gz", "mastodon.json", "table.csv"])
def test_memory_does_not_grow_with_the_file(tmp_path, name):
    LAYOUTS[name](tmp_path / name, posts_of(["word " * 2_000] * 4_000))
    tracemalloc.start()
    try:
        assert ilen(read_events(tmp_path / name)) == 4_000
        assert tracemalloc.get_traced_memory()[1] < 20e6  # Half of its text.
    finally:
        tracemalloc.stop()
