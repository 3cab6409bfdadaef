"""The page in a real browser. SIDEWATCH_TEST_SCREENSHOTS names a folder to keep pictures in."""

import gzip
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from sidewatch import Monitor
from sidewatch.pipeline.judging.backtest import refresh
from tests.alerts.receivers import WebhookReceiver
from tests.dashboards.web import story
from tests.dashboards.web.browser import chromium, serving

pytestmark = pytest.mark.services

PATIENCE_MS = 90_000
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """The test fails on any script error, breach of the policy or request to another host."""
    faults = []

    def check_address(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "data:")):
            faults.append(request.url)

    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(viewport=WIDE, permissions=permissions) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("request", check_address)
        yield page
    assert faults == []


@pytest.fixture(scope="module")
def real_posts(shared, tmp_path_factory):
    """Health news up to the morning of 2 August 2014, and a month of patients' tweets."""
    folder = tmp_path_factory.mktemp("real")
    with gzip.open(shared / "corpora/health_news_tweets/unlabelled.jsonl.gz") as lines:
        summer = [
            line for line in lines if "2014-06-20" < json.loads(line)["created_at"] < "2014-08-02"
        ]
    (folder / "news.jsonl").write_bytes(b"".join(summer))
    dumps = {"news": folder / "news.jsonl", "patients": shared / "corpora/antidepressant_tweets"}
    for dataset, dump in dumps.items():
        with Monitor(folder / "sidewatch.db", dataset) as monitor:
            monitor.replay(dump, workers=1)
    (folder / "known.csv").write_text("drug,effect\nZoloft,nausea\nZoloft,insomnia\n")
    with serving(folder / "sidewatch.db", known_effects=folder / "known.csv") as url:
        yield url


def review(page, name):
    """Wide and light, then narrow and dark: accessible, and no wider than the window."""
    for size, scheme in ((NARROW, "dark"), (WIDE, "light")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        for chart in page.locator("[data-chart]").all():
            expect(chart.locator(".barlayer .point").first).to_be_attached()
        for _ in range(100):  # A chart follows its window a moment later.
            if page.evaluate("document.documentElement.scrollWidth") <= size["width"]:
                break
            page.wait_for_timeout(100)
        else:
            pytest.fail(f"{name} is wider than {size['width']} pixels")
        if folder := os.environ.get("SIDEWATCH_TEST_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{size['width']}.png"), full_page=True)
        results = Axe().run(page)
        assert results.violations_count == 0, results.generate_report()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()
    page.wait_for_load_state()


def test_an_analysts_morning(page, real_posts, tmp_path):
    # What rose, and is it patients or news?
    page.goto(real_posts)
    first = page.locator("li.signal").first
    expect(first).to_contain_text(re.compile("ebola.*Open.*News.*Not reviewed", re.I | re.S))
    review(page, "overview")

    # What did they say?
    first.get_by_role("link").click()
    expect(page.locator("#posts li mark.disease").first).to_contain_text(re.compile("ebola", re.I))
    page.wait_for_load_state()

    # Record a decision, by keyboard.
    page.get_by_label("Why").fill("Coverage of West Africa; no patient reports.")
    page.keyboard.press("Tab")
    page.keyboard.type("Duty analyst")
    page.get_by_role("button", name="Dismiss").press("Enter")
    expect(page.locator("#trail")).to_contain_text(re.compile("Dismissed.*Duty analyst", re.S))
    expect(page.get_by_label("Your name")).to_have_value("Duty analyst")
    review(page, "signal")

    # Tell a colleague.
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    message = page.evaluate("navigator.clipboard.readText()")
    assert message.endswith(f"Status: dismissed.\n{page.url}")
    with page.expect_download() as download:
        follow(page, "Download report")
    download.value.save_as(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.get_by_text("Coverage of West Africa")).to_be_visible()
    expect(page.locator("mark")).to_have_count(0)
    review(page, "report")


def test_from_a_brand_name_to_its_effects_and_a_subscription(page, real_posts):
    page.goto(f"{real_posts}/signals")
    review(page, "signals")
    follow(page, "patients")
    page.keyboard.press("/")
    page.keyboard.type("Zoloft")
    expect(page.locator("#suggestions option[value=sertraline]")).to_be_attached()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("sertraline")
    expect(page.locator("#pairs")).to_contain_text("Not on the known list")
    review(page, "series")

    follow(page, "Subscribe")
    with WebhookReceiver() as receiver:
        page.get_by_label("Send to").fill(receiver.url)
        page.get_by_role("button", name="Subscribe").click()
        receiver.secret = page.locator(".notice code").inner_text()
        review(page, "subscriptions")
        page.get_by_role("button", name="Send a test").click()
        expect(page.get_by_text("The test message was delivered.")).to_be_visible()
        assert len(receiver.received) == 1
    page.on("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("0 subscriptions")).to_be_visible()

    follow(page, "Heat map")
    review(page, "heatmap")
    page.locator(".heat td a").first.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("→")
    expect(page.locator("#posts li mark.drug").first).to_be_visible()


def test_a_pasted_post_is_analysed_and_the_api_is_documented(page, real_posts):
    page.goto(f"{real_posts}/analyze")
    page.get_by_label("Post").fill("😵\nOzempic gave me nausea")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".post mark")).to_have_text(["Ozempic", "nausea"])
    expect(page.get_by_role("row").last).to_contain_text("adverse effect of Ozempic")
    review(page, "analyze")

    follow(page, "API")
    page.get_by_text("/api/datasets", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"patients"')


def test_a_page_fills_and_refreshes_by_itself_and_markup_never_runs(page, scene):
    page.clock.install()
    with serving(scene.settings.db, web_token=story.TOKEN) as url:
        page.goto(url)
        page.get_by_label("Token").fill(story.TOKEN)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("No posts yet")
        page.wait_for_load_state()
        review(page, "empty")

        story.tell(scene)
        story.rename_all(scene)
        page.clock.fast_forward(15_000)
        page.get_by_role("link", name=story.MARKUP).first.click()
        expect(page.locator("#posts")).to_contain_text(story.MARKUP)
        page.wait_for_load_state()

        page.get_by_label("Why").fill("Half a thought")
        posts = scene.posts("I get nausea from semaglutide", 20, story.RISE.replace(hour=11))
        scene.ingest(posts, live=False)
        refresh(scene.store, story.DATASET, scene.settings)
        page.clock.fast_forward(15_000)
        expect(page.locator("#rise")).to_contain_text("50 reports")
        expect(page.locator("#rise .barlayer .point").first).to_be_attached()
        expect(page.get_by_label("Why")).to_have_value("Half a thought")
        assert page.title().startswith("Signal:")
        expect(page.locator("main img")).to_have_count(0)

    page.clock.fast_forward(15_000)
    expect(page.get_by_text("could not be refreshed")).to_be_visible()
