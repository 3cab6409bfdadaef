import json
import signal
import subprocess
import sys
import tempfile
from datetime import timedelta
from functools import cache

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.dump_files import LAYOUTS, posts_of
from sidewatch.agents.local import replay_worker
from sidewatch.agents.local.filter import filter_dumps
from sidewatch.agents.local.replay import replay
from sidewatch.cli import sidewatch
from sidewatch.errors import SidewatchError
from sidewatch.pipeline.intake.analyser import Analyser
from sidewatch.pipeline.intake.screening import Screen
from sidewatch.records import Tally
from sidewatch.settings import Settings
from sidewatch.storage.counts.reading import Selection, read_counts
from sidewatch.storage.counts.volume import read_volume
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.db.store import Store
from sidewatch.storage.posts.rejections import read_rejections
from sidewatch.storage.signals.episodes import read_signals
from sidewatch.streams.dumps import ReadOptions
from tests.streams.dumps.helpers import ISO, TIME, lines, read, record

MEDICAL = "Ozempic gave me nausea"
LONG = 6_000


@pytest.fixture(scope="module", autouse=True)
def _load_models_once():
    analyser = Analyser(Settings.load())
    screen = cache(lambda dataset: Screen(Settings.load(), dataset, live=False))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(replay_worker, "Analyser", lambda _: analyser)
        patch.setattr(replay_worker, "Screen", lambda _, dataset, live: screen(dataset))
        yield


@pytest.fixture
def here(tmp_path):
    return Settings.load(db=tmp_path / "store.db")


def stored(settings, reader, *arguments):
    with Store(settings.db) as store, store.read() as connection:
        return list(reader(connection, find_dataset(connection, None), *arguments))


def figures(settings):
    counts = stored(settings, read_counts, Selection("hour"))
    return counts, stored(settings, read_volume, "hour")


def posts_on(settings, name="semaglutide"):
    return sum(count.posts for count in figures(settings)[0] if count.name == name)


@pytest.fixture(scope="module")
def long_dump(tmp_path_factory):
    """A dump of many chunks, and the figures of one undisturbed replay of it."""
    path = tmp_path_factory.mktemp("long") / "plain.jsonl"
    texts = (f"a fine day {n}" if n % 50 else MEDICAL for n in range(LONG))
    LAYOUTS[path.name](path, posts_of(texts, apart=timedelta(seconds=20)))
    clean = Settings.load(db=path.with_name("clean.db"))
    replay(clean, path, workers=1)
    assert posts_on(clean) == LONG // 50
    return path, figures(clean)


def test_the_command_reports_what_became_of_every_record(saved, here):
    path = saved(
        [
            record(1, MEDICAL),
            record(2, "Wegovy gave me a headache"),
            record(3, "a fine day"),
            record(4, f"RT @someone: {MEDICAL}"),
            record(5, "Ozempic macht müde", lang="de"),
            {"limit": {"track": 3}},
            record(6, created_at=None),
        ]
    )
    result = CliRunner().invoke(sidewatch, ["replay", str(path), "--db", here.db, "--format=jsonl"])

    tally = {"records": 7, "posts": 4, "reposts": 1, "notices": 1, "rejected": 1, "relevant": 2}
    assert json.loads(result.stdout).items() >= (tally | {"other_language": 1}).items()
    assert f"{path}, line 7: it has no time" in result.stderr
    assert [(r.source, r.line) for r in stored(here, read_rejections)] == [(str(path), 7)]
    assert posts_on(here) == 2


def test_read_prints_the_keys_of_the_contract(saved):
    path = saved([record(), {"limit": {"track": 3}}])
    printed = CliRunner().invoke(sidewatch, ["read", str(path), "--format=jsonl"]).stdout
    post, notice = map(json.loads, printed.splitlines())
    assert post.items() >= (record() | {"kind": "post"}).items()
    assert notice == {"kind": "notice", "id": None, "created_at": None, "text": None}


@pytest.mark.parametrize(
    "options", [["--timezone=Mars/Olympus"], ["--since=2021-03-05", "--until=2021-03-04"]]
)
def test_options_that_make_no_sense_are_misuse(saved, options):
    assert CliRunner().invoke(sidewatch, ["read", str(saved([record()])), *options]).exit_code == 2


EVENTS = [
    *(record(n, MEDICAL, author=f"a{n % 3}", created_at=1614871800 + n * 2_000) for n in range(6)),
    record(0, "never mind", edited_at=ISO),
    record(7, "a fine day"),
    record(7, "Zoloft gave me a headache", edited_at=ISO),
    {"kind": "notice", "notice": "deletion", "id": "p1"},
    {"kind": "notice", "notice": "account_removal", "author": "a2"},
]


