"""One figure has one value, and a click keeps it."""

import pytest

from sidewatch.buckets import DAY, HOUR
from sidewatch.dashboards import wording
from sidewatch.dashboards.charts import Bar, Chart
from sidewatch.dashboards.plotting import plot
from sidewatch.pipeline.judging.backtest import refresh
from sidewatch.records import Post
from sidewatch.storage.db.schema import evidence
from tests.alerts.scene import START
from tests.dashboards.web import story
from tests.dashboards.web.reading import Page
from tests.dashboards.web.story import CAMPAIGN, DRUG, PAIR, RISE

PERIODS = ["days=1", "days=7", "days=all", "since=2026-03-10&through=2026-03-19"]


@pytest.mark.parametrize("period", PERIODS)
def test_every_figure_is_found_again_where_its_link_leads(reader, period):
    starts = ["/?", "/heatmap?", "/signals?", "/cases?", f"/series?concept={DRUG}&"]
    starts.append(f"/signals/{story.pair_signal(reader)['id']}?")
    pages = [Page(reader.get(start + period)) for start in starts]
    promised = {
        (e["href"], e["data-figure"]) for p in pages for e in p.elements if "data-figure" in e
    }
    assert len(promised) >= 6
    assert [link for link in promised if link[1] not in Page(reader.get(link[0])).figures()] == []


def test_heading_chart_and_list_agree_on_repeats_and_copies(scene):
    scene.pass_time(2 * DAY, live=False)
    again = [
        Post(f"again {n}", f"I get nausea from semaglutide, hour {n}", START + n * HOUR, "the same")
        for n in (1, 5, 30)
    ]
    copies = [
        scene.posts(
            story.COPIED.replace("metformin", "semaglutide"), 30, START + n * HOUR, copies=True
        )
        for n in (2, 7)
    ]
    scene.ingest([*again, *copies[0], *copies[1]], live=False)
    refresh(scene.store, "live", scene.settings)
    client = story.client_of(scene)
    for measure, figures in (("reports", ["11"]), ("posts", ["71", "12"])):
        for bucket in ("day", "hour"):
            asked = {"concept": DRUG, "measure": measure, "bucket": bucket}
            first, second = (
                Page(client.get("/series", params=asked | {"page": n})) for n in (1, 2)
            )
            assert first.figures() == figures
            assert first.values("data-total") == figures[:1]
            assert len(first.quotes() + second.quotes()) == int(figures[-1])
    text = " ".join(
        Page(client.get(f"/series?concept={DRUG}&measure=reports&page={n}")).text for n in (1, 2)
    )
    assert "Posted 60 times by 60 accounts, counted once" in text
    assert "1 more post by the same author" in text


def test_a_page_past_the_last_is_told_from_text_that_has_expired(scene):
    story.tell(scene)
    client = story.client_of(scene)
    beyond = Page(client.get(f"/series?concept={PAIR}&page=9")).text
    assert "past the end" in beyond
    assert "expires" not in beyond
    with scene.store.write() as connection:
        connection.execute(evidence.delete())
    assert "No text is kept of these" in Page(client.get(f"/series?concept={PAIR}")).text


def test_an_empty_period_says_where_the_posts_are(scene):
    scene.ingest(scene.posts("I take sertraline", 1, START), "other", live=False)
    refresh(scene.store, "other", scene.settings)
    story.tell(scene)
    found = story.client_of(scene).get("/search?q=dizziness&dataset=other&days=1")
    assert f"story has 40 posts on {wording.day(CAMPAIGN)}" in Page(found).text


def test_switching_dataset_keeps_the_period_and_the_filters(scene):
    scene.ingest(scene.posts("I take sertraline", 1, START), "other", live=False)
    story.tell(scene)
    page = Page(story.client_of(scene).get("/signals?dataset=story&days=90&open=true"))
    assert "/signals?dataset=other&days=90&open=true" in page.values("href")


def test_a_past_period_has_its_own_signals_and_says_which_days_were_not_judged(reader):
    before = Page(reader.get("/", params={"days": 2, "until": RISE.date()})).text
    assert "Open signals 0" in before
    assert "No signal in this period" in before
    for path in ("/", "/signals", "/report", "/series"):
        first_day = reader.get(path, params={"through": START.date(), "concept": DRUG})
        assert "No day of this period was judged" in Page(first_day).text


def test_a_signals_figure_comes_with_its_window(reader):
    for path in ("/", "/signals", f"/series?concept={PAIR}"):
        assert "on 21 Mar 2026" in Page(reader.get(path)).text


def test_one_huge_limit_does_not_flatten_the_bars():
    days = [Bar(START + n * DAY, 46, 1, 20, 644 if n == 3 else 40) for n in range(30)]
    drawn = plot(Chart("day", "posts", days))
    assert drawn.height(46) > 70
    assert drawn.height(644) == 100


def test_a_long_period_is_drawn_by_the_week_and_adds_up():
    drawn = plot(Chart("day", "posts", [Bar(START + n * DAY, n, 1) for n in range(1_000)]))
    assert (drawn.each, sum(bar.value for bar in drawn.bars)) == ("week", sum(range(1_000)))


def test_rounding_never_says_none_or_all():
    assert [wording.expected(n) for n in (0.0, 0.04, 0.14)] == ["under 0.1", "under 0.1", "0.1"]
    assert [wording.percent(n) for n in (0, 0.001, 0.999, 1)] == ["0%", "under 1%", "99%", "100%"]
