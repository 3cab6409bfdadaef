"""What raises a signal in a small dataset, and what must not."""

import pytest

from sidewatch.records import Repost
from tests.signals.forum import NAUSEA, NAUSEA_PAIR, USUAL, day, names

CAMPAIGN = "I took sertraline and now have insomnia and everybody needs to hear about this today"


def pair_signal(findings):
    [signal] = [signal for signal in findings.signals if signal.name == NAUSEA_PAIR]
    return signal


def test_a_rise_is_one_event_with_its_figures(forum):
    forum.chat([*range(28), *range(29, 35)])
    forum.write(NAUSEA, 17, on=28)
    forum.write(f"{NAUSEA}, went to hospital", 3, on=28)

    findings = forum.replay()

    assert names(findings) == {NAUSEA_PAIR, "semaglutide", "nausea"}
    assert len({signal.event for signal in findings.signals}) == 1
    signal = pair_signal(findings)
    assert (signal.start, signal.end, signal.driver) == (day(28), day(29), "reports")
    assert (signal.observed, signal.authors, signal.serious) == (20, 20, 3)
    assert 0.5 < signal.expected < 2.5 < signal.limit < 20
    assert [milestone.what for milestone in signal.history] == ["raised", "closed"]
    assert day(28) < signal.raised_at <= day(29) < signal.closed_at


@pytest.mark.parametrize("topics", [USUAL[:1], USUAL[:2], USUAL], ids=len)
def test_the_volume_offset_does_not_cancel_a_rise_that_is_most_of_the_volume(forum, topics):
    forum.chat(range(21), topics)
    forum.write(NAUSEA, 15, on=21)
    assert NAUSEA_PAIR in names(forum.replay())


def test_a_pair_never_seen_before_fires(forum):
    forum.chat(range(22))
    forum.write("I get headache from metformin", 9, on=21)
    assert "metformin → headache" in names(forum.replay())


def test_news_is_told_from_reports(forum):
    forum.chat(range(22))
    forum.write("measles outbreak confirmed", 30, on=21)
    forum.write("I have measles", 1, on=21)
    [signal] = [signal for signal in forum.replay().signals if signal.breadth == 1]
    assert (signal.name, signal.driver, signal.measure) == ("measles", "news", "posts")


def test_news_that_turns_into_reports_escalates(forum):
    forum.chat(range(24))
    forum.write("measles outbreak confirmed", 30, on=21)
    forum.write("I have measles", 20, on=23)
    [signal] = [signal for signal in forum.replay().signals if signal.breadth == 1]
    turns = [(milestone.what, milestone.driver) for milestone in signal.history]
    assert turns == [("raised", "news"), ("escalated", "reports")]


def test_a_copy_paste_campaign_is_quiet_and_hides_nothing(forum):
    forum.chat(range(25))
    forum.write(CAMPAIGN, 200, on=21, copies=True)
    forum.write(NAUSEA, 18, on=21)
    assert names(forum.replay()) == {NAUSEA_PAIR, "semaglutide", "nausea"}


@pytest.mark.parametrize("others", [(0, 2), (6, 9)])
def test_one_prolific_author_is_quiet(forum, others):
    forum.chat(range(25), each=others)
    forum.write(NAUSEA, 120, on=21, hours=48, author="tireless")
    assert names(forum.replay()) == set()


def test_reposts_are_quiet(forum):
    forum.chat(range(23))
    forum.posts += [Repost(f"r{n}", NAUSEA, day(21, n % 24)) for n in range(200)]
    assert names(forum.replay()) == set()


@pytest.mark.parametrize("gap", [3, 20, 70])
def test_a_gap_and_the_return_from_it_are_quiet(forum, gap):
    forum.chat([*range(14), *range(14 + gap, 24 + gap)], each=(8, 12))
    assert names(forum.replay()) == set()


@pytest.mark.parametrize("background", [0, 20])
def test_collecting_five_times_as_much_is_quiet(forum, background):
    for days, scale in ((range(18), 1), (range(18, 23), 5)):
        forum.chat(days, each=(4 * scale, 6 * scale))
        forum.chat(days, ["lovely weather"], each=(background * scale,) * 2)
    assert names(forum.replay()) == set()


def test_losing_an_unrelated_source_is_quiet(forum):
    forum.chat(range(24), each=(8, 12))
    forum.chat(range(18), ["lovely weather"], each=(300, 300))
    assert names(forum.replay()) == set()


@pytest.mark.parametrize("topics", [USUAL[:1], USUAL], ids=len)
def test_dates_without_times_raise_only_the_real_rise(forum, topics):
    for number in range(36):
        for topic in topics:
            forum.write(topic, 8 if number % 7 > 4 else 30, on=number, hours=0)
    forum.write(NAUSEA, 90, on=31, hours=0)
    assert {signal.start for signal in forum.replay().signals} == {day(31)}


def test_a_weekly_peak_is_learnt(forum):
    forum.chat(range(50), each=(2, 4))
    forum.chat(range(0, 50, 7), [NAUSEA], each=(20, 24))
    assert [s.start for s in forum.replay().signals if s.start > day(14)] == []


def test_a_past_outbreak_does_not_hide_the_next(forum):
    forum.chat(range(42))
    forum.chat(range(20, 26), [NAUSEA], each=(35, 45))
    forum.write(NAUSEA, 20, on=40)
    signals = [signal for signal in forum.replay().signals if signal.name == NAUSEA_PAIR]
    assert [signal.start for signal in signals] == [day(20), day(40)]


def test_a_second_jump_escalates_the_same_signal(forum):
    forum.chat(range(40))
    forum.chat(range(28, 34), [NAUSEA], each=(18, 22))
    forum.write(NAUSEA, 70, on=32)
    signal = pair_signal(forum.replay())
    assert [milestone.what for milestone in signal.history] == ["raised", "escalated", "closed"]
    assert day(32) < signal.escalated_at <= day(33)
    assert (signal.end, signal.observed > 85) == (day(34), True)


def test_a_burst_in_a_busy_series_fires_within_the_hour(forum):
    forum.chat(range(15), USUAL[:2], each=(90, 110))
    forum.write(NAUSEA, 55, on=14.5, hours=0.5)
    assert pair_signal(forum.replay()).raised_at == day(14, 13)


def test_a_dataset_without_one_medical_post_is_quiet(forum):
    forum.chat(range(12), ["lovely weather"], each=(1, 3))
    findings = forum.replay()
    assert (findings.signals, findings.judging) == ([], True)


def test_a_short_history_is_not_judged_and_says_so(forum):
    forum.write(NAUSEA, 30, on=0, hours=20)
    forum.write(NAUSEA, 300, on=0.75, hours=2)
    findings = forum.replay()
    assert (findings.signals, findings.judging) == ([], False)
    assert findings.note.startswith(
        "Cannot judge yet: the baseline has 15 of the 24 observed hours"
    )


def test_a_new_analyser_starts_a_new_baseline_and_says_so(forum):
    forum.chat(range(20), each=(1, 2))
    forum.replay()
    forum.chat(range(20, 21), [NAUSEA], each=(20, 25))

    findings = forum.replay(analyser="v2")
    assert (findings.signals, findings.judging) == ([], False)
    assert "The model changed" in findings.note

    forum.chat(range(21, 32), [NAUSEA], each=(20, 25))
    findings = forum.replay(analyser="v2")
    assert (findings.signals, findings.judging) == ([], True)
    assert "analyser changed" in findings.note
