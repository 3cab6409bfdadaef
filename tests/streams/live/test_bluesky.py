import json
from datetime import timedelta
from functools import partial

import pytest

from sidewatch.errors import SidewatchError
from sidewatch.streams.live.source import microseconds
from sidewatch.streams.platforms.times import epoch_time
from tests.streams.live.jetstream import (
    Jetstream,
    account,
    commit,
    drop_after,
    send_all,
    stall_after,
)
from tests.streams.live.rig import REPORT, START, after


@pytest.fixture
def server(rig):
    rig.clock.advance(hours=1)
    with Jetstream(rig.clock.now, lambda: rig.stop.set()).serving() as server:
        yield server


@pytest.fixture
def run(rig, server):
    def run(*script, **options):
        server.script = list(script)
        return rig.run("bluesky", bluesky_url=server.url, **options)

    return run


def reports(count, start=START):
    times = (start + timedelta(seconds=n) for n in range(count))
    return [commit(time, time.timestamp(), REPORT) for time in times]


def test_real_events_count_once_however_often_they_come(rig, server, run, shared):
    lines = (shared / "formats/posts/bluesky-jetstream.jsonl").read_text().splitlines()
    server.events = sorted(map(json.loads, lines), key=lambda event: event["time_us"])
    rig.clock.time = epoch_time(server.events[-1]["time_us"])

    tally = run(drop_after(5), send_all, send_all)

    assert tally.posts > rig.volume() == 16
    assert not rig.causes()


def test_drops_stalls_and_rate_limits_lose_nothing(rig, server, run):
    server.events = reports(60)

    run(
        drop_after(20),
        (429, {"Retry-After": "120"}),
        stall_after(20),
        (502, {}),
        send_all,
        stall_seconds=0.3,
    )

    assert rig.mentions() == 60
    assert rig.coverage() == [(START, after(seconds=59))]
    assert 120 in rig.clock.waits


def test_a_restart_resumes_just_before_the_cursor(rig, server, run):
    server.events = reports(30)
    run(drop_after(20))
    run(send_all)

    assert server.cursors[1] == microseconds(after(seconds=14))
    assert rig.mentions() == 30


def test_a_first_run_fetches_the_36_hours_that_the_server_has(rig, server, run):
    server.events = reports(5, after(hours=-40)) + reports(5, after(hours=-34))
    run(send_all)

    assert server.cursors == [microseconds(after(hours=1 - 36))]
    assert rig.mentions() == 5
    assert rig.coverage() == [(after(hours=-34), after(hours=-34, seconds=4))]


def test_a_server_that_resumes_an_hour_early_costs_no_work_and_leaves_no_gap(rig, server, run):
    server.events = reports(60)
    run(drop_after(40))
    server.starts_early = timedelta(hours=1)

    assert run(send_all).posts == 26
    assert rig.mentions() == 60
    assert rig.coverage() == [(START, after(seconds=59))]


@pytest.mark.parametrize("tells_the_time", [True, False])
@pytest.mark.parametrize("minutes_slow", [15, -15, 600])
def test_a_wrong_clock_here_loses_nothing(rig, server, run, minutes_slow, tells_the_time):
    server.clock_ahead, server.tells_the_time = timedelta(minutes=minutes_slow), tells_the_time
    start = after(hours=1, minutes=minutes_slow, seconds=-10)
    server.events = reports(5, start)
    gone = server.events[0]["commit"]["rkey"]
    server.events += [commit(start + timedelta(seconds=5), gone, operation="delete")]

    assert run(send_all).rejected == 0
    assert rig.mentions() == 4
    assert rig.cursor("bluesky") >= start + timedelta(seconds=4)


def test_a_deletion_is_carried_out_whatever_its_time(rig, server, run):
    server.events = [commit(START, 1, REPORT), commit(after(days=400), 1, operation="delete")]
    run(send_all)

    assert (rig.mentions(), rig.cursor("bluesky")) == (0, START)


