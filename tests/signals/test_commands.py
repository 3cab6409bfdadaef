"""`signals`, `triage`, `export` and `disproportionality`, as an analyst runs them."""

import csv
import json

import pytest
from click.testing import CliRunner

from sidewatch.buckets import HOUR
from sidewatch.cli import sidewatch
from sidewatch.cli.signals import _DETECTORS
from sidewatch.errors import SidewatchError
from sidewatch.monitor import Monitor
from sidewatch.pipeline.judging import backtest, live
from sidewatch.pipeline.judging.disproportionality import pair_table
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.signals.detectors import METHODS
from sidewatch.storage.counts.subjects import statistics_about
from sidewatch.storage.db.datasets import find_dataset
from tests.signals.forum import NAUSEA, NAUSEA_PAIR, day


@pytest.fixture
def run(forum):
    forum.chat(range(20), each=(1, 1))
    forum.write(NAUSEA, 19, on=14)
    forum.write(f"=1+1 {NAUSEA} 😵", 1, on=14)
    forum.ingest(forum.posts)

    def run(*arguments):
        arguments = [*map(str, arguments), "--db", forum.settings.db]
        return CliRunner().invoke(sidewatch, arguments, catch_exceptions=False)

    return run


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def pair_id(run):
    found = lines(run("signals", "--kind", "pair", "--format", "jsonl"))
    return next(signal["id"] for signal in found if signal["name"] == NAUSEA_PAIR)


def test_signals_prints_every_episode_as_json_and_one_row_for_the_event(run):
    found = lines(run("signals", "--format", "jsonl"))
    assert {signal["kind"] for signal in found} >= {"drug", "pair", "symptom", "class"}
    [pair] = [signal for signal in found if signal["name"] == NAUSEA_PAIR]
    assert (pair["start"], pair["end"]) == ("2026-03-16T00:00:00Z", "2026-03-17T00:00:00Z")
    assert (pair["observed"], pair["conversations"], pair["country"]) == (21, 21, None)
    assert pair["window"] == "the 24 hours to the end of 2026-03-16"
    [row] = run("signals").stdout.splitlines()[2:]
    assert NAUSEA_PAIR in row


@pytest.mark.parametrize(
    "option",
    ["--driver=news", "--open", "--since=2026-03-17", "--status=validated", "--min-authors=30"],
)
def test_signals_can_be_narrowed(run, option):
    result = run("signals", option)
    assert (result.stdout, result.stderr.splitlines()[0]) == ("", "No signals.")


def test_every_detector_is_on_offer():
    assert ("default", *METHODS) == _DETECTORS


def test_triage_keeps_every_decision(run):
    signal = pair_id(run)
    run("triage", signal, "under-review", "--who", "ana", "--why", "looks real")
    run("triage", signal, "dismissed", "--who", "ben", "--why", "on the label")

    trail = lines(run("triage", signal, "--format", "jsonl"))

    assert [(d["status"], d["who"], d["why"]) for d in trail] == [
        ("under review", "ana", "looks real"),
        ("dismissed", "ben", "on the label"),
    ]
    assert "dismissed" in run("signals", "--status", "dismissed").stdout
    assert run("triage", signal, "validated").exit_code == 2
    with pytest.raises(SidewatchError, match="must say why"):
        run("triage", signal, "validated", "--why", " ")
    with pytest.raises(SidewatchError, match="No signal has the id"):
        run("triage", "nothing")


def test_an_export_holds_the_evidence_and_runs_no_formula(run, tmp_path):
    signal = pair_id(run)
    run("triage", signal, "validated", "--who", "ana", "--why", "=HYPERLINK(1)")

    case = json.loads(run("export", signal).stdout)
    run("export", signal, "-o", tmp_path / "case.csv")

    assert (len(case["evidence"]), case["trail"][0]["why"]) == (21, "=HYPERLINK(1)")
    above = [day for day in case["days"] if day["limit"] and day["observed"] > day["limit"]]
    assert [(day["observed"], day["reports"]) for day in above] == [(21, 21)]
    with (tmp_path / "case.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["record"] for row in rows} == {
        "signal",
        "raised",
        "closed",
        "triage",
        "day",
        "post",
    }
    assert sum("😵" in row["text"] for row in rows) == 1
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


def test_disproportionality_marks_known_effects_under_any_name(run, tmp_path):
    known = tmp_path / "known.csv"
    known.write_text("Label\nDrug name;Side effect\nOzempic;Nausea\nOzempic;Zzyzx\n")

    result = run("disproportionality", "--known-effects", known, "--format", "jsonl")

    table = {row["name"]: (row["n"], row["n_total"], row["known"]) for row in lines(result)}
    assert table == {NAUSEA_PAIR: (40, 60, True), "sertraline → dizziness": (20, 60, None)}
    assert "Zzyzx" in result.stderr
    assert "Exploratory" in result.stderr
    assert len(lines(run("disproportionality", "--drug", "Zoloft", "--format", "jsonl"))) == 1


