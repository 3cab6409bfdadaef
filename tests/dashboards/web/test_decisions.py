"""A decision is written once, and never over one that its author has not seen."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from sidewatch.buckets import HOUR
from sidewatch.dashboards.web.outcomes import KEPT_FOR
from sidewatch.desk.accounts import add_account, add_token
from sidewatch.pipeline.judging.backtest import refresh
from tests.alerts.receivers import WebhookReceiver
from tests.dashboards.web import story
from tests.dashboards.web.reading import Page
from tests.dashboards.web.story import DRUG, PAIR, PASSWORD, RISE, bearer, items


@pytest.fixture
def client(scene):
    story.tell(scene)
    return story.client_of(scene)


def paths(client):
    return {signal["concept"]: f"/signals/{signal['id']}" for signal in items(client, "signals")}


def statuses(client):
    return {signal["concept"]: signal["triage"] for signal in items(client, "signals")}


def form_of(client, path, status):
    typed = {"status": status, "who": "Ana", "why": "Known", "whole_event": "true"}
    return Page(client.get(path)).fields(path) | typed


def colleague_validates(client, path):
    decision = {"status": "validated", "who": "Bo", "why": "Looks real"}
    assert client.post(f"/api{path}/triage", json=decision).status_code == 201


@pytest.mark.parametrize("decided", [PAIR, DRUG])
def test_a_decision_made_meanwhile_is_shown_and_not_overwritten(client, decided):
    path = paths(client)[PAIR]
    form = form_of(client, path, "dismissed")
    colleague_validates(client, paths(client)[decided])
    page = Page(client.post(path, data=form))
    assert page.status == 409
    assert "Bo marked" in page.text
    assert "dismissed" not in statuses(client).values()


def test_a_separate_decision_stays_and_shows_in_lists_and_reports(client):
    pair, drug = paths(client)[PAIR], paths(client)[DRUG]
    colleague_validates(client, drug)
    assert "semaglutide was decided on its own, and stays validated" in Page(client.get(pair)).text
    client.post(pair, data=form_of(client, pair, "dismissed"))
    assert (statuses(client)[PAIR], statuses(client)[DRUG]) == ("dismissed", "validated")
    assert "Dismissed 1 related: Validated" in Page(client.get("/signals")).text
    assert "Validated by Bo" in Page(client.get("/report")).text

    for report in (f"{drug}/report", f"/report?concept={DRUG}"):
        own = Page(client.get(report)).text.partition("Related signals")[0]
        assert "Signal: semaglutide Open Patients Validated" in own
        assert "Looks real" in own
        assert "Dismissed" not in own


def test_a_separate_decision_stays_even_if_its_status_is_the_leads(client):
    pair, drug = paths(client)[PAIR], paths(client)[DRUG]
    colleague_validates(client, drug)
    for status in ("validated", "dismissed"):
        client.post(pair, data=form_of(client, pair, status))
    assert [concept for concept, status in statuses(client).items() if status != "dismissed"] == [
        DRUG
    ]


def test_next_to_review_visits_every_waiting_event(scene):
    scene.pass_time(RISE - story.START, live=False)
    for text in ("nausea from semaglutide", "dizziness from metformin", "insomnia from sertraline"):
        scene.ingest(scene.posts(f"I get {text}", 30, RISE + HOUR), live=False)
    refresh(scene.store, "live", scene.settings)
    client = story.client_of(scene)
    visited = [f"/signals/{items(client, 'signals')[0]['id']}"]
    for _ in range(3):
        links = Page(client.get(visited[-1])).elements
        visited += [link["href"] for link in links if link.get("id") == "next"]
    assert len({client.get(f"/api{path}").json()["signal"]["event"] for path in visited}) == 3


def test_a_form_sent_twice_acts_once_and_shows_its_secret_to_its_sender_for_a_while(scene):
    tokens = {}
    for name in ("ana", "bo"):
        add_account(scene.store, name, "admin", PASSWORD, scene.now)
        tokens[name] = bearer(add_token(scene.store, name, "test", scene.now))
    client = story.stranger_of(scene)
    client.headers.update(tokens["ana"])
    form = Page(client.get("/subscriptions")).fields("/subscriptions")
    form["destination"] = WebhookReceiver().url
    with ThreadPoolExecutor() as pool:
        clicks = list(pool.map(lambda _: client.post("/subscriptions", data=form), range(2)))
    assert len(items(client, "subscriptions")) == 1
    assert all("whsec_" in answer.text for answer in (*clicks, client.get(clicks[0].url)))
    assert "whsec_" not in client.get(clicks[0].url, headers=tokens["bo"]).text
    scene.now += KEPT_FOR
    assert "whsec_" not in client.get(clicks[0].url).text


def test_subscriptions_to_one_host_can_be_told_apart(scene):
    client, url = story.client_of(scene), WebhookReceiver().url
    ids = [
        client.post("/api/subscriptions", json={"destination": url + end}).json()["subscription"][
            "id"
        ]
        for end in ("a", "b")
    ]
    page = Page(client.get("/subscriptions"))
    assert all(one in page.text and one in "".join(page.values("data-confirm")) for one in ids)
