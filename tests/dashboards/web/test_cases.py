"""The queue, the case routes of the API, and the periodic report."""

import csv
import io
import json
from xml.etree import ElementTree

import openpyxl
import pytest
from click.testing import CliRunner
from httpx import Response

from sidewatch.buckets import HOUR
from sidewatch.cli import sidewatch
from sidewatch.errors import SidewatchError
from sidewatch.records import Analysis, Deletion, Entity, Post, Relation
from tests.dashboards.web import story
from tests.dashboards.web.reading import Page
from tests.dashboards.web.story import DRUG, MARKUP, PAIR, RISE, items

FORMULA = "=1+1 I get insomnia from sertraline"
PARTIES = {"sender": "ACME", "receiver": "SAFETY", "sender_country": "GB"}


@pytest.fixture
def client(scene):
    story.tell(scene)
    scene.ingest([Post("formula", FORMULA, RISE + 20 * HOUR, "someone")], live=False)
    return story.client_of(scene)


def reports(client, concept):
    return int(Page(client.get("/series", params={"concept": concept})).figures()[0])


def first_case(client, **wanted):
    return items(client, "cases", **wanted)[0]["id"]


def review(client, case, verdict, **fields):
    form = {"case": case, "verdict": verdict, "who": "Ana", "back": "/cases", **fields}
    return Page(client.post(f"/cases/{case}", data=form))


@pytest.mark.parametrize(
    ("query", "cases"),
    [
        ("", 70),
        ("drug=Ozempic&effect=&situation=&serious=&country=&min_score=", 30),
        ("drug=GLP-1", 30),
        ("name=metformin dizziness", 40),
        ("serious=true", 0),
        ("status=confirmed", 0),
        ("days=1", 30),
    ],
)
def test_the_queue_and_its_listing_are_filtered_alike(reader, query, cases):
    page = Page(reader.get(f"/cases?{query}"))
    assert page.figures() == [str(cases)]
    [listing] = (href for href in page.values("href") if href.endswith("format=csv"))
    assert len(list(csv.DictReader(io.StringIO(reader.get(listing).text)))) == cases


def test_a_misspelt_filter_is_explained_beside_the_filters(reader):
    page = Page(reader.get("/cases?drug=ozmepic"))
    assert "Did you mean ozempic" in page.text
    assert "ozmepic" in page.values("value")


def test_a_rejection_leaves_the_counts_and_a_correction_moves_them(client):
    rejected, corrected = (case["id"] for case in items(client, "cases", drug=DRUG)[:2])
    assert rejected not in review(client, rejected, "reject", why="A joke").values("id")
    assert reports(client, PAIR) == 29

    row = {"row-0": "0", "drug-0": "Ozempic", "effect-0": "vomiting", "serious-0": "hospital"}
    page = review(client, corrected, "correct", why=MARKUP, **row, **{"drug-1": "", "effect-1": ""})
    assert [e["id"] for e in page.elements if "data-current" in e] == [corrected]
    assert "semaglutide → vomiting Hospital" in page.text
    assert (MARKUP in page.text, page.values("onerror")) == (True, [])
    assert (reports(client, PAIR), reports(client, "Ozempic vomiting")) == (28, 1)


def test_a_case_that_a_colleague_has_just_decided_comes_back_unchanged(client):
    case = first_case(client)
    decision = {"verdict": "confirm", "who": "Bo"}
    assert client.post(f"/api/cases/{case}/review", json=decision).json()["status"] == "confirmed"
    page = review(client, case, "reject", why="My reasons", seen=0)
    assert (page.status, "Bo confirmed this case" in page.text) == (409, True)
    assert [e["id"] for e in page.elements if "data-current" in e] == [case]
    assert "My reasons" in page.values("value")
    assert [entry["who"] for entry in client.get(f"/api/cases/{case}/trail").json()] == ["Bo"]


def test_a_post_that_was_edited_behind_the_page_is_not_confirmed(client, scene):
    [shown] = items(client, "cases", drug="sertraline")[:1]
    assert shown["version"] in Page(client.get(f"/cases/{shown['id']}")).values("value")
    at = RISE + 20 * HOUR
    edit = Post("formula", f"{FORMULA} too", at, "someone", edited_at=at + HOUR)
    scene.ingest([edit], live=False)
    page = review(client, shown["id"], "confirm", seen=0, version=shown["version"])
    assert (page.status, "changed since they were shown" in page.text) == (409, True)


