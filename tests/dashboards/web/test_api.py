import codecs
import re

import pytest

from sidewatch.buckets import DAY
from tests.alerts.receivers import PASSWORD, WebhookReceiver
from tests.alerts.scene import START, Scene
from tests.dashboards.web import story
from tests.dashboards.web.story import (
    CAMPAIGN,
    DRUG,
    MARKUP,
    OUTAGE,
    PAIR,
    RISE,
    items,
    pair_signal,
)


def by_day(points):
    return {point["bucket"][:10]: point for point in points}


def day(time):
    return f"{time:%Y-%m-%d}"


def test_a_replayed_datasets_last_day_is_its_today(reader):
    week = items(reader, "counts", concept=DRUG, days=7)
    assert list(by_day(week)) == [day(RISE - back * DAY) for back in range(6, -1, -1)]
    assert (week[-1]["posts"], week[-1]["reports"]) == (34, 34)
    assert week[-1]["reports_expected"] < week[-1]["reports_limit"] < 34


def test_a_gap_is_null_and_a_quiet_day_is_zero(reader):
    days = by_day(items(reader, "counts", concept=PAIR))
    assert (days[day(OUTAGE)]["posts"], days[day(OUTAGE)]["observed"]) == (None, 0)
    assert (days[day(OUTAGE + DAY)]["posts"], days[day(OUTAGE + DAY)]["observed"]) == (0, 1)
    hours = items(reader, "volume", bucket="hour", since=day(OUTAGE), until=day(OUTAGE + DAY))
    assert [hour["posts"] for hour in hours] == [None] * 24


@pytest.mark.parametrize("name", ["Ozempic", "WEGOVY", "semaglutide", "ozem", "glutid"])
def test_a_drug_is_found_by_any_name_or_part_of_one(reader, name):
    assert items(reader, "series", q=name)[0]["concept"] == DRUG


@pytest.mark.parametrize("phrase", ["%", "_", "' OR '1'='1", MARKUP])
def test_a_search_is_not_sql(reader, phrase):
    assert items(reader, "series", q=phrase) == []


def test_a_campaign_has_many_posts_but_neither_reports_nor_a_rise(reader):
    top = {row["name"]: (row["posts"], row["reports"]) for row in items(reader, "top", kind="pair")}
    assert top == {"metformin → dizziness": (40, 1), "semaglutide → nausea": (30, 30)}
    assert items(reader, "top", kind="pair", by="reports")[0]["concept"] == PAIR
    assert {row["concept"] for row in items(reader, "rising", days=7)} == {
        PAIR,
        "symptom:nausea",
        DRUG,
    }
    copied = by_day(items(reader, "counts", concept="symptom:dizziness"))[day(CAMPAIGN)]
    assert (copied["posts"], copied["texts"]) == (40, 1)


def test_an_outage_does_not_make_the_days_after_it_rise(reader):
    after = {"since": day(OUTAGE + DAY), "until": day(OUTAGE + 3 * DAY)}
    assert items(reader, "rising", **after) == []


def test_the_heat_map_counts_reports_and_marks_signals(reader):
    heat = reader.get("/api/heatmap").json()
    assert list(heat["drugs"].values()) == ["semaglutide", "metformin"]
    assert list(heat["effects"].values()) == ["nausea", "dizziness"]
    cells = [[cell and (cell["reports"], cell["signal"]) for cell in row] for row in heat["cells"]]
    assert cells == [[(30, True), None], [None, (1, False)]]


@pytest.mark.parametrize(
    "path",
    [
        "series?",
        f"counts?concept={DRUG}",
        "volume?",
        "top?kind=drug",
        "rising?days=7",
        "signals?",
        "disproportionality?",
        f"posts?concept={PAIR}",
    ],
)
def test_following_next_gives_every_item_once(reader, path):
    whole = reader.get(f"/api/{path}&limit=1000").json()
    assert len(whole["items"]) > 1
    assert whole["next"] is None
    paged, address = [], f"/api/{path}&limit={len(whole['items']) // 2}"
    while address:
        page = reader.get(address).json()
        paged += page["items"]
        address = page["next"]
    assert paged == whole["items"]


@pytest.mark.parametrize(
    ("path", "parameter", "name", "concept"),
    [
        *((path, "concept", "Ozempic", DRUG) for path in ("counts", "posts")),
        *((path, "concept", "Ozempic nausea", PAIR) for path in ("counts", "posts")),
        *((p, "about", "semaglutide", DRUG) for p in ("top", "signals", "disproportionality")),
    ],
)
def test_any_name_does_for_an_id(reader, path, parameter, name, concept):
    found = items(reader, path, **{parameter: name})
    assert found == items(reader, path, **{parameter: concept}) != []


