"""One detector on two clocks, and what is stored of its work."""

import random
from itertools import pairwise

import pytest
from msgspec.structs import replace

from sidewatch.buckets import DAY, HOUR
from sidewatch.desk.triage import triage
from sidewatch.errors import SidewatchError
from sidewatch.pipeline.judging import backtest as backtests
from sidewatch.pipeline.judging.backtest import backtest, read_findings
from sidewatch.records import Deletion
from sidewatch.signals.run import DetectorRun
from sidewatch.storage.signals.triage import read_trail
from tests.signals.forum import NAUSEA, NAUSEA_PAIR, day, names, raised

MINUTE = HOUR / 60


def plant(forum):
    forum.chat(range(24))
    forum.chat(range(14, 18), [NAUSEA], each=(18, 22))
    forum.write(NAUSEA, 70, on=17)
    forum.write("measles outbreak confirmed", 25, on=22)


def pair_in(findings):
    [signal] = [signal for signal in findings.signals if signal.name == NAUSEA_PAIR]
    return signal


def dismiss(forum, signal):
    why = "labelled"
    triage(forum.store, signal.id, "dismissed", who="ana", why=why, now=day(30), whole_event=False)


def test_following_live_gives_the_backtests_signals(any_forum):
    forum = any_forum
    plant(forum)
    changes = forum.follow(day(0), day(13))
    for hour in range(13 * 24, 24 * 24, 8):
        changes += forum.follow(day(0, hour), day(0, hour + 8))
        assert forum.detect(day(0, hour + 8) + MINUTE) == []

    live = read_findings(forum.store, "live", forum.settings).signals

    assert live == backtest(forum.store, "live", forum.settings).signals
    turns = [c.what for c in changes if c.signal.name == NAUSEA_PAIR and c.what != "updated"]
    assert turns == ["raised", "escalated", "closed"]


def test_a_backtest_never_looks_ahead(forum):
    plant(forum)
    posts = forum.posts
    whole = forum.replay().signals
    cut = whole[0].raised_at
    forum.ingest([post for post in posts if post.created_at < cut], "cut")

    early = read_findings(forum.store, "cut", forum.settings).signals

    assert [(s.name, s.history[0]) for s in early] == [
        (s.name, s.history[0]) for s in whole if s.raised_at <= cut
    ]


def test_the_order_of_arrival_changes_nothing(forum, any_forum):
    plant(forum)
    posts = random.Random(1).sample(forum.posts, len(forum.posts))
    for part in (posts[:100], posts[50:200], posts[200:]):
        any_forum.posts = part
        piecemeal = any_forum.replay(dataset="other")
    forum.ingest(forum.posts, "other")

    assert read_findings(forum.store, "other", forum.settings) == piecemeal
    assert forum.band("other") == any_forum.band("other")
    assert len(names(piecemeal)) == 4


def test_a_live_rise_is_raised_in_the_hour_in_progress_and_only_once(forum):
    forum.chat(range(14))
    forum.follow(day(0), day(14))
    forum.write(NAUSEA, 20, on=14, hours=0.1)

    changes = forum.follow(day(14), day(14) + 10 * MINUTE)

    assert {(c.what, c.at) for c in changes} == {("raised", day(14) + 10 * MINUTE)}
    assert forum.detect(day(13)) == []
    later = forum.follow(day(14) + 10 * MINUTE, day(14, 5))
    assert {change.what for change in later} == {"updated"}


def test_a_gap_does_not_close_a_signal(forum):
    forum.chat(range(30))
    forum.write(NAUSEA, 20, on=14)
    forum.follow(day(0), day(15))
    assert forum.detect(day(22)) == []
    assert forum.follow(day(22), day(23)) == []
    assert {change.what for change in forum.follow(day(23), day(27))} == {"closed"}


def test_a_backlog_is_judged_when_it_arrives(forum):
    forum.chat(range(25))
    forum.write(NAUSEA, 20, on=16)
    forum.follow(day(0), day(15))
    assert forum.detect(day(24)) == []
    assert "raised" in {change.what for change in forum.follow(day(15), day(24, 1))}


