"""Threads, search terms and shared posts: what is one piece of evidence, and what is one event."""

from itertools import product

import pytest
from msgspec.structs import replace

from sidewatch.desk.phrases import telling_phrases
from sidewatch.desk.search_terms import set_collected_by
from sidewatch.pipeline.judging import history
from sidewatch.pipeline.judging.backtest import backtest, read_findings
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.signals.countries import main_countries
from sidewatch.storage.signals.lists import SignalFilter, list_events
from tests.signals.forum import NAUSEA, NAUSEA_PAIR, day, names

DIZZINESS = "I get dizziness from sertraline"
MEASLES = "measles outbreak confirmed"


def named(findings, name, country=None):
    [signal] = [s for s in findings.signals if (s.name, s.country) == (name, country)]
    return signal


def events(findings):
    return {signal.event for signal in findings.signals}


@pytest.mark.parametrize("threads", [1, 3])
def test_a_few_threads_are_busy_conversations_and_no_signal(any_forum, threads):
    any_forum.chat(range(16))
    for thread in range(threads):
        any_forum.write(NAUSEA, 60 - thread, on=14, hours=6, thread=f"t{thread}")

    findings = any_forum.replay()

    assert findings.signals == []
    busiest = max(findings.conversations, key=lambda one: one.posts)
    assert (busiest.name, busiest.posts, busiest.reports) == (NAUSEA_PAIR, 60, 60)
    assert {"drug:semaglutide", "symptom:nausea"} <= set(busiest.concepts)
    assert len(findings.conversations) <= threads


def test_several_threads_are_a_signal_in_which_the_largest_counts_as_the_others_do(forum):
    forum.chat(range(16), each=(1, 1))
    for thread, posts in enumerate([200, 5, 5, 5, 5, 5]):
        forum.write(NAUSEA, posts, on=14, hours=1, thread=f"t{thread}")
    signal = named(forum.replay(), NAUSEA_PAIR)
    assert (signal.observed, signal.reports, signal.conversations) == (31, 226, 7)


