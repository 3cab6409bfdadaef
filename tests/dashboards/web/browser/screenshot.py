"""Retake the README's picture: `python -m tests.dashboards.web.browser.screenshot DB`."""

import io
import sys

from PIL import Image

from tests.dashboards.web.browser.driving import chromium, serving

if __name__ == "__main__":
    with serving(sys.argv[1]) as url, chromium() as browser:
        page = browser.new_page(viewport={"width": 1240, "height": 800}, device_scale_factor=1.5)
        page.goto(f"{url}&dataset=demo&days=30")
        rankings = page.locator("#rankings > *").first.bounding_box()
        clip = {"x": 0, "y": 0, "width": 1240, "height": rankings["y"] + rankings["height"] + 15}
        picture = Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True)))
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(
        "docs/images/overview.png", optimize=True
    )
