import csv
import io
import json
import shutil

import pytest

from sidewatch.errors import SidewatchError
from sidewatch.models.bundle import SHIPPED

REPORT = "Ozempic gave me nausea"


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_line_needs_only_text_and_comes_back_with_every_key(cli):
    (found,) = objects(cli("analyze", "-", "--format=jsonl", stdin=json.dumps({"text": REPORT})))

    assert (found["text"], found["adr"], found["voice"]) == (REPORT, True, "personal")
    assert isinstance(found["id"], str) and 0.5 < found["adr_score"] <= 1
    drug, effect = found["entities"]
    assert drug | {"score": 1} == {
        "start": 0,
        "end": 7,
        "text": "Ozempic",
        "type": "drug",
        "concept": "drug:semaglutide",
        "name": "semaglutide",
        "negated": False,
        "score": 1,
        "from_context": False,
    }
    assert effect["concept"] == "symptom:nausea"
    assert [(r["type"], r["drug"], r["condition"]) for r in found["relations"]] == [
        ("adverse_effect", 0, 1)
    ]


def test_several_workers_keep_the_order_and_drop_nothing(cli, tmp_path):
    posts = [{"id": str(n), "text": ("", "hi", "flu")[n % 3]} for n in range(1200)]
    (tmp_path / "posts.jsonl").write_text("\n".join(map(json.dumps, posts)))

    found = objects(cli("analyze", tmp_path / "posts.jsonl", "--format=jsonl", "--workers=2"))

    assert [{"id": one["id"], "text": one["text"]} for one in found] == posts


def test_a_broken_line_is_named_and_the_rest_are_analysed(cli, tmp_path):
    (tmp_path / "posts.jsonl").write_text('{"text": "one"}\n{"text": \n{"text": "three"}\n')
    result = cli("analyze", tmp_path / "posts.jsonl", "--format=jsonl")
    assert [one["text"] for one in objects(result)] == ["one", "three"]
    assert "line 2" in result.stderr


def test_a_missing_file_is_refused_before_any_work(cli, tmp_path):
    (tmp_path / "posts.txt").write_text(REPORT)
    with pytest.raises(SidewatchError, match="absent"):
        cli("analyze", tmp_path / "posts.txt", tmp_path / "absent.csv")


def test_the_table_reads_as_words(cli):
    assert "semaglutide caused nausea" in cli("analyze", "--text", REPORT).stdout


def test_a_spreadsheet_will_not_run_a_post(cli):
    (row,) = csv.DictReader(io.StringIO(cli("analyze", "--text", "=1+1", "--format=csv").stdout))
    assert (row["text"], row["adr"]) == ("'=1+1", "false")


def test_it_wants_files_or_texts_but_not_both(cli):
    assert cli("analyze").exit_code == cli("analyze", "-", "--text", REPORT).exit_code == 2


def test_an_unknown_model_is_refused_with_the_known_ones(cli):
    with pytest.raises(SidewatchError, match=r"No model 'best'.*default"):
        cli("analyze", "--text", REPORT, "--model", "best")


def test_a_model_that_was_half_copied_is_named_as_such(cli, tmp_path):
    for name in ("manifest.json", "tokenizer.json"):
        shutil.copy(SHIPPED / "fast" / name, tmp_path)
    (tmp_path / "model.onnx").write_bytes(b"half")
    with pytest.raises(SidewatchError, match="missing or incomplete"):
        cli("analyze", "--text", REPORT, "--model", tmp_path)
