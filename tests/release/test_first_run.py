import json
import subprocess
import sys

import pytest

import sidewatch


def run(*arguments, cwd):
    command = [sys.executable, "-m", "sidewatch", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_the_demo_raises_what_was_planted_and_nothing_else(tmp_path):
    demo = run("demo", cwd=tmp_path)
    listed = run("signals", "--db", "sidewatch-demo/sidewatch.db", "--format=jsonl", cwd=tmp_path)

    assert "montelukast → nightmares" in demo.stdout
    assert "sidewatch-demo/report.html" in demo.stderr
    assert "Simulated" in (tmp_path / "sidewatch-demo/report.html").read_text()
    signals = list(map(json.loads, listed.stdout.splitlines()))
    events = {(s["name"], s["country"], s["driver"]): s["event"] for s in signals}
    planted = [
        ("montelukast → nightmares", None, "reports"),
        ("GLP-1 agonists → hair loss", None, "reports"),
        ("flu-like illness", "PT", "news"),
        ("measles", None, "news"),
    ]
    assert sorted(events[signal] for signal in planted) == sorted(set(events.values()))
    assert ("flu-like illness", None) not in {(s["name"], s["country"]) for s in signals}


@pytest.mark.parametrize("command", ["counts", "signals", "rejected", "unlinked", "rescore"])
def test_a_query_without_a_store_says_how_to_make_one_and_makes_none(command, tmp_path):
    result = run(command, cwd=tmp_path)

    assert result.returncode == 1
    assert result.stderr.splitlines() == [
        "Error: There is no store at sidewatch.db. Make one with `sidewatch replay FILE`."
    ]
    assert list(tmp_path.iterdir()) == []


def test_help_loads_nothing_heavy():
    code = "import sys, sidewatch.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert {"numpy", "sqlalchemy", "onnxruntime", "torch"}.isdisjoint(loaded)


def test_analyze_takes_one_text_or_many_and_names_what_is_not_text():
    assert sidewatch.analyze("Ozempic gave me nausea")[0].adr
    assert [result.text for result in sidewatch.analyze(iter(["a", "b"]))] == ["a", "b"]
    with pytest.raises(TypeError, match=r"texts\[1\] is float"):
        sidewatch.analyze(["a", float("nan")])