def collect_by_drug(forum, days, drug, posts, effect="dizziness"):
    forum.chat(days, [f"I take {drug}"], each=(posts, posts))
    forum.chat(days, [f"I get {effect} from {drug}"], each=(posts // 4,) * 2)


def test_a_new_search_term_is_no_signal_until_the_user_says_that_it_was_none(forum):
    collect_by_drug(forum, range(18), "sertraline", 8)
    collect_by_drug(forum, range(15, 18), "semaglutide", 60, "nausea")

    findings = forum.replay()
    assert (findings.signals, findings.collected_by) == ([], ["semaglutide", "sertraline"])

    set_collected_by(forum.store, None, forum.settings, ["Zoloft"])
    findings = read_findings(forum.store, None, forum.settings)
    assert findings.collected_by == ["sertraline"]
    assert {"semaglutide", NAUSEA_PAIR} <= names(findings)


def test_more_of_one_drugs_collection_is_no_signal_but_a_greater_share_of_an_effect_is(forum):
    collect_by_drug(forum, [*range(14), *range(17, 24)], "semaglutide", 8, "nausea")
    collect_by_drug(forum, range(14, 17), "semaglutide", 80, "nausea")
    assert forum.replay().signals == []

    forum.write(NAUSEA, 25, on=23)
    findings = forum.replay()
    assert named(findings, NAUSEA_PAIR).start == day(23)
    assert len(events(findings)) == 1


def test_more_of_a_search_term_does_not_take_over_the_event_of_one_of_its_effects(forum):
    collect_by_drug(forum, range(14), "semaglutide", 8, "nausea")
    collect_by_drug(forum, range(14, 16), "semaglutide", 120, "nausea")
    forum.write("I get hives from semaglutide", 60, on=15)
    assert names(forum.replay()) - {"hives"} == {"semaglutide → hives"}


def test_conditions_of_one_group_that_rise_together_are_one_event(forum):
    forum.chat(range(16))
    for text in ("anaphylaxis warning", "hives warning", "allergies warning"):
        forum.write(text, 15, on=14)
    findings = forum.replay()
    assert (names(findings), len(events(findings))) == ({"anaphylaxis", "hives", "allergies"}, 1)


def test_two_effects_of_one_drug_from_other_posts_are_two_events(forum):
    forum.chat(range(16), [NAUSEA, "I take semaglutide"], each=(2, 4))
    forum.write(NAUSEA, 30, on=14)
    forum.write("I get insomnia from semaglutide", 20, on=14)
    findings = forum.replay()
    assert named(findings, NAUSEA_PAIR).event != named(findings, "semaglutide → insomnia").event


def test_a_class_is_one_event_with_its_members_and_leads_it_only_if_they_share_the_rise(forum):
    forum.chat(range(16))
    for drug in ("semaglutide", "liraglutide"):
        forum.write(f"I get hives from {drug}", 20, on=14)

    findings = forum.replay()

    assert {"semaglutide → hives", "liraglutide → hives"} <= names(findings)
    with forum.store.read() as connection:
        [[lead, *_]] = list_events(connection, find_dataset(connection, None), SignalFilter())
    assert (lead.name, lead.observed) == ("GLP-1 agonists → hives", 40)


def test_an_outbreak_in_a_small_country_is_raised_though_the_total_hides_it(any_forum):
    forum = any_forum
    for number in range(16):
        forum.write(MEASLES, 50, on=number, country="US")
        forum.write("I take metformin", 2, on=number, country="MT")
    forum.write(MEASLES, 14, on=14, country="MT")

    [signal] = [signal for signal in forum.replay().signals if signal.kind == "disease"]

    assert (signal.name, signal.country, signal.observed) == ("measles", "MT", 14)


def test_more_posts_from_one_country_about_everything_are_no_signal(forum):
    for number in range(16):
        for text in (MEASLES, "I take metformin", "I have insomnia", "allergies again"):
            forum.write(text, 20, on=number, country="US")
            forum.write(text, 12 if number > 13 else 2, on=number, country="MT")
    assert forum.replay().signals == []


def test_a_rise_everywhere_and_in_its_country_is_one_event_that_names_it(forum):
    forum.chat(range(16))
    forum.write(MEASLES, 30, on=14, country="GN")
    findings = forum.replay()
    everywhere = named(findings, "measles")
    assert named(findings, "measles", "GN").event == everywhere.event
    with forum.store.read() as connection:
        assert main_countries(connection, find_dataset(connection, None), everywhere) == ["GN"]


def test_serious_harm_is_of_distinct_authors_over_the_whole_episode(forum):
    forum.chat(range(19))
    for number in range(14, 18):
        forum.write(NAUSEA, 20, on=number)
        forum.write(f"{NAUSEA}, went to hospital", 1, on=number)
        forum.write(f"{NAUSEA}, still in hospital", 1, on=number, author="the same")
    assert named(forum.replay(), NAUSEA_PAIR).serious == 5


def test_what_is_serious_unknown_and_told_by_patients_comes_first(forum, tmp_path):
    (known := tmp_path / "known.csv").write_text("drug,effect\nOzempic,nausea\nZoloft,nausea\n")
    forum.settings = replace(forum.settings, known_effects=str(known))
    forum.chat(range(16))
    forum.write("I get hives from metformin, went to hospital", 15, on=15, hours=4)
    forum.write(DIZZINESS, 20, on=15.2, hours=4)
    forum.write(NAUSEA, 30, on=15.4, hours=4)
    forum.write(MEASLES, 60, on=15.6, hours=4)
    findings = forum.replay()

    with forum.store.read() as connection:
        listed = list_events(connection, find_dataset(connection, None), SignalFilter())

    leads = ["metformin → hives", "sertraline → dizziness", NAUSEA_PAIR, "measles"]
    assert [event[0].name for event in listed] == leads
    assert named(findings, NAUSEA_PAIR).reason.endswith("The effect is known.")
    assert "News or discussion drives it" in named(findings, "measles").reason


def test_a_signal_has_the_phrases_that_set_its_posts_apart(forum):
    forum.chat(range(16), [f"{NAUSEA} every single morning", DIZZINESS, MEASLES], each=(2, 3))
    forum.write(f"{NAUSEA}, compounded pen", 25, on=14)
    forum.write(f"{NAUSEA} at Mrs Marple's", 2, on=14)
    signal = named(forum.replay(), NAUSEA_PAIR)
    with forum.store.read() as connection:
        phrases = telling_phrases(connection, find_dataset(connection, None), signal)
    assert phrases == ["compounded pen"]


def test_a_rise_too_slow_for_any_day_is_raised_once(forum):
    forum.chat(range(60), each=(1, 3))
    forum.chat(range(35, 49), [NAUSEA], each=(4, 4))
    findings = forum.replay()
    signal = named(findings, NAUSEA_PAIR)
    assert not [other for other in findings.signals if "group:" in other.concept]
    assert (signal.window_end - signal.window_start).days >= 7
    assert day(34) <= signal.start <= day(37) < signal.raised_at < signal.closed_at <= day(53)


def test_a_very_large_window_is_confirmed_on_a_sample_of_its_authors(forum, monkeypatch):
    forum.chat(range(15))
    forum.write(NAUSEA, 1200, on=14, hours=1)
    forum.ingest(forum.posts)
    monkeypatch.setattr(history, "_MOST_POSTS_READ", 400)
    findings = backtest(forum.store, None, forum.settings)
    assert named(findings, NAUSEA_PAIR).observed == pytest.approx(1200, rel=0.25)
    assert len(events(findings)) == 1


def test_a_new_signal_does_not_read_the_posts_of_every_open_one(forum, monkeypatch):
    forum.chat(range(16))
    forum.chat(range(16), ["what a fine day"], each=(500, 500))
    drugs = "semaglutide", "sertraline", "metformin", "liraglutide", "zorvex"
    for drug, effect in product(drugs, ("insomnia", "headache", "hives", "fever", "cough")):
        forum.write(f"I get {effect} from {drug}", 12, on=14, hours=6)
    read, reads = history.stored.mentions_of_day, []
    monkeypatch.setattr(history.stored, "mentions_of_day", lambda *a: reads.append(a) or read(*a))
    for cache in ("_SERIES_DAYS_AT_HAND", "_WINDOWS_AT_HAND"):
        monkeypatch.setattr(history, cache, 5)

    signals = forum.replay().signals

    assert len(signals) > 50
    assert len(reads) < 10 * len(signals)
