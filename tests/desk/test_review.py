import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from sidewatch import AccountRemoval, Correction, Deletion, SidewatchError
from sidewatch.desk.cases.reviewing import CaseChangedError
from sidewatch.storage.db import expiry
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.db.retention import expire_history
from tests.desk.clinic import NOON, Script, reading

TEXT, PAIR = "Ozempic made me queasy, zebra", ("Ozempic", "queasy")
NAUSEA, VOMITING = "semaglutide → nausea", "semaglutide → vomiting"
AS_VOMITING = [Correction(drug="semaglutide", effect="vomiting", serious="hospital", row=0)]
BY_ANN = {"who": "ann", "why": "read it"}


def actions(clinic, case):
    return [entry.action for entry in clinic.monitor.case_trail(case)]


def expire(clinic, days):
    expiry.expire(clinic.store, clinic.settings, datetime.now(UTC) + timedelta(days))


@pytest.mark.parametrize("keep_text", [True, False])
def test_a_rejected_case_leaves_the_counts_until_it_is_confirmed(clinic, keep_text):
    case = clinic.tell(TEXT, PAIR, keep_text=keep_text)
    before = clinic.monitor.counts()

    assert clinic.monitor.review(case, "reject", **BY_ANN).status == "rejected"
    assert clinic.monitor.counts() == []

    confirmed = clinic.monitor.review(case, "confirm", who="bob")
    assert clinic.monitor.counts() == before
    assert [(entry.action, entry.who) for entry in confirmed.trail] == [
        ("rejected", "ann"),
        ("confirmed", "bob"),
    ]
    assert (confirmed.analysis is not None) == keep_text


@pytest.mark.parametrize("keep_text", [True, False])
def test_a_correction_changes_the_counts_and_outlasts_a_new_model(clinic, keep_text):
    case = clinic.tell(TEXT, PAIR, keep_text=keep_text)
    [entry] = clinic.monitor.review(case, "correct", rows=AS_VOMITING, **BY_ANN).trail
    assert entry.change == f"Removed {NAUSEA}. Added {VOMITING} (serious: hospital)."
    counts = clinic.monitor.counts()
    assert {(c.name, c.serious) for c in counts if c.kind in ("pair", "symptom")} == {
        (VOMITING, 1),
        ("vomiting", 1),
    }

    clinic.ingest(clinic.posts[case], keep_text=keep_text)
    clinic.model = Script("second", {TEXT: reading(TEXT)})
    clinic.rescore()
    assert clinic.monitor.counts() == counts
    clinic.model = Script("third", {TEXT: reading(TEXT)})
    clinic.ingest(clinic.posts[case])
    assert clinic.monitor.counts() == counts
    assert clinic.listed(serious=True) == [("semaglutide", "vomiting")]


def test_a_link_can_be_moved_added_and_removed(clinic):
    text = "on Ozempic and Zoloft: nausea, a headache, and a rash"
    case = clinic.tell(
        text, ("Ozempic", "nausea"), ("Ozempic", "headache"), also=[("Zoloft", "drug")]
    )
    rows = [
        Correction(drug="sertraline", effect="nausea", row=0),
        Correction(drug="Ozempic", effect="rash"),
        Correction(drug="Ozempic", situation="overdose"),
    ]

    corrected = clinic.monitor.review(case, "correct", rows=rows, **BY_ANN)

    assert [(row.drug_words, row.effect_words, row.situation) for row in corrected.rows] == [
        ("Zoloft", "nausea", None),
        ("Ozempic", "rash", None),
        ("Ozempic", None, "overdose"),
    ]
    assert set(clinic.pairs()) == {
        "sertraline → nausea",
        "semaglutide → rash",
        "semaglutide → overdose",
    }
    assert clinic.monitor.counts("headache")[0].reactions == 0


