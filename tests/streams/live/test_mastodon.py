import json
from datetime import datetime, timedelta

import pytest

from sidewatch.errors import SidewatchError
from tests.streams.live.platforms import MastodonServer
from tests.streams.live.rig import REPORT, START, after


def test_real_statuses_count_once_however_often_they_come(rig, mastodon, shared):
    statuses = json.loads((shared / "formats/posts/mastodon-statuses.json").read_text())
    rig.clock.time = max(datetime.fromisoformat(status["created_at"]) for status in statuses)

    def stream():
        for status in statuses:
            mastodon.send(status)

    tally = mastodon.run(stream, stream)

    assert (tally.posts, tally.reposts, tally.rejected) == (38, 2, 0)
    assert rig.volume() == 19


def test_edits_and_deletions_leave_the_counts(rig, mastodon):
    posts = stays, edited, deleted = [mastodon.publish(REPORT) for _ in range(3)]

    def stream():
        mastodon.write(":)\n")
        for post in posts:
            mastodon.send(post)
        change = {"content": "<p>never mind</p>", "edited_at": after(seconds=1).isoformat()}
        mastodon.send(edited | change, "status.update")
        mastodon.send(deleted["id"], "delete")
        mastodon.send("undefined", "filters_changed")

    mastodon.run(stream, lambda: [mastodon.send(post) for post in (deleted, edited, stays)])

    assert rig.mentions() == 1
    assert not rig.causes()


def test_a_rate_limit_is_waited_out_between_pages(rig, mastodon):
    mastodon.run(mastodon.settle)
    for _ in range(50):
        mastodon.publish(REPORT)
    rig.clock.time = after(minutes=5)
    limit = 429, {"X-RateLimit-Reset": after(minutes=8).isoformat()}
    mastodon.failures[mastodon.TIMELINE] = [None, limit]

    assert mastodon.run(lambda: mastodon.idle_until_observed(after(minutes=5))).posts == 50
    assert len(rig.coverage()) == 1
    assert rig.cursor("mastodon") >= after(minutes=7)


def test_what_300_pages_cannot_hold_is_a_gap_and_the_stream_is_read_meanwhile(rig, mastodon):
    mastodon.run(mastodon.settle)
    rig.clock.time = START
    for _ in range(200):
        rig.clock.advance(seconds=9)
        mastodon.publish("hello")
    mastodon.pages[int(rig.clock.now().timestamp()) // 900] = 300 - 3
    mastodon.seconds_a_page = 3
    back = rig.clock.now()

    def stream():
        mastodon.send(mastodon.post(REPORT))
        mastodon.settle()
        assert (rig.tally.posts, rig.tally.relevant) == (81, 1)
        mastodon.idle_until_observed(back)

    mastodon.run(stream)

    assert rig.tally.posts == 121
    assert rig.coverage() == [(START, after(seconds=120 * 9)), (back, rig.cursor("mastodon"))]
    assert rig.cursor("mastodon") < back + timedelta(minutes=1)


def test_a_server_that_offers_only_its_own_posts_is_named(mastodon, caplog):
    only_local = {"local": "public", "remote": "disabled"}
    mastodon.configuration = {"timelines_access": {"live_feeds": only_local}}

    mastodon.run()

    assert "offers only its own users' posts" in caplog.text


def test_the_stream_is_read_from_the_host_that_the_server_names(rig, mastodon):
    with MastodonServer(rig).serving() as streaming:
        mastodon.configuration = {"urls": {"streaming": streaming.url.replace("http", "ws")}}
        streaming.script = [lambda: streaming.send(streaming.post(REPORT))]
        mastodon.run()

    assert rig.mentions() == 1


def test_a_timeline_that_is_turned_off_is_not_taken_for_silence(mastodon):
    off = {"local": "disabled", "remote": "disabled"}
    mastodon.configuration = {"timelines_access": {"live_feeds": off}}

    with pytest.raises(SidewatchError, match="turned its public timeline off"):
        mastodon.run()
