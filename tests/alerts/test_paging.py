"""Who is told of what, and what pages nobody."""

from datetime import UTC, datetime

import pytest

from sidewatch.buckets import DAY, HOUR
from sidewatch.pipeline.judging.backtest import refresh
from sidewatch.pipeline.judging.tick import check_on
from sidewatch.records import Observation
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.signals.episodes import read_signals
from tests.alerts.scene import MINUTE

NAUSEA = "Signal: semaglutide → nausea"


def stored_signals(scene):
    with scene.store.read() as connection:
        return read_signals(connection, find_dataset(connection, "live"))


def test_one_rise_is_one_message_with_its_reason_and_no_post_text(scene, webhook, mail):
    scene.restart(public_url="https://sidewatch.example.org/")
    scene.subscribe(webhook)
    scene.subscribe(mail, drugs=["Ozempic"])
    scene.settle()
    scene.surge("I get nausea from semaglutide in Timbuktu")
    for _ in range(4):
        scene.wait(20 * MINUTE)

    assert webhook.titles == mail.titles == [NAUSEA]
    [message] = webhook.received
    signal = message["data"]["signal"]
    assert (message["type"], signal["observed"], signal["driver"]) == (
        "signal.raised",
        30,
        "reports",
    )
    assert {one["name"] for one in message["data"]["related"]} >= {"semaglutide", "nausea"}
    letter = mail.received[0].get_body().get_content()
    assert signal["reason"] in letter
    assert f"https://sidewatch.example.org/signals/{signal['id']}" in letter
    assert "Timbuktu" not in f"{message}{letter}"


def test_each_subscriber_hears_of_what_was_asked_for(local, webhook):
    wishes = {
        "wegovy": ({"drugs": ["Wegovy"]}, {"semaglutide → nausea"}),
        "dizzy": ({"symptoms": ["dizzy"]}, {"sertraline → dizziness"}),
        "measles": ({"diseases": ["measles"]}, {"measles"}),
        "pair": ({"pairs": [("zoloft", "dizziness")]}, {"sertraline → dizziness"}),
        "other pair": ({"pairs": [("zoloft", "nausea")]}, set()),
        "news": ({"driver": "news"}, {"measles"}),
        "reports": ({"driver": "reports"}, {"semaglutide → nausea", "sertraline → dizziness"}),
        "serious": ({"serious": True}, {"sertraline → dizziness"}),
        "list": ({"drugs": ["metformin"], "diseases": ["measles"]}, {"measles"}),
        "health": ({"health": "only"}, set()),
    }
    for name, (interest, _) in wishes.items():
        local.subscribe(webhook, name=name, **interest)
    local.settle()
    local.surge("I get nausea from semaglutide")
    local.surge("I went to hospital with dizziness from sertraline")
    local.surge("Officials confirm measles", 60)
    local.tick()

    heard = {name: local.leads_sent_to(name) for name in wishes}
    assert heard == {name: sorted(expected) for name, (_, expected) in wishes.items()}


def test_a_signal_that_later_proves_serious_is_told_then(local, webhook):
    local.subscribe(webhook, serious=True)
    local.settle()
    local.surge()
    local.tick()
    assert webhook.titles == []

    local.surge("I went to hospital with nausea from semaglutide", 3)
    local.wait(HOUR)
    local.wait(HOUR)

    assert webhook.titles == [f"{NAUSEA} (serious)"]


def test_serious_harm_on_a_day_below_the_peak_is_told_too(local, webhook):
    local.subscribe(webhook, serious=True)
    local.settle()
    local.surge(authors=40)
    local.wait(DAY)
    local.surge(authors=10)
    local.surge("I went to hospital with nausea from semaglutide", 3)
    local.wait(HOUR)

    assert webhook.titles == [f"{NAUSEA} (serious)"]


@pytest.mark.parametrize("pair", ["semaglutide → dizziness", "sertraline → nausea"])
def test_another_pair_is_not_lost_in_an_event_with_its_drug_or_effect(local, webhook, pair):
    local.subscribe(webhook)
    local.settle()
    local.surge()
    local.wait(2 * HOUR)
    local.surge("I get {1} from {0}".format(*pair.split(" → ")), 20)
    local.wait(HOUR)

    assert webhook.titles == [NAUSEA, f"Signal: {pair}"]


def test_an_escalation_gives_the_figures_of_the_signal_that_escalated(local, webhook):
    local.subscribe(webhook)
    local.settle()
    local.surge()
    local.wait(DAY + HOUR)
    local.surge("I take semaglutide", 200)
    local.wait(HOUR)

    assert webhook.titles == [NAUSEA, "Signal escalated: semaglutide"]


