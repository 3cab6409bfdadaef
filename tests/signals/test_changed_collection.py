"""A change in what is collected, or in how it is read, is no rise."""

import pytest
from msgspec.structs import replace

from sidewatch.pipeline.judging.backtest import backtest, read_findings
from sidewatch.records import Observation
from tests.signals.forum import NAUSEA, NAUSEA_PAIR, day, raised

DIZZINESS = "I get dizziness from sertraline"


def findings(forum):
    return read_findings(forum.store, "live", forum.settings)


def test_a_newly_tracked_name_waits_for_a_baseline_and_is_then_judged(any_forum):
    forum = any_forum
    forum.track("sertraline", since=day(0))
    forum.chat(range(24), [DIZZINESS])
    forum.track("sertraline", "semaglutide", since=day(12, 6))
    forum.chat(range(13, 24), [NAUSEA], each=(14, 16))
    forum.write(NAUSEA, 80, on=22)

    assert forum.follow(day(0), day(13, 12)) == []
    assert findings(forum).judging
    assert "For the rest, the baseline has 12 of the 24" in findings(forum).note

    assert forum.follow(day(13, 12), day(22)) == []
    assert findings(forum).note == ""
    assert forum.band("live")[0].bucket == day(14)
    assert raised(forum.follow(day(22), day(24))) == {NAUSEA_PAIR, "semaglutide", "nausea"}
    assert findings(forum).signals == backtest(forum.store, "live", forum.settings).signals


@pytest.mark.parametrize("detector", ["default", "ears-c1"])
def test_names_tracked_all_along_are_still_judged_and_not_drowned_out(forum, detector):
    forum.settings = replace(forum.settings, detector=detector)
    forum.track("sertraline", since=day(0))
    forum.chat(range(15), [DIZZINESS], each=(1, 2))
    forum.track("sertraline", "semaglutide", "metformin", since=day(12))
    forum.chat(range(12, 15), [NAUSEA, "I take metformin"], each=(50, 50))
    forum.write(DIZZINESS, 20, on=14)

    assert raised(forum.follow(day(0), day(15))) == {"sertraline → dizziness", "sertraline"}


def test_a_second_source_starts_a_new_baseline_for_everything(forum):
    forum.track("sertraline", since=day(0), source="first")
    forum.chat(range(14), [DIZZINESS])
    forum.track("sertraline", since=day(12), source="second")
    forum.write(DIZZINESS, 20, on=13)

    assert forum.follow(day(0), day(14)) == []
    assert not findings(forum).judging
    assert "when a source is added" in findings(forum).note


def test_the_day_of_an_upgrade_is_not_judged_though_a_late_post_predates_it(forum):
    forum.chat(range(13), each=(1, 2))
    forum.follow(day(0), day(12, 18))
    forum.posts = []
    forum.write(NAUSEA, 1, on=2)
    forum.write(NAUSEA, 20, on=12.75, hours=3)

    seen = Observation("bluesky", day(12, 18), day(12, 21))
    forum.ingest([*forum.posts, seen], "live", live=True, analyser="v2")

    assert raised(forum.detect(day(12, 21))) == set()
    assert "The model changed" in findings(forum).note


def test_weeks_after_a_source_is_lost_a_steady_series_is_expected_to_stay_so(forum):
    forum.chat(range(56), [NAUSEA], each=(19, 21))
    forum.chat(range(56), ["nice day"], each=(15, 15))
    forum.chat(range(30), ["lovely weather"], each=(200, 200))

    assert forum.replay().signals == []
    assert min(one.reports_expected for one in forum.band()) > 17
