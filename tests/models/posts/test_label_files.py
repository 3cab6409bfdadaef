import json

import pytest

from sidewatch.errors import SidewatchError, SidewatchWarning
from sidewatch.training.examples import to_example
from sidewatch.training.posts import sources
from sidewatch.training.posts.label_files import WRITABLE, write_label_file
from sidewatch.training.posts.notation import as_line, parse_line
from sidewatch.training.recipe import Job


@pytest.mark.parametrize("suffix", WRITABLE)
def test_labels_come_back_as_they_were_written(tmp_path, suffix):
    posts = [post for post in sources.written("dev") if post.entities]
    write_label_file(posts, tmp_path / f"labels{suffix}")
    read = sources.read_labels(tmp_path / f"labels{suffix}", "train")
    assert list(map(as_line, read)) == list(map(as_line, posts))


def test_the_notation_says_what_came_on_stopping_and_what_was_serious():
    post = parse_line("P1 withdrawal=2 misuse | [A|D] and [B|D]: [fit|S^2~!hospital], [ache|S^1]")
    assert [(one.type, one.drug) for one in post.situations] == [
        ("withdrawal", 1),
        ("misuse", None),
    ]
    assert [(e.on_stopping, e.serious) for e in post.entities[2:]] == [
        (True, "hospital"),
        (False, None),
    ]
    assert post.serious
    assert (parse_line("P0 none | hi").situations, parse_line("P0 | hi").situations) == ((), None)


def test_a_corrected_analysis_with_context_teaches_that_context():
    post = to_example(
        {
            "text": "it gave me a fit",
            "adr": True,
            "voice": "personal",
            "entities": [
                {"start": 13, "end": 16, "type": "symptom"},
                {"start": 0, "end": 0, "type": "drug", "name": "Zyban", "from_context": True},
            ],
            "relations": [
                {"type": "adverse_effect", "drug": 1, "condition": 0, "serious": "hospital"}
            ],
        }
    )
    assert as_line(post) == "P1 none | [Zyban|D]: it gave me a [fit|S^1!hospital]"


def test_a_column_that_is_not_read_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("text,voice,reaction?\nso dizzy,personal,1")
    with pytest.warns(SidewatchWarning, match=r"nothing is read from reaction\?"):
        sources.read_labels(tmp_path / "a.csv", "test")


def test_a_file_without_labels_is_refused_among_good_ones(tmp_path):
    pytest.importorskip("torch")
    from sidewatch.training.posts.material import gather
    from sidewatch.training.posts.plan import Plan

    write_label_file(sources.written("dev"), tmp_path / "good.txt")
    (tmp_path / "bare.csv").write_text("text\nso dizzy")
    with pytest.raises(SidewatchError, match=r"bare\.csv has no posts"):
        gather(Plan(), Job(output=tmp_path, data=(tmp_path / "good.txt", tmp_path / "bare.csv")))


def test_the_default_model_exports_its_doubts_and_skips_what_is_labelled(cli, texts, tmp_path):
    pool = tmp_path / "pool.jsonl"
    pool.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts[:60]))
    asking = "uncertain", pool, "--model", "default", "--count", 5, "--format", "jsonl"

    first = cli(*asking, "--output", tmp_path / "1.csv")
    cli(*asking, "--output", tmp_path / "2.txt", "--skip", tmp_path / "1.csv")

    doubts = [json.loads(line)["doubt"] for line in first.stdout.splitlines()]
    assert doubts == sorted(doubts, reverse=True) and doubts[0] > 0.1
    rounds = [sources.read_labels(tmp_path / name, "train") for name in ("1.csv", "2.txt")]
    assert len({post.text for posts in rounds for post in posts}) == 10
