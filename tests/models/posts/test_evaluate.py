import json

import pytest

from sidewatch.errors import SidewatchError
from sidewatch.training.posts import sources
from sidewatch.training.posts.evaluation import score
from sidewatch.training.scoring import binary_f1, macro_f1
from sidewatch.training.tasks import evaluate

REPORT, REASON = "Ozempic gave me nausea", "took ibuprofen for my headache, again"
SAVED_AS = {
    "clean.csv": f'text,adr,voice\n{REPORT},1,personal\n"{REASON}",0,personal\n'.encode(),
    "excel.csv": f"Labels;;\r\n Text ;ADR;Voice\r\n{REPORT};TRUE;Personal\r\n;;\r\n{REASON};FALSE;"
    "PERSONAL\r\n".encode("utf-8-sig"),
    "unicode.TSV": f"tweet\tadr\tvoice\n{REPORT}\tYes\tpersonal\n{REASON}\tno\tpersonal".encode(
        "utf-16"
    ),
    "lines.jsonl": f'{{"text": "{REPORT}", "adr": 1, "voice": "Personal"}}\r\n\r\n'
    f'{{"text": "{REASON}", "adr": false, "voice": "personal"}}'.encode("utf-8-sig"),
    "inline.txt": f"P1 | {REPORT}\nP0\t{REASON}\n".encode(),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_labels_mean_the_same_however_they_were_saved(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED_AS[name])
    posts = sources.read_labels(tmp_path / name, "test")
    assert [(post.text, post.adr, post.voice) for post in posts] == [
        (REPORT, True, "personal"),
        (REASON, False, "personal"),
    ]


def test_a_blank_is_unlabelled_and_not_a_no(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("text,adr\n[Ozempic|D] gave me [nausea|S^1],\nso did the ferry,0\n")
    marked, plain = sources.read_labels(path, "test")
    assert (marked.text, marked.adr, len(marked.relations)) == (REPORT, None, 1)
    assert (plain.adr, plain.entities) == (False, None)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "text,adr\nhello,maybe", "line 2: adr is 'maybe'"),
        ("a.csv", "words,adr\nhello,1", "columns: text"),
        ("a.csv", "text,mood\nhello,1", "no posts with `adr`"),
        ("a.jsonl", '{"text": "hi", "voice": "loud"}', "the voice 'loud'"),
        (
            "a.jsonl",
            '\n{"text": "hi", "entities": [{"start": 0, "end": 9, "type": "drug"}]}',
            "line 2",
        ),
        (
            "a.jsonl",
            '{"text": "on Advil", "entities": [{"start": 0, "end": 5, "type": "drug", '
            '"text": "Advil"}]}',
            "line 1: the offsets of 'Advil' point at 'on Ad'",
        ),
        ("a.jsonl", '{"text": "café", "adr": true}', "not UTF-8"),
        ("a.jsonl.gz", '{"text": "hi", "adr": true}', "cut off or damaged"),
        ("a.txt", "P0 | café", "not UTF-8"),
        ("a.txt", "P1 | so [dizzy|S^1]", "line 1: a relation or a situation names a drug"),
    ],
)
def test_bad_labels_are_refused_with_their_place(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content, "cp1252")
    with pytest.raises(SidewatchError, match=cause):
        evaluate([tmp_path / name])


def test_corrected_output_of_analyze_is_a_label_file(cli, tmp_path):
    output = cli("analyze", "--text", REPORT, "--text", REASON, "--format=jsonl").stdout
    report, reason = map(json.loads, output.splitlines())
    (tmp_path / "own.jsonl").write_text(
        f"{json.dumps(report)}\n{json.dumps(reason | {'adr': True})}"
    )

    printed = cli("evaluate", tmp_path / "own.jsonl", "--format=jsonl").stdout
    scores = {row["measure"]: row["value"] for row in map(json.loads, printed.splitlines())}

    assert scores["ADR recall"] == 0.5
    assert scores["drug and condition span F1"] == scores["relation F1"] == 1


def test_an_interval_narrows_with_more_posts():
    gold, found = [True, True, True, False, False], [True, True, False, True, False]
    few, many = (binary_f1("F1", gold * times, found * times) for times in (10, 200))
    assert few.value == many.value == 0.6667
    assert few.low < many.low < many.value < many.high < few.high
    assert macro_f1("F1", gold, found).value == 0.5833


def test_no_labelled_post_is_in_two_splits(shared):
    splits = [sources.model_labelled(shared / "corpora", name) for name in ("train", "dev", "test")]
    ids = [{post.id for post in posts} for posts in splits]
    assert len(set.union(*ids)) == sum(map(len, ids)) >= 8000
    assert len(splits[2]) == 1000


def test_the_shipped_model_keeps_the_scores_in_its_card(shared, model):
    posts = sources.model_labelled(shared / "corpora", "test")
    scores = score(posts, model.analyze([post.text for post in posts]), "test")
    found = {row.measure: row.value for row in scores}

    # The lower ends of the card's intervals, since processors round differently.
    assert found["ADR report F1"] >= 0.68
    assert found["drug and condition span F1"] >= 0.89
    assert found["relation F1"] >= found["relation F1, pairing all"] + 0.10


def test_rare_classes_do_not_pull_a_macro_f1s_interval_down():
    score = macro_f1("F1", range(20), range(20))

    assert (score.low, score.value, score.high) == (1, 1, 1)
