"""Every page on real posts, through the real model."""

import gzip
import json
import re
from urllib.parse import urljoin

import pypdfium2
import pytest
from playwright.sync_api import expect

from sidewatch import Monitor
from tests.dashboards.web.browser.driving import downloaded, follow, look_over, press, serving

pytestmark = pytest.mark.services

PROMISES = "links => links.map(link => [link.href, link.dataset.figure])"
# The browser fetches and reads each page, without the cost of drawing it.
BROKEN = """async (promises) => {
  const broken = [];
  for (const [address, figure] of promises) {
    const page = new DOMParser().parseFromString(await (await fetch(address)).text(), "text/html");
    if (!page.querySelector(`data[value="${figure}"]`)) broken.push([address, figure]);
  }
  return broken;
}"""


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
    with serving(folder / "sidewatch.db", known_effects=folder / "known.csv") as link:
        yield link


@pytest.fixture
def url(page, real_posts):
    """Signed in by the link that the server printed."""
    page.goto(real_posts)
    assert "token" not in page.url
    return page.url


def search(page, name):
    page.get_by_role("combobox", name="Search").fill(name)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def printed(page, html, path):
    """Open a report, check that it fits A4, and return the text of its PDF."""
    path.write_bytes(html)
    page.goto(path.as_uri())
    expect(page.locator("mark")).to_have_count(0)
    look_over(page, path.stem)
    words = []
    for sheet in pypdfium2.PdfDocument(page.pdf(prefer_css_page_size=True)):
        assert [round(side) for side in sheet.get_size()] == [595, 842]
        text = sheet.get_textpage()
        assert max(text.get_rect(n)[2] for n in range(text.count_rects())) < 595 - 35
        words.append(text.get_text_range())
    return " ".join(words)


@pytest.mark.parametrize("period", ["", "days=1", "days=all"])
@pytest.mark.parametrize(("dataset", "subject"), [("news", "ebola"), ("patients", "SSRI")])
def test_every_figure_leads_to_the_same_figure(page, url, dataset, subject, period):
    promises = set()
    for path in ("?", "signals?", "heatmap?", "heatmap?classes=1&groups=1&", "map?", "series?"):
        concept = f"&concept={subject}" * (path == "series?")
        page.goto(urljoin(url, f"{path}dataset={dataset}&{period}{concept}"))
        promises |= set(map(tuple, page.locator("a[data-figure]").evaluate_all(PROMISES)))
    assert len(promises) > 10
    assert page.evaluate(BROKEN, sorted(map(list, promises))) == []


def test_from_an_outbreak_to_its_map_and_a_report_on_paper(page, url, tmp_path):
    ebola = page.locator("li.signal", has_text=re.compile("ebola", re.I)).first
    expect(ebola).to_contain_text(re.compile("Open.*News or discussion.*Not reviewed", re.S))
    look_over(page, "overview")
    with page.expect_navigation():
        ebola.get_by_role("link").click()
    expect(page.locator("#posts mark", has_text=re.compile("ebola", re.I)).first).to_be_visible()
    page.get_by_label("Why").fill("Coverage of West Africa; no patient reports.")
    page.get_by_label("Your name").fill("Duty analyst")
    press(page, "Dismiss")
    expect(page.get_by_label("Your name")).to_have_value("Duty analyst")
    look_over(page, "signal")
    report = downloaded(page, "Download report")

    follow(page, "Signals")
    look_over(page, "signals")
    page.goto(urljoin(url, "map?concept=ebola"))
    expect(page.locator("#map")).to_contain_text("have no country")
    look_over(page, "map")
    follow(page, "Liberia")
    expect(page.get_by_role("heading", level=1)).to_contain_text("in Liberia")
    assert "Coverage of West Africa" in printed(page, report, tmp_path / "report.html")


def test_from_a_brand_name_to_its_class_its_cases_and_a_periodic_report(page, url, tmp_path):
    follow(page, "patients")
    page.get_by_label("First day").fill("2010-01-01")
    press(page, "Show")
    page.keyboard.press("/")
    page.keyboard.type("Zoloft")
    expect(page.locator("#suggestions option[value=sertraline]")).to_be_attached()
    search(page, "Zoloft")
    expect(page.get_by_role("heading", level=1)).to_have_text("sertraline")
    assert "since=2010-01-01" in page.url
    expect(page.locator("#pairs")).to_contain_text("Not on the known list")
    look_over(page, "series")

    follow(page, "SSRIs")
    expect(page.locator("#members")).to_contain_text("fluoxetine")
    look_over(page, "class")
    report = downloaded(page, "Periodic report")
    for name in ("Heat map", "Cases", "Subscriptions", "Analyse"):
        follow(page, name)
        look_over(page, name.lower().replace(" ", ""))
    assert "Reactions by body system" in printed(page, report, tmp_path / "periodic.html")


def test_the_api_can_be_tried_from_its_documentation(page, url):
    follow(page, "API")
    page.get_by_text("/api/datasets", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"patients"')