def test_a_deleted_case_shows_its_trail_and_no_text(client, scene):
    case = first_case(client, drug="sertraline")
    review(client, case, "confirm")
    assert json.loads(client.get("/api/labels").text)["text"] == FORMULA
    scene.ingest([Deletion("formula")], live=False)
    text = Page(client.get(f"/cases/{case}")).text
    assert ("Confirmed by Ana" in text, "insomnia" in text) == (True, False)
    assert client.get(f"/api/cases/{case}").status_code == 404


def test_no_cell_of_a_listing_runs_as_a_formula(client):
    table, book = (client.get(f"/api/listing?drug=Zoloft&format={f}") for f in ("csv", "xlsx"))
    [row] = csv.DictReader(io.StringIO(table.content.decode("utf-8-sig")))
    assert (row["case"][0], row["text"]) == ("c", f"'{FORMULA}")
    cells = [c for line in openpyxl.load_workbook(io.BytesIO(book.content)).active for c in line]
    assert [cell.data_type for cell in cells if FORMULA in str(cell.value)] == ["s"]


def test_confirmed_cases_become_xml_with_the_notices_shown(client):
    case = first_case(client)
    assert client.post("/api/e2b", json={"cases": [case], **PARTIES}).status_code == 400
    review(client, case, "confirm")
    page = Page(client.post("/e2b", data={"back": "/cases?status=confirmed", **PARTIES}))
    [link] = (href for href in page.values("href") if href.startswith("/e2b?"))
    batch = client.post("/api/e2b", json={"cases": [case], **PARTIES}).json()
    assert batch["notices"]
    assert all(notice in page.text for notice in batch["notices"])
    assert ElementTree.fromstring(client.get(link).content).tag.endswith("MCCI_IN200100UV01")


def test_a_drug_from_context_is_marked_as_such(scene):
    analysis = Analysis(
        "It gave me nausea",
        adr=True,
        voice="personal",
        entities=(
            Entity(11, 17, "nausea", "symptom", "symptom:nausea", "nausea"),
            Entity(0, 0, "", "drug", DRUG, "semaglutide", from_context=True),
        ),
        relations=(Relation("adverse_effect", 1, 0),),
    )
    story.store_analysed(scene, analysis)
    client = story.client_of(scene)
    for path, mark in (("/cases", "Drug"), (f"/series?concept={PAIR}", "semaglutide,")):
        page = Page(client.get(path))
        assert f"{mark} from context" in page.text
        assert "drug: semaglutide" not in page.values("title")


def test_the_periodic_report_sets_a_period_against_all_time(client, scene, tmp_path):
    scene.ingest(scene.posts("I get nausea from semaglutide", 2, RISE - 99 * HOUR), live=False)
    case = first_case(client, drug=DRUG)
    row = {"row-0": "0", "drug-0": "Ozempic", "effect-0": "nausea", "serious-0": "hospital"}
    review(client, case, "correct", why="Admitted", **row)
    (tmp_path / "known.csv").write_text("drug,effect\nOzempic,vomiting\n")

    def written(*options):
        arguments = ["report", "--db", scene.settings.db, "-o", str(tmp_path / "periodic.html")]
        CliRunner().invoke(sidewatch, [*arguments, *options], catch_exceptions=False)
        return Page(Response(200, text=(tmp_path / "periodic.html").read_text("utf-8"))).text

    known = "--known-effects", str(tmp_path / "known.csv")
    text = written("--periodic", "GLP-1", "--since", str(RISE.date()), *known)
    assert "Cases 30 32 in all time Serious 1 1 in all time" in text
    assert "nausea Not on the known list 30 1 32 1" in text
    assert f"{case} 21 Mar 2026 semaglutide → nausea Hospital" in text
    assert "Not reviewed" in text.partition("Signals and decisions")[2]
    assert "Method and limits" in text
    assert "I get" not in text
    assert "I get" in written("--periodic", "Ozempic", "--with-text")
    with pytest.raises(SidewatchError, match="one drug or class"):
        written("--periodic", "nausea")

    asked = {"drug": "Ozempic", "days": 1}
    assert client.get("/api/periodic", params=asked).json()["table"]["cases"]["period"] == 30
