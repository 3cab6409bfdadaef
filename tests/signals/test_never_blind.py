"""A live dataset is judged whenever it can be, and says why when it cannot."""

import logging

import pytest
from msgspec.structs import replace

from sidewatch.buckets import DAY, HOUR
from sidewatch.models.posts.model import ON_GPU
from sidewatch.pipeline.intake.rescore import rescore
from sidewatch.pipeline.judging import live
from sidewatch.pipeline.judging.backtest import read_findings
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.records import Observation
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.db.heartbeats import beat, reading_job
from sidewatch.storage.signals.history import read_epochs
from sidewatch.text.vocabulary import load_vocabulary
from tests.signals.forum import NAUSEA, NAUSEA_PAIR, Spotter, day, raised

BOTH = ("bluesky", "mastodon")


def test_judging_begins_after_24_observed_hours_and_says_so_until_then(any_forum, caplog):
    forum = any_forum
    forum.chat(range(2), each=(4, 6))
    forum.write(NAUSEA, 80, on=1 + 16 / 24, hours=1)

    with caplog.at_level(logging.WARNING):
        assert forum.follow(day(0, 15), day(1, 14)) == []
    status = forum.status(day(1, 14))
    assert (status.judging, status.cause) == (False, "starting")
    assert "23 of the 24 observed hours" in status.note
    assert [record.message for record in caplog.records] == ["Not judging"]

    assert NAUSEA_PAIR in raised(forum.follow(day(1, 14), day(1, 17)))
    assert forum.status(day(1, 17)).judging


def test_what_a_first_watch_fetches_from_before_it_alerts_nobody(forum):
    forum.chat(range(3), each=(4, 6))
    forum.write("measles outbreak confirmed", 90, on=1.25, hours=1)
    forum.write(NAUSEA, 90, on=1.5, hours=1)
    with forum.store.write() as connection:
        beat(connection, reading_job("live", "bluesky"), day(1, 12))

    told = []
    for hour in (0, 12, 24):  # The backlog takes some ticks to read.
        posts = [p for p in forum.posts if day(0, hour) <= p.created_at < day(0, hour + 12)]
        seen = Observation("bluesky", day(0, hour), day(0, hour + 12))
        forum.ingest([*posts, seen], "live", live=True)
        roll_up(forum.store, "live")
        told += live.judge_live(forum.store, "live", forum.settings, day(1, 12), seen.end)
        assert (forum.status(day(1, 12)).cause == "behind") == (hour < 24)

    assert told == []
    assert "measles" in {s.name for s in read_findings(forum.store, "live", forum.settings).signals}
    assert NAUSEA_PAIR in raised(forum.follow(day(1, 12), day(1, 14)))


@pytest.mark.parametrize("archive_first", [True, False])
@pytest.mark.parametrize("rise", [0, 40])
def test_a_medical_only_archive_is_a_baseline_before_or_after_going_live(
    forum, archive_first, rise
):
    forum.chat(range(21), each=(2, 2))
    forum.write("lovely weather", 3000, on=20)
    forum.write(NAUSEA, rise, on=20.5, hours=6)
    archive = [post for post in forum.posts if post.created_at < day(20)]

    if archive_first:
        forum.ingest(archive, "live")
    forum.follow(day(20), day(20, 6))
    if not archive_first:
        assert not forum.status(day(20, 6)).judging
        forum.ingest(archive, "live")

    assert (NAUSEA_PAIR in raised(forum.follow(day(20, 6), day(20, 20)))) == bool(rise)
    assert forum.status(day(20, 20)).judging


def test_an_archive_far_larger_than_the_live_source_hides_no_rise(forum):
    forum.chat(range(10), each=(40, 40))
    forum.ingest(forum.posts, "live")
    forum.chat(range(10, 12), each=(4, 4))
    forum.write(NAUSEA, 50, on=11.5, hours=12)
    assert NAUSEA_PAIR in raised(forum.follow(day(10), day(12)))


def test_a_stray_worker_of_another_version_hides_no_spike_and_raises_none(forum):
    forum.chat(range(16), each=(1, 2))
    forum.write(NAUSEA, 50, on=15)
    usual, forum.posts = forum.posts, []
    forum.chat(range(8, 16), ["I take metformin"], each=(1, 1))
    forum.write("I get hives from metformin", 15, on=15.5, hours=12)
    forum.ingest(forum.posts, "live", live=True, analyser="v2")
    forum.posts = usual

    found = raised(forum.follow(day(0), day(16)))

    assert found == {NAUSEA_PAIR, "semaglutide", "nausea"}


def test_a_small_dataset_is_judged_again_one_day_after_a_new_model(forum):
    forum.chat(range(12), [NAUSEA], each=(2, 2))
    forum.follow(day(0), day(10))
    forum.follow(day(10), day(11), analyser="v2")
    forum.follow(day(11), day(12), analyser="v2")
    assert (forum.status(day(12)).judging, forum.status(day(12)).note) == (True, "")


def test_two_versions_that_share_the_work_are_judged_together(forum):
    forum.chat(range(8), each=(10, 10))
    forum.write(NAUSEA, 100, on=7)
    forum.ingest(forum.posts[::2], "live", live=True, analyser="v2")
    forum.posts = forum.posts[1::2]
    assert NAUSEA_PAIR in raised(forum.follow(day(0), day(8)))


