"""Subscriptions by class, group, syndrome, situation and country, and to busy conversations."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from sidewatch.alerts.announcing import _adds_to
from sidewatch.alerts.destinations import _service, recognise
from sidewatch.alerts.matching import subjects_of
from sidewatch.alerts.subscribing import list_notifications
from sidewatch.buckets import DAY, HOUR
from sidewatch.errors import SidewatchError
from sidewatch.settings import Settings
from sidewatch.text.groupings import load_groupings
from tests.alerts.scene import MINUTE


def titles(scene, subscription):
    return sorted(one.message.title for one in list_notifications(scene.store, subscription))


@pytest.mark.parametrize(
    ("interest", "covered", "not_covered"),
    [
        ({"classes": ["SSRIs"]}, "drug:sertraline|symptom:nausea", "drug:metformin"),
        ({"drugs": ["SSRIs"]}, "class:ssris", "drug:semaglutide"),
        ({"drugs": ["Zoloft"]}, "drug:sertraline|symptom:nausea|stopping", "class:ssris"),
        ({"groups": ["suicidality"]}, "drug:montelukast|group:suicidality", "symptom:nausea"),
        ({"syndromes": ["flu-like illness"]}, "syndrome:flu-like-illness", "symptom:fever"),
        ({"situations": ["overdose"]}, "drug:metformin|situation:overdose", "situation:misuse"),
        (
            {"pairs": [("SSRIs", "nausea")]},
            "drug:sertraline|symptom:nausea",
            "drug:sertraline|symptom:nausea|stopping",
        ),
    ],
)
def test_what_a_subject_covers(local, webhook, interest, covered, not_covered):
    (subject,) = local.subscribe(webhook, **interest).interest.subjects
    groupings = load_groupings(Settings())

    assert subject in subjects_of(groupings, [covered])
    assert subject not in subjects_of(groupings, [not_covered])


@pytest.mark.parametrize(
    ("interest", "cause"),
    [
        ({"classes": ["sertraline"]}, "is a drug, and not a class"),
        ({"syndromes": ["flu-lik illness"]}, "Did you mean"),
        ({"countries": ["Spian"]}, "Spain"),
        ({"countries": ["ES"], "conversations": True}, "no country"),
    ],
)
def test_a_mistaken_subject_is_refused(local, webhook, interest, cause):
    with pytest.raises(SidewatchError, match=cause):
        local.subscribe(webhook, **interest)


def test_a_rise_in_one_country_and_a_busy_thread_reach_only_those_who_asked(local, webhook):
    wishes = {
        "class": {"classes": ["GLP-1"]},
        "spain": {"drugs": ["Ozempic"], "countries": ["Spain"]},
        "france": {"drugs": ["Ozempic"], "countries": ["fr"]},
        "threads": {"classes": ["SSRIs"], "conversations": True},
        "no threads": {"classes": ["SSRIs"]},
    }
    for name, interest in wishes.items():
        local.subscribe(webhook, name=name, **interest)
    start = local.now
    local.ingest(
        replace(post, country="ES")
        for hour in range(0, 10 * 24, 4)
        for post in local.posts("I take metformin", 1, start + hour * HOUR)
    )
    local.settle()

    local.ingest(replace(p, country="ES") for p in local.posts("I get nausea from semaglutide", 30))
    local.ingest(replace(p, thread="t") for p in local.posts("I get dizziness from sertraline", 30))
    for _ in range(3):
        local.wait(30 * MINUTE)

    assert {name: titles(local, name) for name in wishes} == {
        "class": ["Signal: semaglutide → nausea in Spain"],
        "spain": ["Signal: semaglutide → nausea in Spain"],
        "france": [],
        "threads": ["Busy conversation: sertraline → dizziness"],
        "no threads": [],
    }


@pytest.mark.parametrize(
    ("known", "joining", "is_news"),
    [
        (("nausea", "ES"), ("pancreatitis", "ES"), True),
        (("nausea", None), ("pancreatitis|stopping", None), True),
        (("nausea", None), ("nausea", "ES"), True),
        (("nausea", "ES"), ("nausea", None), True),
        (("nausea", "ES"), ("group:digestive-system", "ES"), False),
        (("nausea|stopping", None), ("group:digestive-system|stopping", None), False),
    ],
)
def test_each_pair_that_joins_an_event_is_news(known, joining, is_news):
    def signal(effect, country):
        concept = effect if ":" in effect else f"symptom:{effect}"
        return SimpleNamespace(
            kind="stopping" if "|" in effect else "pair",
            concept=f"drug:semaglutide|{concept}",
            drug="drug:semaglutide",
            effect=concept.partition("|")[0],
            country=country,
        )

    assert _adds_to([signal(*known)], signal(*joining)) is is_news


def test_subscribers_hear_once_why_nothing_is_judged_and_when_it_is(local, webhook):
    local.subscribe(webhook)
    local.subscribe(webhook, name="quiet", health="never")
    for _ in range(6):
        local.wait(10 * MINUTE)

    (stopped,) = webhook.received
    assert (stopped["type"], stopped["data"]["cause"]) == ("judging.stopped", "starting")
    assert stopped["data"]["note"] in stopped["text"]

    local.wait(2 * DAY)
    for _ in range(3):
        local.wait(10 * MINUTE)

    assert webhook.titles == ["Not judging: live", "Now judging: live"]
    assert titles(local, "quiet") == []


@pytest.mark.parametrize(
    "start", ["discord.com/api", "ptb.discord.com/api", "canary.discordapp.com/api/v10"]
)
def test_each_of_discords_addresses_goes_to_discord_and_keeps_its_thread(start):
    url = f"https://{start}/webhooks/{'1' * 18}/{'a' * 68}?thread_id=42"

    destination, words = recognise(url, None)

    assert (words, destination.secret, _service(url).thread_id) == ("Discord", None, "42")