def test_one_stamp_from_later_today_does_not_become_the_cursor(rig, server, run):
    server.events = [commit(after(hours=hours), hours, "hello") for hours in (0, 5, 0)]
    run(send_all)

    assert rig.cursor("bluesky") == START


def test_a_cursor_that_the_server_has_clamped_leaves_a_gap(rig, server, run):
    server.events = reports(10)
    run(send_all)
    server.events += reports(10, after(hours=2)) + reports(10, after(hours=20))
    rig.clock.time = after(hours=48)

    run(send_all)

    assert rig.mentions() == 20
    assert rig.coverage() == [
        (START, after(seconds=9)),
        (after(hours=20), after(hours=20, seconds=9)),
    ]


def test_catching_up_is_not_yet_watching_the_present(rig, server, run):
    server.events = reports(10)
    run(send_all)

    assert rig.cursor("bluesky") == after(seconds=9)


def test_edits_deletions_and_removed_accounts_leave_the_counts(rig, server, run):
    at = partial(after, minutes=1)
    server.events = [
        commit(at(seconds=0), "stays", REPORT),
        commit(at(seconds=1), "edited", REPORT),
        commit(at(seconds=2), "deleted", REPORT),
        commit(at(seconds=3), "gone", REPORT, did="did:plc:bob"),
        commit(at(seconds=4), "edited", "never mind", operation="update"),
        commit(at(seconds=5), "deleted", operation="delete"),
        account(at(seconds=6), "did:plc:bob", "deleted"),
        account(at(seconds=7), "did:plc:ann", "deactivated"),
    ]

    run(send_all, lambda socket, _: send_all(socket, server.events[:4]))

    assert rig.mentions() == 1


def test_impossible_times_are_set_aside_and_other_languages_tallied(rig, server, run):
    server.events = [
        commit(after(seconds=0), 1, REPORT, createdAt="2014-05-01T10:00:00Z"),
        commit(after(seconds=1), 2, REPORT, createdAt="2031-05-01T10:00:00Z"),
        commit(after(seconds=2), 3, REPORT, createdAt="yesterday"),
        commit(after(days=400), 4, REPORT),
        commit(after(seconds=3), 5, "Ozempic me da náuseas", langs=["es"]),
        commit(after(seconds=4), 6, REPORT),
    ]

    tally = run(send_all)

    assert (tally.posts, tally.other_language, tally.rejected) == (2, 1, 4)
    assert rig.mentions() == 1
    assert rig.cursor("bluesky") == after(seconds=4)
    assert {"it is dated long before it was sent", "its time is in the future"} < {*rig.causes()}


def test_a_broken_message_is_set_aside_without_its_text(rig, server, run):
    def step(socket, due):
        socket.send(json.dumps(due[0])[:-9])
        socket.send(b"\xff\x00")
        send_all(socket, [commit(START, "odd", [REPORT]), commit(START, "long", REPORT * 2000)])
        send_all(socket, due)

    server.events = reports(2)
    tally = run(step)

    assert (tally.rejected, rig.mentions()) == (4, 2)
    assert "Ozempic" not in str(rig.causes())


def test_a_server_that_keeps_dropping_is_asked_less_and_less(rig, run):
    run(*[drop_after(0)] * 9)

    for wait, least in zip(rig.clock.waits, [0.25, 0.5, 1, 2, 4, 8, 16, 16, 16], strict=False):
        assert least <= wait <= least * 1.2


def test_a_wrong_address_is_named_at_once(rig, run):
    with pytest.raises(SidewatchError, match=r"HTTP 404.*SIDEWATCH_BLUESKY_URL"):
        run((404, {}))
    assert not rig.clock.waits


def test_a_stray_refusal_after_a_good_start_is_only_an_outage(rig, server, run):
    server.events = reports(10)
    run(drop_after(5), (404, {}), send_all)

    assert rig.mentions() == 10
