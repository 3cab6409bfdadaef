"""Every page says when silence proves nothing, and stops saying so when that is over."""

from sidewatch.buckets import DAY, HOUR
from sidewatch.pipeline.judging.backtest import refresh
from sidewatch.records import Observation
from sidewatch.storage.db.heartbeats import beat, reading_job
from sidewatch.storage.db.schema import datasets
from tests.alerts.scene import MINUTE
from tests.dashboards.web import story
from tests.dashboards.web.reading import Page
from tests.dashboards.web.story import DRUG

PAGES = (
    "/",
    "/cases",
    "/map",
    "/signals",
    "/heatmap",
    f"/series?concept={DRUG}",
    "/search?q=zzz",
    "/report",
)


def test_a_live_dataset_that_is_not_judged_says_so_on_every_page(scene):
    scene.ingest(scene.posts("I take sertraline", 1, scene.now - DAY), "archive", live=False)
    refresh(scene.store, "archive", scene.settings)
    scene.wait(4 * HOUR)
    client = story.client_of(scene)
    for path in (*PAGES, "/subscriptions", "/analyze", "/?dataset=archive"):
        assert "live is not being judged" in Page(client.get(path)).text
    assert "not being judged" in story.items(client, "datasets")[1]["cautions"][0]
    assert client.get("/health").json() == {"healthy": True, "not_judged": ["starting"]}


def test_each_source_is_warned_of_on_its_own_and_only_while_it_is_late(scene):
    scene.settle()
    client = story.client_of(scene)
    scene.pass_time(HOUR, observed=False)
    scene.tick()
    scene.ingest([Observation("mastodon", scene.now - MINUTE, scene.now)])
    for path in PAGES:
        text = Page(client.get(path)).text
        assert "collected nothing from bluesky since 12 Mar 2026, 12:00" in text
        assert "nothing from mastodon" not in text

    with scene.store.write() as connection:
        beat(connection, reading_job("live", "bluesky"), scene.now)
    assert "live is catching up on bluesky" in Page(client.get("/")).text
    scene.pass_time(MINUTE)
    assert "catching up on bluesky" not in Page(client.get("/")).text
    assert "collected nothing" not in Page(client.get("/")).text


def test_a_dataset_that_was_given_up_long_ago_warns_only_on_its_own_pages(scene):
    scene.settle()
    scene.pass_time(8 * DAY, observed=False)
    scene.tick()
    client = story.client_of(scene)
    assert "not being judged" in Page(client.get("/")).text
    assert "not being judged" not in Page(client.get("/subscriptions")).text


def test_classes_that_are_not_counted_yet_do_not_pass_for_zeros(scene):
    story.tell(scene)
    client = story.client_of(scene)
    assert "still being counted" not in Page(client.get("/")).text
    with scene.store.write() as connection:
        connection.execute(datasets.update().values(groupings=None))
    assert "still being counted" in Page(client.get("/series?concept=GLP-1")).text
