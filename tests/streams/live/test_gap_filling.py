"""What X and Mastodon both promise: their streams cannot rewind, so an archive fills the gaps."""

from datetime import timedelta

import pytest

from sidewatch.errors import SidewatchError
from tests.streams.live.rig import REPORT, START, after


@pytest.fixture(params=["x", "mastodon"])
def server(request):
    return request.getfixturevalue(request.param)


def test_posts_missed_in_drops_stalls_and_rate_limits_are_fetched(rig, server):
    def miss_one():
        server.settle()
        rig.clock.advance(seconds=5)
        server.publish(REPORT)

    def drop():
        post = server.publish(REPORT)
        server.send(post)
        server.send(post)
        miss_one()

    def stall():
        miss_one()
        server.stall()

    def recover():
        server.send(server.publish(REPORT))
        server.idle_until_observed(rig.clock.now() + timedelta(seconds=20))

    server.run(drop, (429, {}), stall, (503, {}), recover, stall_seconds=2)

    assert rig.mentions() == 4
    assert rig.coverage() == [(START, rig.cursor(server.name))]
    assert rig.cursor(server.name) > after(seconds=80)
    assert 60 <= rig.clock.waits[1] <= 72


def test_a_short_drop_is_not_called_observed_until_it_is_fetched(rig, server):
    def first():
        server.idle_until_observed(START)
        rig.clock.advance(seconds=1)
        server.publish(REPORT)

    server.run(first, server.settle)
    assert rig.mentions() == 0
    assert rig.cursor(server.name) < rig.clock.now() - timedelta(seconds=30)

    server.run(lambda: server.idle_until_observed(rig.clock.now()))
    assert rig.mentions() == 1
    assert len(rig.coverage()) == 1


def test_a_restart_pages_through_what_it_missed(rig, server):
    server.run(server.settle)
    rig.clock.advance(hours=1)
    for _ in range(130):
        server.publish(REPORT)
    rig.clock.advance(hours=1)

    server.run(server.settle)

    assert rig.mentions() == 130
    assert rig.coverage() == [(START, rig.cursor(server.name))]
    assert rig.cursor(server.name) > after(hours=1, minutes=58)


def test_what_the_archive_no_longer_reaches_is_a_gap(rig, server):
    server.run(server.settle)
    rig.clock.advance(days=1)
    server.publish(REPORT)
    rig.clock.advance(days=9)
    server.publish(REPORT)
    rig.clock.advance(hours=1)

    server.run(server.settle)

    (_, before_gap), (after_gap, _) = rig.coverage()
    assert before_gap == START
    assert after(days=3) < after_gap < after(days=10)
    assert rig.mentions() == 1


@pytest.mark.parametrize("minutes_slow", [15, -15])
def test_a_wrong_clock_here_loses_nothing(rig, server, minutes_slow):
    server.clock_ahead = timedelta(minutes=minutes_slow)
    began = server.now()
    server.run(lambda: (server.send(server.publish(REPORT)), server.settle()))
    rig.clock.advance(minutes=5)
    server.publish(REPORT)
    rig.clock.advance(minutes=5)

    server.run(lambda: server.idle_until_observed(server.now()))

    assert (rig.mentions(), rig.causes()) == (2, [])
    assert rig.coverage() == [(began, rig.cursor(server.name))]
    assert rig.cursor(server.name) < server.now()


def test_refused_credentials_are_named_at_once(rig, server):
    server.run(server.settle)
    rig.clock.advance(hours=5)
    server.requests.clear()

    with pytest.raises(SidewatchError, match=r"refused the credentials.*_TOKEN") as error:
        server.run(**{f"{server.name}_token": "a-wrong-token"})

    assert len(server.requests) <= 2
    assert "a-wrong-token" not in str(error.value)


def test_a_token_revoked_later_ends_the_run_with_its_posts_safe(rig, server):
    with pytest.raises(SidewatchError, match="refused the credentials"):
        server.run(lambda: server.send(server.publish(REPORT)), (401, {}))

    assert rig.mentions() == 1


@pytest.mark.parametrize("token", [" ", "two\nlines", "“quoted”"])
def test_an_unusable_token_is_refused_before_connecting(server, token):
    with pytest.raises(SidewatchError, match="_TOKEN"):
        server.run(**{f"{server.name}_token": token})
    assert not server.requests


def test_impossible_times_are_set_aside_and_do_not_move_the_cursor(rig, server):
    def stream():
        server.send(server.post(REPORT, created_at=after(days=900).isoformat()))
        server.send(server.post(REPORT, created_at=after(days=-900).isoformat()))
        server.send(server.post(REPORT, created_at="soon"))

    assert server.run(stream).rejected == 3
    assert rig.mentions() == 0
    assert rig.cursor(server.name) == START
