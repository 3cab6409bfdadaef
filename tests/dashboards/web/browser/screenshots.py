"""Retake the manual's pictures: `python -m tests.dashboards.web.browser.screenshots DEMO_DB`."""

import io
import sys
from urllib.parse import urljoin

from PIL import Image

from tests.dashboards.web.browser.driving import chromium, follow, press, serving

WIDTH = 1240
POST = "Week 2 on Zoloft and I can't sleep. No nausea, at least."


def save(page, name, last):
    """The page from its top to just below the element `last`."""
    box = last.bounding_box()
    clip = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + 12}
    picture = Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True)))
    small = picture.quantize(256, Image.Quantize.MAXCOVERAGE)
    small.save(f"docs/images/{name}.png", optimize=True)


def take_pictures(page, url):
    page.goto(f"{url}&dataset=demo&days=30")
    save(page, "overview", page.locator("#rankings > *").first)

    for name, title in {"signal": "montelukast → nightmares", "outbreak": "in Portugal"}.items():
        page.goto(urljoin(url, "/signals"))
        with page.expect_navigation():
            page.get_by_role("link", name=title).first.click()
        save(page, name, page.locator("#rise"))

    page.goto(urljoin(url, "/cases"))
    save(page, "cases", page.locator("#queue > *").nth(1))

    page.goto(urljoin(url, "/map"))
    follow(page, "flu-like illness")
    save(page, "map", page.locator("#map"))

    page.goto(urljoin(url, "/analyze"))
    page.get_by_label("Post").fill(POST)
    press(page, "Analyse")
    save(page, "analyse", page.locator("section.card").last)


if __name__ == "__main__":
    with serving(sys.argv[1]) as url, chromium() as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=1.5)
        page.set_default_timeout(120_000)
        take_pictures(page, url)