@cache
def figures_after(*runs):
    with tempfile.TemporaryDirectory() as folder:
        fresh = Settings.load(db=f"{folder}/store.db")
        for n, run in enumerate(filter(None, runs)):
            with open(f"{folder}/{n}.jsonl", "w") as file:  # noqa: PTH123
                file.writelines(f"{json.dumps(EVENTS[at])}\n" for at in run)
            replay(fresh, file.name)
        assert posts_on(fresh) == 2 and posts_on(fresh, "sertraline") == 1
        return figures(fresh)


@settings(max_examples=8)
@given(st.data())
def test_overlapping_unsorted_dumps_split_across_runs_count_the_same(data):
    once = tuple(range(len(EVENTS)))
    repeats = data.draw(st.lists(st.sampled_from(once)))
    order = tuple(data.draw(st.permutations([*once, *repeats])))
    cut = data.draw(st.integers(0, len(order)))
    assert figures_after(order[:cut], order[cut:]) == figures_after(once)


KILLED_MIDWAY = """
import os, signal, sys
from sidewatch.agents.local.replay import replay
from sidewatch.settings import Settings

def die(progress):
    if progress.records > 3_000:
        os.kill(os.getpid(), signal.SIGKILL)

replay(Settings.load(db=sys.argv[2]), sys.argv[1], workers=2, on_progress=die)
"""


def test_a_replay_killed_and_run_again_counts_the_same(long_dump, here):
    path, expected = long_dump
    # Waiting for the pipes to close also shows that no worker outlives its parent.
    command = [sys.executable, "-c", KILLED_MIDWAY, path, here.db]
    assert subprocess.run(command, capture_output=True, timeout=120).returncode == -signal.SIGKILL

    summary = replay(here, path, workers=1)

    assert 0 < summary.skipped < summary.records == LONG
    assert figures(here) == expected


ON_A_FULL_DISK = """
import resource, sys
from sidewatch.cli import main

resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))
main()
"""


def test_a_full_disk_gives_one_line_and_a_store_that_goes_on(long_dump, here):
    path, expected = long_dump
    arguments = ["replay", path, "--db", here.db, "--workers=1"]
    run = subprocess.run([sys.executable, "-c", ON_A_FULL_DISK, *arguments], capture_output=True)

    assert run.returncode == 1 and b"Traceback" not in run.stderr
    assert b"Error: Cannot use the store" in run.stderr
    replay(here, path, workers=1)
    assert figures(here) == expected


def test_a_finished_file_is_skipped_until_it_or_the_way_of_reading_it_changes(saved, here):
    path = saved([record(1, MEDICAL)])
    assert [replay(here, path).skipped for _ in range(2)] == [0, 1]
    assert replay(here, path, restart=True).skipped == 0
    assert replay(here, path, options=ReadOptions(until=TIME)).records == 0
    assert replay(here, saved([record(1, MEDICAL), record(2, MEDICAL)])).skipped == 0
    assert posts_on(here) == 2


@pytest.mark.parametrize("content", [None, b"", b"no posts in here"])
def test_an_unreadable_file_fails_before_a_store_is_made(saved, here, tmp_path, content):
    bad = tmp_path / "bad" if content is None else saved(content, "bad")
    with pytest.raises(SidewatchError, match="bad"):
        replay(here, [saved(lines(1)), bad])
    assert not (tmp_path / "store.db").exists()


def test_files_that_each_number_their_rows_from_one_do_not_merge(saved, here, tmp_path):
    def numbered(name, word):
        rows = (f"{n},{ISO},{MEDICAL} on {word} {n}\n" for n in range(1, 6))
        return saved(f"id,date,text\n{''.join(rows)}", name)

    files = [numbered("a.csv", "day"), numbered("b.csv", "night"), numbered("copy.csv", "night")]
    for file in files:
        replay(here, file)
    assert posts_on(here) == 10
    filter_dumps(here, files, tmp_path / "out")
    assert len({post.id for post in read(tmp_path / "out")}) == 10


def test_a_broken_first_row_does_not_merge_numbered_files(saved, here):
    for word in ("day", "night"):
        rows = (f"{n},{ISO if n > 1 else ''},{MEDICAL} on {word} {n}\n" for n in range(1, 7))
        replay(here, saved(f"id,date,text\n{''.join(rows)}", f"{word}.csv"))
    assert posts_on(here) == 10


def numbered_table(saved, word, day, numbers):
    rows = (f"{n},2021-03-0{day}T12:00:00Z,{MEDICAL} on {word} {n}\n" for n in numbers)
    return saved(f"id,date,text\n{''.join(rows)}", f"{word}-{day}.csv")