def test_an_escalation_is_told_and_the_end_only_to_those_who_ask(scene, webhook, mail):
    scene.subscribe(webhook, closed=True)
    scene.subscribe(mail)
    scene.settle()
    scene.surge(authors=25)
    scene.tick()
    scene.wait(DAY)
    scene.surge(authors=200)
    for _ in range(8):
        scene.wait(DAY / 48)
        scene.wait(DAY)

    types = [message["type"] for message in webhook.received]
    assert types == ["signal.raised", "signal.escalated", "signal.closed"]
    assert mail.titles == webhook.titles[:2]


def test_a_digest_is_one_message_at_its_hour_and_none_on_a_quiet_day(scene, mail):
    scene.subscribe(mail, digest_hour=7)
    scene.settle()
    scene.surge("I get nausea from semaglutide")
    scene.wait(HOUR)
    scene.surge("I have measles")
    scene.tick()
    scene.wait(datetime(2026, 3, 13, 6, 59, tzinfo=UTC) - scene.now)
    assert mail.titles == []

    scene.wait(MINUTE)
    scene.wait(DAY)

    assert mail.titles == ["Daily digest, 2026-03-13: 2 updates"]
    letter = mail.received[0].get_body().get_content()
    assert letter.index(NAUSEA) < letter.index("Signal: measles")


def test_later_news_does_not_put_off_a_digest_that_is_due(local, webhook):
    local.subscribe(webhook, digest_hour=7)
    local.settle()
    local.surge()
    local.tick()
    local.pass_time(DAY + HOUR)
    local.surge(authors=200)

    assert "escalated" in {change.what for change in local.tick()}
    assert webhook.titles == ["Daily digest, 2026-03-13: 1 update"]


def test_a_replay_pages_nobody_even_when_watching_takes_over_its_dataset(scene, receiver):
    scene.subscribe(receiver, drugs=["semaglutide"])
    scene.pass_time(10 * DAY + 12 * HOUR, live=False)
    scene.ingest(scene.posts("I get nausea from semaglutide", 40), live=False)
    scene.pass_time(HOUR, live=False)
    refresh(scene.store, "live", scene.settings)
    scene.tick()
    assert stored_signals(scene)

    for span in (MINUTE, HOUR, DAY):
        scene.wait(span)

    assert receiver.titles == []


def test_a_restart_does_not_tell_of_an_open_signal_again(scene, receiver):
    scene.subscribe(receiver)
    scene.settle()
    scene.surge()
    scene.tick()

    scene.pass_time(3 * HOUR, observed=False)
    scene.restart()
    scene.tick()
    scene.wait(MINUTE)
    scene.wait(20 * MINUTE)

    assert receiver.titles == [NAUSEA]


def test_a_collection_gap_is_told_as_a_silence_and_raises_nothing(scene, receiver):
    scene.subscribe(receiver, drugs=["semaglutide"])
    scene.settle()
    for span in [10 * MINUTE] * 3 + [DAY] * 5:
        scene.pass_time(span, observed=False)
        scene.tick()
    assert receiver.titles == ["Collector silent: bluesky"]

    for span in [10 * MINUTE] * 3 + [HOUR, DAY, DAY]:
        scene.wait(span)

    assert receiver.titles == ["Collector silent: bluesky", "Collector resumed: bluesky"]
    assert stored_signals(scene) == []


def test_a_copy_and_paste_campaign_pages_nobody(scene, receiver):
    scene.subscribe(receiver)
    scene.settle()
    text = "I got terrible nausea from semaglutide and everybody needs to know about it, share this"
    scene.surge(text, 300, copies=True)
    scene.wait(HOUR)
    scene.wait(DAY)

    assert receiver.titles == []


@pytest.mark.parametrize(("health", "told"), [("also", 1), ("only", 1), ("never", 0)])
def test_an_outside_check_tells_once_that_everything_has_stopped(local, webhook, health, told):
    local.subscribe(webhook, health=health)
    local.wait(HOUR)
    for hours in (1, 2):
        check_on(local.store, local.settings, local.now + hours * HOUR)

    assert webhook.titles == ["Collector silent: bluesky"] * told


def test_a_collector_that_is_catching_up_is_not_announced_again(local, webhook):
    local.subscribe(webhook)
    local.wait(HOUR)
    stopped = local.now
    for minutes in (0, 10, 20):
        local.ingest([Observation("bluesky", stopped, stopped + minutes * MINUTE)])
        check_on(local.store, local.settings, stopped + HOUR + minutes * MINUTE)

    assert webhook.titles == ["Collector silent: bluesky"]
