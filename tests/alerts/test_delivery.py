"""What happens to an alert when receivers, processes and rivals misbehave."""

import multiprocessing
import os
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import pytest
from sqlalchemy import Engine, event

from sidewatch.alerts.courier import GIVE_UP_AFTER, LEASE, SLOWEST_RETRY, Courier
from sidewatch.alerts.subscribing import list_notifications, remove_subscription, retry_failed
from sidewatch.buckets import HOUR
from sidewatch.pipeline.judging.tick import tick
from sidewatch.storage.db.store import Store
from tests.alerts.receivers import WebhookReceiver
from tests.alerts.scene import MINUTE, Scene
from tests.databases import SERVERS

NAUSEA = "Signal: semaglutide → nausea"
DIZZINESS = "Signal: sertraline → dizziness"


def two_rises(scene):
    scene.surge("I get nausea from semaglutide", 40)
    scene.surge("I get dizziness from sertraline", 30)


def test_a_receiver_that_is_down_gets_its_alerts_later_and_in_order(scene, receiver):
    scene.subscribe(receiver)
    scene.settle()
    receiver.stop()
    scene.surge("I get nausea from semaglutide")
    scene.tick()
    scene.surge("I get dizziness from sertraline")
    scene.tick()
    trouble = scene.subscription()
    assert (trouble.pending, trouble.error) == (2, "it refused the connection")

    receiver.start()
    scene.wait(SLOWEST_RETRY)
    scene.wait(SLOWEST_RETRY)

    assert receiver.titles == [NAUSEA, DIZZINESS]
    assert (scene.subscription().pending, scene.subscription().error) == (0, None)


def test_retries_back_off(local, webhook):
    tried = []
    webhook.refuses = lambda title: not tried.append(local.now)
    local.subscribe(webhook)
    local.settle()
    local.surge()
    for _ in range(60):
        local.tick()
        local.now += MINUTE / 6

    assert [(time - tried[0]).seconds for time in tried] == pytest.approx(
        [0, 20, 50, 110, 230, 470], abs=40
    )


def test_what_cannot_be_delivered_is_given_up_in_plain_sight_and_can_be_retried(scene, webhook):
    subscription = scene.subscribe(webhook, health="never")
    scene.settle()
    webhook.refuses = lambda title: True
    scene.surge()
    scene.tick()
    scene.wait(GIVE_UP_AFTER + HOUR)
    [failed] = list_notifications(scene.store)
    assert (failed.state, failed.error) == ("failed", "it answered HTTP 503")
    assert scene.subscription().failed == 1

    webhook.refuses = lambda title: False
    assert retry_failed(scene.store, subscription.id, scene.now) == 1
    scene.tick()

    assert webhook.ids == [failed.id]


def test_messages_that_a_mail_filter_refuses_do_not_block_later_ones(scene, mail):
    mail.refuses = lambda title: "measles" not in title
    scene.subscribe(mail)
    scene.settle()
    two_rises(scene)
    scene.tick()
    scene.surge("I have measles")
    scene.tick()

    assert mail.titles == ["Signal: measles"]
    assert scene.subscription().pending == 2


def test_hanging_receivers_delay_neither_the_others_nor_ingestion(scene, webhook, mail):
    with ExitStack() as stack:
        courier = stack.enter_context(Courier(scene.store))
        hanging = [stack.enter_context(WebhookReceiver()) for _ in range(20)]
        for receiver in [*hanging, webhook, mail]:
            scene.subscribe(receiver)
        for receiver in hanging:
            receiver.answering.clear()
        scene.settle()
        scene.surge("I get nausea from semaglutide")
        scene.tick(courier=courier)
        for receiver in [*hanging, webhook, mail]:
            receiver.await_arrival()

        scene.ingest(scene.posts("I take metformin", 1))
        scene.tick(courier=courier)

        assert webhook.titles == mail.titles == [NAUSEA]
        states = [one.state for one in list_notifications(scene.store)]
        assert states.count("pending") >= len(hanging)


def test_instances_that_tick_together_send_one_copy(scene, webhook, mail):
    scene.subscribe(webhook)
    scene.subscribe(mail)
    scene.settle()
    two_rises(scene)

    def run_instance(_):
        with Store(scene.settings.db) as store:
            for _ in range(3):
                tick(store, scene.settings, scene.now, force=True)

    with ThreadPoolExecutor(3) as instances:
        list(instances.map(run_instance, range(3)))

    assert sorted(webhook.titles) == sorted(mail.titles) == [NAUSEA, DIZZINESS]


def test_a_second_instance_leaves_a_slow_delivery_alone(scene, receiver):
    scene.subscribe(receiver)
    scene.settle()
    scene.surge()
    receiver.answering.clear()
    with Courier(scene.store) as first:
        scene.tick(courier=first)
        receiver.await_arrival()
        scene.wait(LEASE - MINUTE)
        receiver.answering.set()
        first.wait()
    scene.wait(HOUR)

    assert receiver.titles == [NAUSEA]


def test_removing_a_subscription_stops_a_delivery_in_progress(scene, webhook):
    subscription = scene.subscribe(webhook)
    scene.settle()
    two_rises(scene)
    webhook.answering.clear()
    with Courier(scene.store) as courier:
        scene.tick(courier=courier)
        webhook.await_arrival()
        remove_subscription(scene.store, subscription.id)
        webhook.answering.set()
        courier.wait()

    assert len(webhook.received) == 1
    assert list_notifications(scene.store) == []


def tick_until_killed(settings, now, commits_allowed):
    """Dying just before each commit in turn leaves every state that a crash can leave."""
    commits = count()

    @event.listens_for(Engine, "commit")
    def die(_):
        if next(commits) == commits_allowed:
            os.kill(os.getpid(), signal.SIGKILL)

    tick(Store(settings.db), settings, now)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("database", ["sqlite", SERVERS[0]])
def test_a_crash_at_any_step_loses_nothing_and_repeats_only_the_message_in_flight(
    new_store, database, receiver
):
    repeats = []
    for step in count():
        receiver.received.clear()
        with new_store(database) as url, Scene(url) as scene:
            scene.subscribe(receiver)
            scene.settle()
            two_rises(scene)
            scene.store.close()
            doomed = multiprocessing.get_context("fork").Process(
                target=tick_until_killed, args=(scene.settings, scene.now, step)
            )
            doomed.start()
            doomed.join()
            scene.wait(LEASE + MINUTE)

            copies = Counter(zip(receiver.titles, receiver.ids, strict=True))
            assert sorted(title for title, _ in copies) == [NAUSEA, DIZZINESS]
            assert scene.subscription().pending == 0
            repeats.append(copies.total() - len(copies))
        if doomed.exitcode == 0:
            break
        assert doomed.exitcode == -signal.SIGKILL

    # Only the two deaths between a receiver's answer and its record repeat anything.
    assert [n for n in repeats if n] == [1, 1]
