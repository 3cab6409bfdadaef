"""Every form under a double click, a reload, Back and a session that has ended."""

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from sidewatch.alerts.subscribing import list_subscriptions
from sidewatch.desk.signing_in import SESSION
from sidewatch.storage.cases.tables import reviews
from sidewatch.storage.signals.triage import triage_trail
from tests.alerts.receivers import WebhookReceiver
from tests.dashboards.web import story
from tests.dashboards.web.browser.driving import NARROW, follow, press, running, sign_in

pytestmark = pytest.mark.services

SEND = """button => fetch(
  button.getAttribute("formaction") ?? button.form.action,
  {method: "POST", body: new URLSearchParams(new FormData(button.form, button))},
)"""


@pytest.fixture
def url(page, office):
    story.tell(office)
    with running(office) as url:
        sign_in(page, url)
        yield url


def rows(office, table):
    with office.store.read() as connection:
        return len(connection.execute(table.select()).all())


def mistreat(page, office, button, typed, *, acts, shows, unfold=None):
    """Send a form after its session has ended, and then again, twice, reloaded and revisited."""

    def field(label):
        return page.get_by_label(label).first

    def open_up():
        if unfold:
            page.locator(f"{unfold} summary").first.click()

    before = acts()
    open_up()
    for label, value in typed.items():
        field(label).fill(value)
    office.now += SESSION
    press(page, button)
    expect(page.get_by_text("nothing was saved")).to_be_visible()
    sign_in(page)
    assert acts() == before
    open_up()
    for label, value in typed.items():
        expect(field(label)).to_have_value(value)

    # Two submissions, each of which reaches the server, as in two slow clicks.
    send = page.get_by_role("button", name=button, exact=True).first
    send.evaluate(SEND)
    once = acts()
    with page.expect_navigation():
        send.dblclick()
    expect(page.locator("body")).to_contain_text(shows)
    page.reload()
    expect(page.locator("body")).to_contain_text(shows)
    follow(page, "Heat map")
    page.go_back()
    expect(page.locator("body")).to_contain_text(shows)
    assert acts() == once
    return once - before


def test_deciding_on_a_signal(page, office, url):
    follow(page, "semaglutide → nausea")
    page.get_by_role("checkbox", name="related").uncheck()
    page.get_by_label("Why").fill("Half a thought")
    follow(page, "Older")
    expect(page.get_by_label("Why")).to_have_value("Half a thought")
    how = {"acts": lambda: rows(office, triage_trail), "shows": "Saved as validated"}
    assert mistreat(page, office, "Validate", {"Why": "A whole one"}, **how) == 1
    expect(page.get_by_label("Why")).to_have_value("")


def test_reviewing_cases_and_preparing_their_xml(page, office, url):
    def acts():
        return rows(office, reviews)

    for button, unfold, typed, shows in (
        ("Confirm", None, {}, "Confirmed the case"),
        ("Reject the case", ".reject", {"Why reject it": "A joke"}, "Rejected the case"),
        ("Save the correction", ".correct", {"Why correct it": "So"}, "Corrected the case"),
    ):
        page.goto(f"{url}/cases")
        if unfold == ".correct":
            page.locator("[name=effect-0]").first.evaluate("field => field.value = 'vomiting'")
        assert mistreat(page, office, button, typed, acts=acts, shows=shows, unfold=unfold) == 1
    page.goto(f"{url}/cases?status=confirmed")
    parties = {"Sender's id": "ACME", "Receiver's id": "SAFETY"}
    mistreat(page, office, "Prepare the XML", parties, acts=acts, shows="Download the XML")


def test_subscribing_testing_and_removing(page, office, url):
    def subscriptions():
        return len(list_subscriptions(office.store))

    page.on("dialog", lambda question: question.accept())
    follow(page, "Subscriptions")
    with WebhookReceiver() as receiver:
        typed = {"About": "Ozempic", "Send to": receiver.url}
        assert mistreat(page, office, "Subscribe", typed, acts=subscriptions, shows="whsec_") == 1
        receiver.secret = page.locator("#secret").inner_text()
        how = {"acts": lambda: len(receiver.received), "shows": "was delivered"}
        assert mistreat(page, office, "Send a test", {}, **how) == 1
    assert mistreat(page, office, "Remove", {}, acts=subscriptions, shows="is removed") == -1


def test_analysing_a_post(page, office, url):
    follow(page, "Analyse")
    typed = {"Post": "😵\nOzempic gave me nausea"}
    mistreat(page, office, "Analyse", typed, acts=int, shows="adverse effect of Ozempic")
    expect(page.locator(".post mark")).to_have_text(["Ozempic", "nausea"])


def test_a_refused_sign_in_is_not_sent_again_by_a_reload(page, url):
    press(page, "Sign out")
    page.get_by_label("Name").fill("ana")
    page.get_by_label("Password").fill("not the password")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("do not match")
    assert page.reload().request.method == "GET"


def test_signing_out_and_in_by_double_clicks(page, url):
    with page.expect_navigation():
        page.get_by_role("button", name="Sign out").dblclick()
    page.get_by_label("Name").fill("ana")
    page.get_by_label("Password").fill(story.PASSWORD)
    with page.expect_navigation():
        page.get_by_role("button", name="Sign in").dblclick()
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")


def test_enter_decides_nothing_and_a_refusal_shows_on_a_phone(page, scene):
    story.tell(scene)
    scene.settings = replace(scene.settings, web_token=story.TOKEN)
    page.set_viewport_size(NARROW)
    with running(scene) as url:
        page.goto(f"{url}/?token={story.TOKEN}")
        follow(page, "semaglutide → nausea")
        page.get_by_label("Why").fill(" ")
        page.get_by_label("Your name").fill("Ana")
        sent = []
        page.on("request", lambda request: sent.append(request.method))
        page.keyboard.press("Enter")
        press(page, "Dismiss")
        assert sent.count("POST") == 1
        page.get_by_label("Why").scroll_into_view_if_needed()
        expect(page.get_by_role("alert")).to_be_in_viewport()
        expect(page.get_by_role("alert")).to_contain_text("must say why")