@pytest.mark.parametrize("numbers", [[1], [1, 2, 3], [1, 2, 4, 5, 6, 7], [907, 31, 5_000, 12, 88]])
@pytest.mark.parametrize("together", [False, True])
def test_posts_that_share_only_a_row_number_are_all_kept_once(saved, here, numbers, together):
    words = ["day", "night", "Sundays"]
    files = [numbered_table(saved, word, day, numbers) for day, word in enumerate(words, 1)]
    for some in [files] if together else files:
        replay(here, some)
    before = figures(here)[0]
    replay(here, files[::-1], restart=True)
    assert posts_on(here) == 3 * len(numbers) and figures(here)[0] == before


def test_numbered_files_that_were_filtered_apart_do_not_merge(saved, here, tmp_path):
    for day, word in enumerate(["day", "night"], 1):
        rows = (
            f"{n},2021-03-0{day}T12:00:00Z,{MEDICAL if n % 2 else 'Fine'} on {word} {n}\n"
            for n in range(1, 11)
        )
        filter_dumps(here, saved(f"id,date,text\n{''.join(rows)}"), tmp_path / f"{word}.jsonl")
        replay(here, tmp_path / f"{word}.jsonl")
    assert posts_on(here) == 10


@pytest.mark.parametrize(("word", "day"), [("day", 2), ("day and night", 1)])
def test_a_numbered_post_with_only_another_time_or_more_text_is_a_copy(saved, here, word, day):
    replay(here, numbered_table(saved, "day", 1, [7, 9]))
    replay(here, numbered_table(saved, word, day, [7, 9]))
    assert posts_on(here) == 2


@pytest.mark.parametrize("in_one_file", [False, True])
def test_a_deletion_reaches_every_post_that_has_its_number(saved, here, in_one_file):
    first, second, third = (
        [record(id=n, text=MEDICAL + "!" * day, created_at=f"2021-03-0{day}") for n in (7, 9)]
        for day in (1, 2, 3)
    )
    deletion = [{"kind": "notice", "notice": "deletion", "id": "7"}]
    files = [first, second, third + deletion] if in_one_file else [first, second, third, deletion]
    for number, records in enumerate(files):
        replay(here, saved(records, f"{number}.jsonl"))
    assert posts_on(here) == 3


def test_edits_of_numbered_posts_replace_them(saved, here):
    replay(here, saved([record(id=n, text=MEDICAL) for n in range(5)], "posts"))
    replay(here, saved([record(id=n, text="fine now", edited_at=ISO) for n in range(5)], "edits"))
    assert posts_on(here) == 0


def test_a_paced_replay_counts_the_same(saved, here):
    assert replay(here, saved([record(1, MEDICAL), record(2, MEDICAL)]), speed=1).relevant == 2
    assert posts_on(here) == 2


def test_a_replay_leaves_its_signals_in_the_store(saved, here):
    hours = [record(n, created_at=1614556800 + n * 3_600) for n in range(24 * 21)]
    burst = [record(f"b{n}", MEDICAL, created_at=hours[-12]["created_at"]) for n in range(30)]
    replay(here, saved(hours + burst))
    assert "semaglutide" in {signal.name for signal in stored(here, read_signals)}


def test_a_filtered_dump_is_smaller_and_replays_to_the_same_counts(saved, here, tmp_path):
    path, output = saved([*EVENTS, record(8, "a fine day")]), tmp_path / "medical.jsonl.zst"
    assert filter_dumps(here, path, output) == Tally(posts=10, notices=2, relevant=7)
    assert "a fine day" not in [getattr(event, "text", None) for event in read(output)]
    replay(here, output)
    assert figures(here)[0] == figures_after(tuple(range(len(EVENTS))))[0]


def test_filter_spoils_neither_its_input_nor_an_earlier_output(saved, here):
    path, output = saved(lines(300) + b'{"text": "a", "date": "3/4/21"}'), saved("old", "out")
    with pytest.raises(SidewatchError, match="also an input"):
        filter_dumps(here, path, path)
    with pytest.raises(SidewatchError, match="ambiguous"):
        filter_dumps(here, path, output)
    assert output.read_text() == "old" and sorted(path.parent.iterdir()) == [output, path]


def test_a_replay_that_takes_chunks_in_runs_resumes_after_the_last_run(
    long_dump, here, monkeypatch
):
    monkeypatch.setattr("sidewatch.agents.local.replay._CHUNKS_TAKEN_SINGLY", 1)
    monkeypatch.setattr("sidewatch.agents.local.replay._SHARE_FOR_A_CHORE", 1e9)
    path, undisturbed = long_dump

    def interrupt(progress):
        if progress.records > 500:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        replay(here, path, workers=1, on_progress=interrupt)
    summary = replay(here, path, workers=1)

    assert (summary.records, figures(here)) == (LONG, undisturbed)
    assert 500 < summary.skipped < LONG
