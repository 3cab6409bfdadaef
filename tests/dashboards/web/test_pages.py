import pytest
from msgspec.structs import replace

from sidewatch.buckets import HOUR
from sidewatch.dashboards.highlighting import stretches
from sidewatch.pipeline.judging.backtest import refresh
from sidewatch.records import Analysis, Entity
from sidewatch.storage.db.schema import datasets
from tests.alerts.receivers import WebhookReceiver
from tests.dashboards.web import story
from tests.dashboards.web.reading import Page
from tests.dashboards.web.story import DRUG, MARKUP, PAIR, items, pair_signal


def test_the_overview_lists_one_rise_once_and_says_who_drives_it(reader):
    page = Page(reader.get("/"))
    assert "Open signals 1" in page.text
    assert "semaglutide → nausea Open Patients Not reviewed" in page.text
    assert [href for href in page.values("href") if href.startswith("/signals/")] == [
        f"/signals/{pair_signal(reader)['id']}?dataset=story"
    ]
    assert "Simulated" not in page.text


def test_a_chart_marks_its_gap_and_its_signal(reader):
    page = Page(reader.get("/series", params={"concept": PAIR}))
    assert [bar["x"] for bar in page.bars("gap")] == ["60.0%"]
    assert [(bar["x"], bar["height"]) for bar in page.bars("alarm")] == [("95.75%", "100.0%")]
    assert "14 Mar 2026: nothing collected 15 Mar 2026: 0 reports" in page.text
    assert "Gap: nothing collected" in page.text


def test_every_link_leads_somewhere(reader):
    starts = ("/", "/signals", f"/signals/{pair_signal(reader)['id']}", f"/series?concept={DRUG}")
    links = {href for start in starts for href in Page(reader.get(start)).values("href")}
    own = sorted(href for href in links if href.startswith("/"))
    assert len(own) > 30
    assert [href for href in own if reader.get(href).status_code != 200] == []


@pytest.mark.parametrize(
    ("phrase", "answer"),
    [
        ("wegovy", "semaglutide Drug"),
        ("Lipitor", "No post in any dataset has been counted under it"),
        ("Ozempic nausea", "semaglutide → nausea Side effect"),
        ("A1C", "is a test. Only"),
        ("ozmepic", "Did you mean ozempic"),
    ],
)
def test_a_search_opens_the_series_or_says_why_not(reader, phrase, answer):
    assert answer in Page(reader.get("/search", params={"q": phrase})).text


def test_markup_stays_text_on_every_page(scene):
    story.tell(scene)
    story.rename_all(scene)
    client = story.client_of(scene)
    signal = f"/signals/{pair_signal(client)['id']}"
    responses = [
        client.post(signal, data={"status": "validated", "who": MARKUP, "why": MARKUP}),
        client.post("/analyze", data={"text": f"</textarea>{MARKUP} Ozempic gave me nausea"}),
        client.post("/subscriptions", data=dict.fromkeys(("about", "name", "destination"), MARKUP)),
        *map(client.get, ("/", "/signals", "/heatmap", "/report", f"/series?concept={DRUG}")),
        client.get("/search", params={"q": MARKUP}),
        client.get("/signals", params={"concept": MARKUP}),
        client.get("/series", params={"concept": MARKUP}),
        client.get("/", params={"dataset": MARKUP}),
    ]
    for page in map(Page, responses):
        assert "</script><img src=x onerror=" in page.text
        assert page.values("onerror") == []


def test_highlights_keep_every_character_once():
    text = "😵 bad head pain"
    entities = (Entity(6, 15, "head pain", "symptom"), Entity(11, 15, "pain", "symptom"))
    parts = list(stretches(Analysis(text, entities=entities)))
    assert "".join(words for words, _ in parts) == text
    assert [words for words, entity in parts if entity] == ["head pain"]


def test_a_refused_decision_keeps_what_was_typed(reader):
    form = {"status": "dismissed", "who": " ", "why": "A long and careful argument"}
    page = Page(reader.post(f"/signals/{pair_signal(reader)['id']}", data=form))
    assert page.status == 400
    assert "must say who" in page.text
    assert form["why"] in page.text


def test_dismissing_a_rise_takes_it_off_the_open_count(scene):
    story.tell(scene)
    client = story.client_of(scene)
    form = {"status": "dismissed", "who": "Zoë; QA", "why": "Known", "whole_event": "true"}
    page = Page(client.post(f"/signals/{pair_signal(client)['id']}", data=form))
    assert form["who"] in page.values("value")
    assert "Open signals 0" in Page(client.get("/")).text


def test_a_signal_says_whether_its_effect_is_known(scene, tmp_path):
    story.tell(scene)
    client = story.client_of(scene)
    path = f"/signals/{pair_signal(client)['id']}"
    assert "No list of known effects covers this drug" in Page(client.get(path)).text
    for effect, answer in (("nausea", "Is it known? Yes."), ("vomiting", "Is it known? No.")):
        known = tmp_path / f"{effect}.csv"
        known.write_text(f"drug,effect\nOzempic,{effect}\n")
        refresh(scene.store, None, replace(scene.settings, known_effects=str(known)))
        assert answer in Page(client.get(path)).text