def test_correcting_one_rows_drug_leaves_the_other_row_alone(new_clinic):
    clinic = new_clinic()
    case = clinic.tell("Ozempic: nausea and rash", ("Ozempic", "nausea"), ("Ozempic", "rash"))
    nausea, rash = (Correction.keeping(r, i) for i, r in enumerate(clinic.monitor.case(case).rows))
    clinic.monitor.review(case, "correct", rows=[replace(nausea, drug="metformin"), rash], **BY_ANN)
    assert clinic.listed() == [("metformin", "nausea"), ("semaglutide", "rash")]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "Reject it instead"),
        ([Correction(drug="semaglutide", effect="nausea", row=0)], "changes nothing"),
        ([Correction(drug="semaglutide", effect="vomitting blod", row=0)], "is called"),
        ([Correction(drug="semaglutide", effect="rash", row=3)], "no such row"),
        ([Correction(drug="semaglutide", row=0)], "needs both"),
        ([Correction(drug="semaglutide", effect="rash", serious="very")], "very"),
        ([Correction(drug="symptom:nausea", effect="rash")], "drug"),
    ],
)
def test_a_correction_that_means_nothing_writes_nothing(new_clinic, rows, cause):
    clinic = new_clinic()
    case = clinic.tell(TEXT, PAIR)
    with pytest.raises(SidewatchError, match=cause):
        clinic.monitor.review(case, "correct", rows=rows, **BY_ANN)
    assert (actions(clinic, case), clinic.pairs()) == ([], {NAUSEA: 1})


def test_an_edit_reopens_the_case(clinic):
    case = clinic.tell(TEXT, PAIR)
    clinic.monitor.review(case, "reject", **BY_ANN)
    post = clinic.posts[case]

    edit = {"id": post.id, "created_at": post.created_at, "edited_at": NOON + timedelta(hours=1)}
    assert clinic.tell("Ozempic gave me a rash", ("Ozempic", "rash"), **edit) == case

    assert (clinic.monitor.case(case).status, clinic.pairs()) == ("new", {"semaglutide → rash": 1})
    clinic.monitor.review(case, "confirm", who="ann")
    clinic.ingest(replace(post, text="never mind", edited_at=NOON + timedelta(hours=2)))
    assert clinic.listed() == []
    assert actions(clinic, case) == ["rejected", "reopened", "confirmed", "reopened"]


@pytest.mark.parametrize("removal", [Deletion("1"), AccountRemoval("ann")])
def test_a_deletion_leaves_only_the_trail(clinic, removal):
    case = clinic.tell(TEXT, PAIR, author="ann")
    clinic.monitor.review(case, "confirm", who="ann")

    clinic.ingest(removal)
    clinic.ingest(removal, clinic.posts[case])

    assert (clinic.listed(), clinic.monitor.counts()) == ([], [])
    assert actions(clinic, case) == ["confirmed", "deleted"]
    with pytest.raises(SidewatchError, match="gone with its post"):
        clinic.monitor.review(case, "confirm", who="ann")
    if "://" not in clinic.db:
        clinic.close()
        assert b"zebra" not in Path(clinic.db).read_bytes()


def test_only_a_confirmed_case_keeps_its_text_and_only_for_the_stated_time(new_clinic):
    clinic = new_clinic(confirmed_days=100)
    confirmed, regretted, _ = (clinic.tell(f"{TEXT} {n}", ("Ozempic", "zebra")) for n in range(3))
    for case in (confirmed, regretted):
        clinic.monitor.review(case, "confirm", who="ann")
    clinic.monitor.review(regretted, "reject", **BY_ANN)

    expire(clinic, 99)
    assert [row.text for row in clinic.monitor.listing()] == [None, None, f"{TEXT} 0"]
    expire(clinic, 101)
    assert {(row.text, row.effect) for row in clinic.monitor.listing()} == {(None, None)}
    clinic.close()
    assert b"zebra" not in Path(clinic.db).read_bytes()


def test_cases_go_with_the_history_and_their_trails_stay(clinic):
    old = clinic.tell(TEXT, PAIR)
    clinic.tell("Zoloft rash", ("Zoloft", "rash"), created_at=NOON + timedelta(3))
    clinic.monitor.review(old, "confirm", who="ann")
    with clinic.store.read() as connection:
        dataset = find_dataset(connection, None)
    assert expire_history(clinic.store, dataset, NOON + timedelta(hours=12))
    assert (clinic.listed(), actions(clinic, old)) == ([("sertraline", "rash")], ["confirmed"])