def test_signals_can_be_filtered(reader):
    assert len({signal["event"] for signal in items(reader, "signals", open=True)}) == 1
    about = {signal["concept"] for signal in items(reader, "signals", about=DRUG)}
    assert about > {DRUG, PAIR}
    assert all(concept.startswith(DRUG) for concept in about)
    assert items(reader, "signals", driver="news") == []
    assert items(reader, "signals", triage="dismissed") == []
    assert items(reader, "signals", until=day(RISE)) == []


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("top?dataset=nope", 404, "There are: story"),
        ("counts?concept=Lipitor", 404, "No post in story mentions atorvastatin"),
        ("counts?concept=ozmepic", 404, "Did you mean ozempic"),
        ("top?about=ozmepic", 404, "Did you mean ozempic"),
        ("counts?concept=A1C", 400, "is a test. Only"),
        ("nothing", 404, "Not Found"),
        ("analyze", 405, "Not Allowed"),
        ("signals/nope", 404, "No signal has"),
        ("top?limit=1001", 422, "limit"),
        ("top?since=yesterday", 422, "since"),
        ("top?until=0001-01-01", 400, "from 1970"),
        ("top?since=2027-01-01", 400, "before the dataset story ends"),
        ("volume?since=2100-01-01&until=2900-01-01", 400, "at most 36,600 days"),
        ("volume?bucket=hour&since=2020-01-01&until=2021-01-01", 400, "at most 31 days"),
        ("series?q=%00", 400, "NUL"),
    ],
)
def test_a_bad_request_is_told_its_cause(reader, path, status, cause):
    response = reader.get(f"/api/{path}")
    assert response.status_code == status
    assert cause in response.json()["detail"]


def test_openapi_describes_every_route_and_the_records_that_they_return(reader):
    response = reader.get("/api/openapi.json")
    schemas = response.json()["components"]["schemas"]
    assert set(re.findall(r'#/components/schemas/([^"]+)', response.text)) <= set(schemas)
    for methods in response.json()["paths"].values():
        assert all(operation["description"] for operation in methods.values())
    assert set(schemas["ListedSignal"]["properties"]) == set(pair_signal(reader))


def test_a_decision_goes_on_the_trail_of_one_signal_or_of_its_event(store_url):
    with Scene(store_url) as scene:
        story.tell(scene)
        client = story.client_of(scene)
        path = f"/api/signals/{pair_signal(client)['id']}"
        decision = {"status": "under review", "who": "QA", "why": MARKUP}

        assert client.post(f"{path}/triage", json=decision).status_code == 201
        assert [s["concept"] for s in items(client, "signals", triage="under review")] == [PAIR]

        decision |= {"status": "validated", "whole_event": True}
        assert client.post(f"{path}/triage", json=decision | {"why": " "}).status_code == 400
        assert items(client, "signals", triage="validated") == []
        client.post(f"{path}/triage", json=decision)
        assert {signal["triage"] for signal in items(client, "signals")} == {"validated"}
        trail = client.get(path).json()["trail"]
        assert [(d["status"], d["why"]) for d in trail] == [
            ("under review", MARKUP),
            ("validated", MARKUP),
        ]


def test_a_signal_exports_with_its_posts(reader):
    path = f"/api/signals/{pair_signal(reader)['id']}/export"
    assert len(reader.get(path).json()["evidence"]) == 30
    table = reader.get(path, params={"format": "csv"})
    assert table.text.count("I get nausea") == 30
    assert table.content.startswith(codecs.BOM_UTF8)
    assert table.headers["content-disposition"].startswith("attachment")


def test_a_subscription_is_added_tested_and_removed_without_showing_its_destination(scene):
    client = story.client_of(scene)
    with WebhookReceiver() as receiver:
        wanted = {"destination": receiver.url, "drugs": ["Ozempic"]}
        refused = client.post("/api/subscriptions", json=wanted | {"serious": receiver.url})
        added = client.post("/api/subscriptions", json=wanted).json()
        receiver.secret = added["signing_secret"]
        path = f"/api/subscriptions/{added['subscription']['id']}"
        assert client.post(f"{path}/test").status_code == 200
        assert len(receiver.received) == 1
    listed = client.get("/api/subscriptions")
    assert listed.json()["items"][0]["interest"]["subjects"] == {DRUG: "semaglutide"}
    assert refused.status_code == 422
    assert PASSWORD not in listed.text + refused.text
    assert receiver.secret not in listed.text
    assert client.post(f"{path}/test").status_code == 502
    assert [client.delete(path).status_code for _ in range(2)] == [200, 404]
    assert items(client, "subscriptions") == []


def test_texts_are_analysed_up_to_the_stated_limits(scene):
    client = story.client_of(scene)
    [analysis] = client.post("/api/analyze", json={"texts": ["Ozempic gave me nausea"]}).json()
    assert [entity["name"] for entity in analysis["entities"]] == ["semaglutide", "nausea"]
    assert client.post("/api/analyze", json={"texts": ["a"] * 101}).status_code == 422
    assert client.post("/api/analyze", json={"texts": ["a" * 40_001]}).status_code == 422
    too_large = client.post("/api/analyze", json={"texts": ["a" * 2_000_000]})
    assert (too_large.status_code, list(too_large.json())) == (413, ["detail"])
    half_an_emoji = b'{"texts": ["nausea \\ud83d"]}'
    headers = {"content-type": "application/json"}
    assert client.post("/api/analyze", content=half_an_emoji, headers=headers).status_code == 422


def test_a_live_datasets_today_is_the_clocks(scene):
    scene.pass_time(2 * DAY)
    scene.tick()
    scene.pass_time(2.5 * DAY, observed=False)
    days = items(story.client_of(scene), "counts", concept=DRUG)
    assert days[0]["bucket"].startswith(day(START))
    assert [point["posts"] for point in days] == [4, 4, None, None, None]