def test_pairs_count_each_author_once_and_are_stored(any_forum):
    forum = any_forum
    forum.write(NAUSEA, 6, on=0)
    forum.write(NAUSEA, 9, on=1, author="tireless")
    forum.write("I get headache from semaglutide", 3, on=1)
    forum.write("I get nausea from sertraline", 2, on=1)
    forum.write("I get headache from sertraline and so will you if you do", 50, on=1, copies=True)
    forum.write("I get headache from sertraline", 7, on=1)
    forum.replay()

    table = pair_table(forum.store, None, forum.settings)

    [pair] = [pair for pair in table if pair.name == NAUSEA_PAIR]
    assert (pair.n, pair.n_drug, pair.n_effect, pair.n_total) == (7, 10, 9, 20)
    assert (pair.expected, pair.prr) == (4.5, 3.5)
    assert set(table) <= set(stored_pairs(forum))


def stored_pairs(forum):
    with forum.store.read() as connection:
        return statistics_about(connection, find_dataset(connection, None), (), 100)


def test_the_stored_pairs_have_a_post_that_came_just_before_judging(forum, monkeypatch):
    forum.write(NAUSEA, 2, on=0)
    late = forum.posts.pop()
    count_reporters = backtest.count_reporters

    def overtaken(store, name):
        count_reporters(store, name)
        forum.ingest([late])
        roll_up(store, name)

    monkeypatch.setattr(backtest, "count_reporters", overtaken)
    forum.replay()

    assert {pair.n for pair in stored_pairs(forum)} == {2}


def test_live_pairs_are_ranked_once_an_hour_even_when_the_sources_are_down(forum, monkeypatch):
    measure_pairs, rankings = live.measure_pairs, []
    monkeypatch.setattr(live, "measure_pairs", lambda *a: rankings.append(1) or measure_pairs(*a))
    forum.write(NAUSEA, 3, on=0)
    forum.follow(day(0), day(1))
    rankings.clear()

    for quarter in range(8):
        forum.detect(day(2) + quarter * HOUR / 4)

    assert len(rankings) == 2
    assert {pair.n for pair in stored_pairs(forum)} == {3}


def test_a_class_is_compared_with_the_drugs_outside_it_and_counts_an_author_once(any_forum):
    forum = any_forum
    for drug in ("semaglutide", "liraglutide"):
        forum.write(f"I get nausea from {drug}", 3, on=0)
        forum.write(f"I get nausea from {drug}", 1, on=0, author="tried both")
    forum.write("I get headache from liraglutide", 3, on=0)
    forum.write("I get nausea from sertraline", 2, on=0)
    forum.write("I get headache from sertraline", 8, on=0)
    forum.ingest(forum.posts)

    table = {p.name: p for p in pair_table(forum.store, None, forum.settings, grouped=True)}

    pair = table["GLP-1 agonists → nausea"]
    assert (pair.n, pair.n_drug, pair.n_effect, pair.n_total, pair.prr) == (7, 10, 9, 20, 3.5)
    assert table[NAUSEA_PAIR].n_total == 21


def test_disproportionality_takes_a_class(run):
    [row] = lines(run("disproportionality", "--drug", "GLP-1", "--format", "jsonl"))
    assert (row["name"], row["n"]) == ("GLP-1 agonists → nausea", 40)
    assert row in lines(run("disproportionality", "--classes", "--format", "jsonl"))


def test_python_has_busy_conversations_and_search_terms_too(forum):
    forum.chat(range(9))
    forum.write(NAUSEA, 40, on=8, hours=3, thread="one")
    forum.ingest(forum.posts)
    with Monitor(forum.settings.db) as monitor:
        assert [one.posts for one in monitor.busy_conversations()] == [40]
        assert monitor.collected_by(["Zoloft"]) == ["sertraline"]
        assert monitor.collected_by([]) == []


def test_what_a_dump_was_collected_by_is_shown_and_corrected(run):
    guessed = "these names: metformin, semaglutide, sertraline."
    assert guessed in run("collected-by").stdout
    assert "not taken to have been collected" in run("collected-by", "--none").stdout
    assert "these names: sertraline." in run("collected-by", "Zoloft").stdout
    assert "`sidewatch collected-by`" in run("signals").stderr
    assert guessed in run("collected-by", "--guess").stdout


def test_signals_takes_a_list_of_known_effects(run, tmp_path):
    (tmp_path / "known.csv").write_text("drug,effect\nOzempic,nausea\nZoloft,nausea\n")

    result = run("signals", "--known-effects", tmp_path / "known.csv", "--format", "jsonl")

    assert [signal["known"] for signal in lines(result) if signal["name"] == NAUSEA_PAIR] == [True]
    assert "trial" not in result.stderr


@pytest.mark.parametrize(
    "command", ["counts", "evidence nausea", "listing", "signals", "disproportionality"]
)
def test_a_period_that_ends_before_it_starts_is_refused(run, command):
    with pytest.raises(SidewatchError, match="ends before it starts"):
        run(*command.split(), "--since", "2026-03-16", "--until", "2026-03-02")


def test_a_slip_in_a_filter_is_not_taken_for_an_empty_result(run, forum):
    assert "No post was counted" in run("counts", "--kind", "situation").stderr
    with Monitor(forum.settings.db) as monitor:
        for name, slip in {"kind": "pairs", "driver": "patients", "status": "open"}.items():
            with pytest.raises(SidewatchError, match=f"A {name} is one of"):
                monitor.signals(**{name: slip})
