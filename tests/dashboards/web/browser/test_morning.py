"""A reviewer's whole morning, against a real `sidewatch serve`."""

import csv
import io
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from tests.dashboards.web import story
from tests.dashboards.web.browser.driving import (
    downloaded,
    follow,
    look_over,
    press,
    running,
    serving,
    sign_in,
)
from tests.dashboards.web.browser.proxy import tls_proxy

pytestmark = pytest.mark.services


def keys(page, *presses):
    """The last of them leads to another page."""
    for key in presses[:-1]:
        page.keyboard.press(key)
    with page.expect_navigation():
        page.keyboard.press(presses[-1])


def reports_of(page, name):
    page.keyboard.press("/")
    page.keyboard.type(name)
    keys(page, "Enter")
    return page.locator("#counts h2").inner_text()


def test_from_signing_in_through_the_queue_to_the_xml_and_out(page, office):
    story.tell(office)
    with serving(office.settings.db) as url:
        assert "token" not in url
        sign_in(page, url)
        assert reports_of(page, "Ozempic nausea") == "30 reports"

        follow(page, "Cases")
        first, second, third = page.locator(".case").evaluate_all("all => all.map(c => c.id)")[:3]
        focused = page.locator(".case:focus")
        expect(focused).to_have_id(first)

        page.keyboard.press("e")
        page.keyboard.press("Tab")
        page.keyboard.type("throwing up")
        page.locator(f"#{first}").get_by_label("Why correct it").fill("The post means vomiting")
        look_over(page, "queue")
        keys(page, "Enter")
        expect(focused).to_contain_text("semaglutide → vomiting")
        expect(focused).to_contain_text("Corrected by ana")

        page.keyboard.press("j")
        expect(focused).to_have_id(second)
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        page.keyboard.press("c")  # Out of sight, it is only brought back.
        expect(focused).to_be_in_viewport()
        expect(focused).to_have_id(second)
        keys(page, "c")
        expect(focused).to_have_id(third)
        page.keyboard.press("r")
        page.keyboard.type("A joke")
        keys(page, "Enter")
        expect(page.locator("#count h2")).to_contain_text("68 cases")

        assert reports_of(page, "Ozempic nausea") == "28 reports"
        assert reports_of(page, "Ozempic vomiting") == "1 report"

        follow(page, "Cases")
        follow(page, "Confirmed")
        [row] = csv.DictReader(io.StringIO(downloaded(page, "CSV").decode("utf-8-sig")))
        assert (row["case"], row["effect"], row["status"]) == (second, "nausea", "confirmed")
        page.get_by_label("Sender's id").fill("ACME")
        page.get_by_label("Receiver's id").fill("SAFETY")
        press(page, "Prepare the XML")
        look_over(page, "confirmed")
        xml = downloaded(page, "Download the XML of 1 case")
        assert ElementTree.fromstring(xml).tag.endswith("MCCI_IN200100UV01")
        assert second in xml.decode().lower()

        press(page, "Sign out")
        look_over(page, "login")
        page.go_back()
        expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")


def test_signing_in_forms_and_links_work_behind_a_tls_proxy(page, office, tmp_path):
    story.tell(office)
    with tls_proxy(tmp_path) as proxy:
        office.settings = replace(office.settings, public_url=proxy.url)
        with running(office) as proxy.upstream:
            sign_in(page, f"{proxy.url}/signals?days=7")
            assert page.url == f"{proxy.url}/signals?days=7"
            assert [(c["secure"], c["httpOnly"]) for c in page.context.cookies()] == [(True, True)]
            follow(page, "semaglutide → nausea")
            page.get_by_label("Why").fill("Real")
            press(page, "Validate")
            expect(page.locator("#trail")).to_contain_text("ana")
            expect(page.locator("#summary")).to_contain_text(f"{proxy.url}/signals/")
            for path in ("/signals/", "/search?q=Ozempic"):
                page.goto(proxy.url + path)
                assert page.url.startswith(proxy.url)
            press(page, "Sign out")
            assert page.url == f"{proxy.url}/login"
