from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from sidewatch.alerts.subscribing import list_notifications
from sidewatch.pipeline.judging import tick
from tests.desk.clinic import NOON, Script, reading

SERIOUS = "Ozempic", "pancreatitis", "hospital"
TEXT = "Ozempic gave me pancreatitis and the wibbles, so I have been in hospital all week"


@pytest.fixture
def clinic(new_clinic, monkeypatch):
    monkeypatch.setattr(tick, "deliver", lambda *_: None)
    return new_clinic(dataset="live", live=True, public_url="https://sidewatch.example.org")


def subscribe(clinic, **interest):
    return clinic.monitor.subscribe("http://127.0.0.1:9/hook", health="never", **interest).id


def messages(clinic, subscription, days=0):
    clinic.monitor.tick(datetime.now(UTC) + timedelta(days))
    return [one.message for one in list_notifications(clinic.store, subscription)]


def test_each_new_serious_case_is_sent_once_with_a_link_and_none_of_its_words(clinic):
    wanted = subscribe(clinic, drugs="wegovy", cases="serious")
    other_drug = subscribe(clinic, drugs="zoloft", cases="serious")
    signals_only = subscribe(clinic, drugs="wegovy")
    case = clinic.tell(TEXT, SERIOUS, ("Ozempic", "wibbles", "hospital"))
    clinic.tell(TEXT, SERIOUS, ("Ozempic", "wibbles", "hospital"))
    clinic.tell("Ozempic gave me nausea", ("Ozempic", "nausea"))

    [message] = messages(clinic, wanted)

    assert message.title == "New case: semaglutide → pancreatitis (serious: hospital)"
    assert f"https://sidewatch.example.org/cases/{case}" in message.text
    assert not any(word in msgspec.json.encode(message) for word in (b"wibbles", b"Ozempic"))
    clinic.ingest(clinic.posts[case])
    clinic.tell(f"{TEXT}!", SERIOUS, id="1", edited_at=NOON + timedelta(hours=1))
    assert len(messages(clinic, wanted)) == 1
    assert messages(clinic, other_drug) == messages(clinic, signals_only) == []


def test_situations_can_wait_for_the_digest(clinic):
    digest = subscribe(clinic, cases=["pregnancy", "overdose"], digest_hour=7)
    for kind in ("pregnancy", "overdose", "misuse"):
        clinic.tell(f"Zoloft and {kind}", situations=[("Zoloft", kind)])
    assert messages(clinic, digest) == []
    [message] = messages(clinic, digest, days=1)
    assert [item["title"] for item in message.data["items"]] == [
        "New case: sertraline → overdose",
        "New case: sertraline → pregnancy",
    ]


def test_what_a_new_model_finds_in_an_old_post_is_not_news(clinic):
    subscription = subscribe(clinic, cases="serious")
    clinic.tell(TEXT, also=[("Ozempic", "drug")])
    clinic.model = Script("second", {TEXT: reading(TEXT, SERIOUS)})
    clinic.rescore()
    assert (len(clinic.listed(serious=True)), messages(clinic, subscription)) == (1, [])


def test_an_archive_that_is_replayed_as_a_baseline_sends_no_case(clinic):
    subscription = subscribe(clinic, cases="serious")
    clinic.tell("Ozempic gave me nausea", ("Ozempic", "nausea"))
    clinic.live = False
    clinic.tell(TEXT, SERIOUS, created_at=NOON - timedelta(days=30))
    assert (len(clinic.listed(serious=True)), messages(clinic, subscription)) == (1, [])


def test_an_edit_that_adds_a_serious_effect_is_sent(clinic):
    subscription = subscribe(clinic, cases="serious")
    clinic.tell(TEXT, SERIOUS)
    assert len(messages(clinic, subscription)) == 1

    stroke, edited_at = ("Ozempic", "stroke", "hospital"), NOON + timedelta(hours=1)
    clinic.tell(f"{TEXT}, and had a stroke", SERIOUS, stroke, id="1", edited_at=edited_at)

    assert ["stroke" in one.text for one in messages(clinic, subscription)] == [True, False]


@pytest.mark.parametrize("live", [True, False])
def test_a_live_reply_is_sent_once_its_opening_post_names_the_drug(clinic, live):
    subscription = subscribe(clinic, drugs="wegovy", cases="serious")
    clinic.tell("Ozempic gave me nausea", ("Ozempic", "nausea"))
    clinic.live, posted = live, NOON - timedelta(hours=2)
    clinic.tell(TEXT, thread="opening", created_at=posted)
    assert messages(clinic, subscription) == []

    clinic.model.readings[TEXT] = reading(TEXT, SERIOUS)  # As it reads with its thread's drug.
    clinic.tell(
        "Starting Ozempic", id="opening", thread="opening", about="Ozempic", created_at=posted
    )

    assert (len(clinic.listed(serious=True)), len(messages(clinic, subscription))) == (1, live)
