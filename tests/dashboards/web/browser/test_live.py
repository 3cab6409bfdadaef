"""A live page is live, or says that it is not."""

import socket

import pytest
from playwright.sync_api import expect

from sidewatch.buckets import DAY, HOUR
from sidewatch.desk.signing_in import SESSION
from sidewatch.desk.triage import triage
from sidewatch.pipeline.judging.backtest import refresh
from tests.alerts.scene import MINUTE
from tests.dashboards.web import story
from tests.dashboards.web.browser.driving import follow, look_over, running, sign_in
from tests.dashboards.web.story import DRUG, MARKUP

pytestmark = pytest.mark.services


@pytest.fixture
def wait(page):
    """Moves the browser's clock on to the next refresh."""
    page.clock.install()
    return lambda: page.clock.fast_forward(15_000)


def test_it_follows_midnight_a_stop_and_a_restart_whatever_the_reader_holds(page, office, wait):
    office.settle()
    office.wait(11 * HOUR + 55 * MINUTE)
    with running(office) as url:
        sign_in(page, f"{url}/series?concept={DRUG}&days=7")
        expect(page.locator(".heading p")).to_contain_text("6 Mar to 12 Mar")
        page.get_by_text("Show as a table").press("Enter")
        page.locator("#posts .post").first.select_text()
        held = "[document.activeElement.textContent, String(getSelection())]"
        before = page.evaluate(held)
        assert all(before)

        office.pass_time(10 * MINUTE)
        office.ingest(office.posts("I get nausea from semaglutide", 2, office.now - MINUTE))
        office.tick()
        wait()
        expect(page.locator(".heading p")).to_contain_text("7 Mar to 13 Mar")
        expect(page.get_by_label("Last day")).to_have_value("2026-03-13")
        expect(page.locator("#counts tbody tr").first).to_be_visible()
        expect(page.locator("#counts tbody tr").first).to_contain_text("13 Mar 20262")
        expect(page.locator("#pairs")).to_contain_text("semaglutide → nausea")
        expect(page.locator("#posts li").first).to_contain_text("nausea")
        assert page.evaluate(held) == before

        office.pass_time(HOUR, observed=False)
        wait()
        expect(page.locator("#cautions")).to_contain_text("collected nothing from bluesky")
        office.wait(MINUTE)
        wait()
        expect(page.get_by_text("collected nothing")).to_have_count(0)

    offline, port = page.locator("#offline"), int(url.rpartition(":")[2])
    wait()
    expect(offline).to_be_in_viewport()
    with running(office, port):
        wait()
        expect(offline).to_be_hidden()
        page.get_by_label("Pause refreshing").check()
        expect(page.locator("#paused")).to_be_in_viewport()
        office.now += SESSION
        page.get_by_label("Pause refreshing").uncheck()
        expect(page.locator("#signed-out")).to_be_in_viewport()

    # A server that takes the connection and never answers.
    with socket.create_server(("127.0.0.1", port)):
        with page.expect_request("**/series*"):
            wait()
        page.clock.fast_forward(11_000)
        expect(offline).to_be_in_viewport()


def test_an_empty_page_fills_and_then_stays_on_its_dataset(page, office, wait):
    with running(office) as url:
        sign_in(page, url)
        expect(page.get_by_role("heading", level=1)).to_have_text("No posts yet")
        look_over(page, "empty")
        office.ingest(office.posts("I take sertraline", 3, office.now - DAY), "demo", live=False)
        refresh(office.store, "demo", office.settings)
        wait()
        expect(page.get_by_text("Simulated data.")).to_be_visible()

        office.wait(4 * HOUR)
        wait()
        expect(page.get_by_role("link", name="live", exact=True)).to_be_visible()
        expect(page.locator(".heading p")).to_contain_text("demo · replayed")
        follow(page, "live")
        expect(page.get_by_text("Simulated data.")).to_have_count(0)


def test_a_signal_keeps_a_draft_copies_todays_status_and_runs_no_markup(page, office, wait):
    story.tell(office)
    story.rename_all(office)
    with running(office) as url:
        sign_in(page, url)
        follow(page, f"semaglutide → nausea{MARKUP}")
        expect(page.locator("#posts")).to_contain_text(MARKUP)
        page.get_by_label("Why").fill("Half a thought")
        posts = office.posts("I get nausea from semaglutide", 20, story.RISE.replace(hour=11))
        office.ingest(posts, live=False)
        refresh(office.store, story.DATASET, office.settings)
        wait()
        expect(page.locator("#rise h2")).to_contain_text("50 reports")
        expect(page.get_by_label("Why")).to_have_value("Half a thought")
        expect(page.get_by_label("Why")).to_be_focused()

        signal = page.url.partition("?")[0].rpartition("/")[2]
        triage(office.store, signal, "validated", who="Bo", why="Real", now=office.now)
        page.get_by_role("button", name="Copy").click()
        expect(page.get_by_role("button", name="Copied")).to_be_visible()
        copied = page.evaluate("navigator.clipboard.readText()")
        assert copied.endswith(f"Status: validated.\n{url}/signals/{signal}")
        assert page.title().startswith("Signal:")
        expect(page.locator("main img")).to_have_count(0)