def test_replayed_history_is_a_baseline_and_pages_nobody(forum):
    forum.chat(range(21), each=(1, 2))
    forum.write("measles outbreak confirmed", 25, on=20, hours=12)
    assert forum.replay(dataset="live").signals
    forum.write(NAUSEA, 20, on=21)
    assert raised(forum.follow(day(21), day(22))) == {NAUSEA_PAIR, "semaglutide", "nausea"}


def test_the_stored_band_is_what_the_day_was_judged_against(any_forum):
    plant(any_forum)
    [signal] = [s for s in any_forum.replay().signals if s.name == "nausea"]
    days = {one.bucket: one for one in any_forum.band()}
    assert min(days) >= day(1)
    peak = days[signal.window_end - DAY]
    assert (peak.reports_expected, peak.reports_limit) == (signal.expected, signal.limit)


def test_an_unchanged_dataset_is_not_judged_again(forum, monkeypatch):
    plant(forum)
    first = forum.replay()
    monkeypatch.delattr(backtests, "judge")
    assert read_findings(forum.store, None, forum.settings) == first


@pytest.mark.parametrize("detector", ["ears-c1", "ears-c2", "ears-c3", "epitweetr"])
def test_a_trial_leaves_signals_and_triage_alone(forum, detector):
    plant(forum)
    dismiss(forum, pair_in(forum.replay()))
    before = read_findings(forum.store, None, forum.settings)

    trial = backtest(forum.store, None, replace(forum.settings, detector=detector))

    assert (trial.signals[0].detector, trial.signals[0].raised_at) == (detector, day(15))
    assert read_findings(forum.store, None, forum.settings) == before
    assert pair_in(before).triage == "dismissed"


@pytest.mark.parametrize("detector", ["farrington", "noufaily"])
def test_the_weekly_detectors_need_a_year(forum, detector):
    settings = replace(forum.settings, detector=detector)
    forum.chat(range(300, 420), [NAUSEA], each=(1, 1))
    forum.write(NAUSEA, 20, on=410)
    forum.ingest(forum.posts)
    assert "of the 385 observed days" in backtest(forum.store, None, settings).note

    forum.chat(range(300), [NAUSEA], each=(1, 1))
    forum.ingest(forum.posts)
    signal = pair_in(backtest(forum.store, None, settings))
    assert (signal.raised_at, signal.observed, signal.expected) == (day(413), 27, 7)


def test_an_unknown_detector_is_refused_with_the_choices(forum):
    plant(forum)
    forum.ingest(forum.posts)
    with pytest.raises(SidewatchError, match="Choose one of: default, ears-c1"):
        backtest(forum.store, None, replace(forum.settings, detector="cusum"))


def test_triage_follows_a_signal_that_late_posts_have_moved(any_forum):
    plant(any_forum)
    signal = pair_in(any_forum.replay())
    dismiss(any_forum, signal)
    any_forum.write(NAUSEA, 20, on=13)

    moved = pair_in(any_forum.replay())

    assert (moved.id, moved.triage, moved.start) == (signal.id, "dismissed", day(13))


def test_a_triaged_signal_outlives_its_posts_as_withdrawn(any_forum):
    plant(any_forum)
    gone = [Deletion(post.id) for post in any_forum.posts if post.created_at >= day(14)]
    signal = pair_in(any_forum.replay())
    dismiss(any_forum, signal)
    any_forum.posts = gone

    [kept] = any_forum.replay().signals

    assert (kept.id, kept.triage, kept.withdrawn) == (signal.id, "dismissed", True)
    with any_forum.store.read() as connection:
        assert [decision.why for decision in read_trail(connection, signal.id)] == ["labelled"]


def test_a_day_added_to_a_dump_is_all_that_is_judged_and_the_result_is_the_same(
    any_forum, monkeypatch
):
    forum = any_forum
    plant(forum)
    forum.write(NAUSEA, 40, on=9, hours=3, thread="one")
    posts, asked, judge = forum.posts, [], DetectorRun.judge
    monkeypatch.setattr(
        DetectorRun, "judge", lambda run, *on: asked.append(on[0]) or judge(run, *on)
    )
    for first, last in pairwise([0, *range(15, 25)]):
        forum.posts = [post for post in posts if day(first) <= post.created_at < day(last)]
        asked.clear()
        piecemeal = forum.replay()
        assert len(asked) <= last - first + 1

    assert piecemeal == backtest(forum.store, None, forum.settings)
    assert len(piecemeal.conversations) == 1