def test_a_new_name_and_a_rescore_restart_that_name_alone(forum, tmp_path):
    def version():
        return f"model/{load_vocabulary(forum.settings).version}"

    forum.chat(range(18))
    forum.chat(range(18), ["zorvex today"], each=(20, 20))
    forum.write(NAUSEA, 25, on=14.5, hours=6)
    forum.write("zorvex today", 150, on=17)
    assert forum.follow(day(0), day(14), analyser=version()) == []

    (table := tmp_path / "names.csv").write_text("name,type,concept\nZorvex,drug,zorvex\n")
    forum.settings = replace(forum.settings, vocabulary=str(table))
    with forum.store.read() as connection:
        dataset = find_dataset(connection, "live")
    rescore(forum.store, Spotter(version()), dataset, forum.settings, lambda _: None)

    found = raised(forum.follow(day(14), day(15), analyser=version()))
    assert found == {NAUSEA_PAIR, "semaglutide", "nausea"}
    assert "The vocabulary changed" in forum.status(day(15)).note
    assert raised(forum.follow(day(15), day(17), analyser=version())) == set()
    assert raised(forum.follow(day(17), day(18), analyser=version())) == {"zorvex"}


def test_the_larger_sources_outage_closes_no_signal_and_is_said(forum):
    for number in range(14):
        forum.write(NAUSEA, 60 if number == 13 else 3, on=number, platform="bluesky")
        forum.write("I take metformin", 15, on=number, platform="bluesky")
        forum.write("measles in the news", 15, on=number, platform="bluesky")
    for number in range(19):
        forum.write("I take metformin", 1, on=number, platform="mastodon")
    assert NAUSEA_PAIR in raised(forum.follow(day(0), day(14), sources=BOTH))

    assert forum.follow(day(14), day(19), sources=["mastodon"]) == []
    assert forum.status(day(19)).cause == "outage"


@pytest.mark.parametrize("source_too", [False, True])
def test_one_tick_with_the_clock_far_ahead_puts_off_nothing(any_forum, source_too):
    forum = any_forum
    forum.chat(range(15))
    forum.write(NAUSEA, 25, on=14.25, hours=6)
    forum.follow(day(0), day(14))

    ahead = day(14) + 20 * DAY
    forum.follow(ahead - HOUR, ahead) if source_too else forum.detect(ahead)
    assert not forum.status(day(14)).judging

    forum.follow(day(14), day(14, 1))
    assert NAUSEA_PAIR in raised(forum.follow(day(14, 1), day(14, 13)))
    assert forum.status(day(14, 13)).judging


def test_it_is_said_when_nothing_judges_or_nothing_reports(forum):
    forum.chat(range(3))
    forum.follow(day(0), day(3))
    assert forum.status(day(3)).judging
    assert forum.status(day(3, 2)).cause == "behind"
    forum.detect(day(3, 2))
    assert forum.status(day(3, 2)).cause == "outage"


def test_a_judge_that_wakes_late_stores_and_tells_nothing(any_forum, monkeypatch):
    forum = any_forum
    forum.chat(range(15))
    forum.write(NAUSEA, 25, on=14, hours=6)
    forum.follow(day(0), day(14))
    judge = live.judge

    def frozen_while_another_judges(*arguments, **keywords):
        judgement = judge(*arguments, **keywords)
        monkeypatch.setattr(live, "judge", judge)
        assert NAUSEA_PAIR in raised(forum.follow(day(14, 6), day(14, 12)))
        return judgement

    monkeypatch.setattr(live, "judge", frozen_while_another_judges)
    assert forum.follow(day(14), day(14, 6)) == []
    assert forum.status(day(14, 12)).reached == day(14, 12)


def test_the_same_model_on_a_gpu_starts_no_new_epoch(forum):
    forum.chat(range(11), each=(4, 6))
    forum.write(NAUSEA, 80, on=10, hours=6)
    forum.follow(day(0), day(10))

    assert NAUSEA_PAIR in raised(forum.follow(day(10), day(10, 7), analyser=f"v1{ON_GPU}"))
    with forum.store.read() as connection:
        assert len(read_epochs(connection, find_dataset(connection, "live"))) == 1


def add_class(forum, folder):
    (table := folder / "groups.csv").write_text('name,members\nOurs,"semaglutide, metformin"\n')
    forum.settings = replace(forum.settings, groups=str(table))


def test_a_class_that_is_added_within_an_hour_is_judged_on_its_whole_past(
    forum, tmp_path, monkeypatch
):
    monkeypatch.setattr(live, "_SERIES_OF_A_LARGE_DAY", 1)
    forum.chat(range(15), each=(15, 15))
    forum.follow(day(0), day(14, 20.1))
    add_class(forum, tmp_path)

    assert forum.follow(day(14, 20.1), day(14, 20.2)) == []
    assert forum.follow(day(14, 20.2), day(14, 20.3)) == []


def test_a_new_class_joins_the_event_that_its_member_has_had_for_days(forum, tmp_path):
    forum.chat(range(35))
    forum.chat(range(30, 35), [NAUSEA], each=(25, 25))
    forum.follow(day(0), day(30))
    (event,) = {change.signal.event for change in forum.follow(day(30), day(34))}
    add_class(forum, tmp_path)

    changes = forum.follow(day(34), day(35))
    assert "Ours → nausea" in {change.signal.name for change in changes}
    assert {change.signal.event for change in changes} == {event}


def test_a_new_class_does_not_raise_a_rise_that_is_over(forum, tmp_path):
    forum.chat(range(42))
    forum.chat(range(30, 34), [NAUSEA], each=(25, 25))
    forum.follow(day(0), day(30))
    assert forum.follow(day(30), day(40))[-1].what == "closed"
    add_class(forum, tmp_path)

    assert [change.signal.name for change in forum.follow(day(40), day(42))] == []