def test_a_decision_is_written_once_and_never_over_a_colleagues_unseen(new_clinic):
    clinic = new_clinic()
    case = clinic.tell(TEXT, PAIR)
    for _ in range(2):
        clinic.desk.review(case, "confirm", who="ann", seen=0)
    with pytest.raises(CaseChangedError, match="ann confirmed"):
        clinic.desk.review(case, "reject", who="bob", why="no", seen=0)
    with pytest.raises(SidewatchError, match="must say why"):
        clinic.desk.review(case, "reject", who="bob")
    assert actions(clinic, case) == ["confirmed"]


@pytest.mark.parametrize("change", ["edit", "new model"])
def test_a_case_that_changed_while_it_was_being_read_is_not_decided(new_clinic, change):
    clinic = new_clinic()
    case = clinic.tell(TEXT, PAIR)
    shown, post = clinic.desk.case(case).version, clinic.posts[case]
    if change == "edit":
        clinic.tell(f"{TEXT}, said a friend", PAIR, id=post.id, edited_at=NOON + timedelta(1))
    else:
        clinic.model = Script("second", {TEXT: reading(TEXT, ("Ozempic", "zebra"), PAIR)})
        clinic.rescore()

    with pytest.raises(CaseChangedError, match="changed since"):
        clinic.desk.review(case, "confirm", who="ann", seen=0, version=shown)
    assert actions(clinic, case) == []
    clinic.desk.review(case, "confirm", who="ann", version=clinic.desk.case(case).version)
    assert actions(clinic, case) == ["confirmed"]


def test_reviews_export_as_labels_of_what_was_vouched_for(new_clinic, tmp_path):
    clinic = new_clinic()
    corrected = clinic.tell(TEXT, PAIR, author="ann")
    joke = clinic.tell("Zoloft rash lol", ("Zoloft", "rash"), author="bob")
    clinic.tell("Prozac rash", ("Prozac", "rash"), author="cat")
    duplicate = clinic.tell("again, Prozac rash", ("Prozac", "rash"), author="cat")
    clinic.monitor.review(corrected, "correct", rows=AS_VOMITING, **BY_ANN)
    for case in (joke, duplicate):
        clinic.monitor.review(case, "reject", **BY_ANN)
    unmarked = clinic.tell("Prozac rash, from my other account", ("Prozac", "rash"), author="dan")
    clinic.monitor.review(unmarked, "reject", who="ann", why="A duplicate")

    assert clinic.monitor.export_labels(tmp_path / "labels.jsonl") == 2

    first, second = map(json.loads, (tmp_path / "labels.jsonl").read_text().splitlines())
    [relation] = first["relations"]
    effect = first["entities"][relation["condition"]]
    assert (effect["text"], effect["name"], relation["serious"]) == (
        "queasy",
        "vomiting",
        "hospital",
    )
    assert second == {"id": joke, "text": "Zoloft rash lol", "adr": False, "serious": False}


def test_the_command_line_lists_corrects_confirms_and_shows(new_clinic, run):
    clinic = new_clinic()
    case = clinic.tell("Ozempic: nausea, rash", ("Ozempic", "nausea"), ("Ozempic", "rash"))
    review = ("review", "--db", clinic.db, "--who", "ann", "--why", "read it", case)

    assert "--row from 1 to 2" in run(*review, "correct", "--effect", "acne").output
    assert run(*review, "confirm", "--drug", "zoloft").exit_code == 2
    run(*review, "correct", "--serious", "hospital")
    run(*review, "correct", "--row", 2, "--remove")
    run(*review, "correct", "--add", "--drug", "ozempic", "--situation", "misuse")
    run(*review, "confirm")

    listed = run("listing", "ozempic", "--db", clinic.db, "--format", "jsonl").stdout.splitlines()
    keys = "case", "drug", "effect", "situation", "serious", "known", "status"
    assert [[row[key] for key in keys] for row in map(json.loads, listed)] == [
        [case, "semaglutide", "nausea", None, "hospital", None, "confirmed"],
        [case, "semaglutide", None, "misuse", None, None, "confirmed"],
    ]
    assert "Removed semaglutide → rash" in run("review", case, "--db", clinic.db).stdout
    clinic.ingest(Deletion("1"))
    assert "deleted" in run("review", case, "--db", clinic.db).stdout