def test_the_subscription_form_takes_any_kind_of_name(scene):
    client = story.client_of(scene)
    form = {"destination": WebhookReceiver().url, "driver": "", "digest_hour": ""}
    refused = Page(client.post("/subscriptions", data=form | {"about": "ozmepic"}))
    assert "Did you mean ozempic" in refused.text
    client.post(
        "/subscriptions", data=form | {"about": "Ozempic\r\n\r\nmeasles\r\nZoloft -> nausea"}
    )
    [subscription] = items(client, "subscriptions")
    names = set(subscription["interest"]["subjects"].values())
    assert names == {"semaglutide", "measles", "sertraline → nausea"}


def test_an_empty_store_says_how_to_fill_it(scene):
    client = story.client_of(scene)
    for path in ("/", "/signals", "/heatmap", "/search?q=nausea"):
        assert "sidewatch replay" in Page(client.get(path)).text
    assert client.get("/api/top").status_code == 404


def test_a_dataset_with_nothing_counted_yet_shows_as_unobserved(scene):
    scene.ingest([])
    client = story.client_of(scene)
    page = Page(client.get("/"))
    assert "Time observed 0%" in page.text
    assert "not being judged" in page.text
    assert {client.get(path).status_code for path in ("/signals", "/heatmap", "/report")} == {200}


def test_no_signals_is_not_all_clear_when_collection_has_stopped(scene):
    scene.settle()
    client = story.client_of(scene)
    assert "has collected nothing" not in Page(client.get("/")).text
    assert "Time observed 100%" in Page(client.get("/")).text
    scene.pass_time(HOUR, observed=False)
    assert "collected nothing from bluesky since 12 Mar 2026, 12:00" in Page(client.get("/")).text


def test_simulated_data_says_so_everywhere(scene):
    story.tell(scene)
    with scene.store.write() as connection:
        connection.execute(datasets.update().values(name="demo"))
    client = story.client_of(scene)
    signal = f"/signals/{pair_signal(client)['id']}"
    pages = ("/", "/signals", signal, "/cases", "/heatmap", "/map", f"/series?concept={DRUG}")
    for path in (*pages, "/report", f"/report?concept={DRUG}&periodic=true"):
        assert "Simulated data." in Page(client.get(path)).text
    for path in (f"{signal}/export", f"{signal}/export?format=csv", "/listing"):
        assert "simulated" in client.get(f"/api{path}").text.lower()


def test_a_busy_thread_is_listed_apart_and_a_signal_shows_its_phrases(scene):
    scene.pass_time(story.RISE - story.START, live=False)
    replies = scene.posts("I get dizziness from metformin", 30, story.RISE + HOUR)
    apart = scene.posts("I get nausea from semaglutide, a bad batch", 30, story.RISE + HOUR)
    scene.ingest([*(replace(post, thread="one") for post in replies), *apart], live=False)
    refresh(scene.store, "live", scene.settings)
    client = story.client_of(scene)
    for path in ("/signals", "/report"):
        signals, _, busy = Page(client.get(path)).text.partition("1 busy conversation")
        assert ("metformin" in signals, "metformin → dizziness" in busy) == (False, True)
    assert items(client, "conversations", about="metformin")[0]["authors"] == 30
    page = Page(client.get(f"/signals/{pair_signal(client)['id']}"))
    assert "batch" in page.text.partition("What sets its posts apart")[2][:60]
    assert "batch" not in client.get("/report").text


@pytest.mark.parametrize(
    "query",
    [
        *("days=0", "days=36600&until=1970-01-02", "since=2999-12-30&through=2999-12-31"),
        *("through=9999-12-31", "since=2026-03-10&through=2026-03-01", "page=100000"),
        *("concept=&q=&country=", "concept=%7C&q=%7C&name=%7C", "country=zz&min_score=nan"),
    ],
)
def test_an_odd_address_never_breaks_a_page(reader, query):
    for path in ("/", "/signals", "/cases", "/series", "/search", "/heatmap", "/map", "/report"):
        assert reader.get(f"{path}?concept={DRUG}&{query}").status_code in (200, 400, 404, 422)


def test_the_subscription_form_takes_groupings_countries_and_cases(scene):
    client = story.client_of(scene)
    form = {
        "destination": WebhookReceiver().url,
        "about": "GLP-1\nsuicidality\nflu-like illness\nlack of effect\nSSRI bleeding",
        "countries": "Spain, pt,",
        "serious_cases": "true",
    }
    assert "Subscribed" in Page(client.post("/subscriptions", data=form)).text
    interest = items(client, "subscriptions")[0]["interest"]
    kinds = {concept.partition(":")[0] for concept in interest["subjects"]}
    assert kinds >= {"class", "group", "syndrome", "situation"}
    assert (interest["countries"], interest["cases"]) == (["ES", "PT"], ["serious"])
