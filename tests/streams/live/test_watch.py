import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.request import urlopen

import pytest
from click.testing import CliRunner

from sidewatch.agents.local import watch as runner
from sidewatch.alerts.subscribing import add_subscription
from sidewatch.cli import sidewatch
from sidewatch.errors import SidewatchError
from sidewatch.records import Observation, Post
from sidewatch.settings import Settings
from sidewatch.storage.counts.reading import Selection, read_counts
from sidewatch.storage.db.datasets import all_datasets
from tests.alerts.receivers import SECRET, WebhookReceiver
from tests.streams.live.jetstream import Jetstream, commit, send_all, stall_after, stay
from tests.streams.live.platforms import TOKEN
from tests.streams.live.rig import GIVE_UP_SECONDS, REPORT, START, after, free_port, screen_for


def wait_until(condition):
    deadline = time.monotonic() + GIVE_UP_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def watching(rig, settings, *names):
    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(runner.watch, settings, names, stop=rig.stop, clock=rig.clock)
        try:
            yield run
        finally:
            rig.stop.set()
            run.result()


def test_killed_and_then_terminated_it_counts_every_post_once(rig):
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=10)
    port = free_port()
    arguments = ["--db", rig.store.name, "--metrics-port", str(port), "--log-format", "json"]

    def watch(step):
        server.script = [step]
        return subprocess.Popen(
            [sys.executable, "-m", "sidewatch", "watch", "bluesky", *arguments],
            env=os.environ | {"SIDEWATCH_BLUESKY_URL": server.url},
            stderr=subprocess.PIPE,
            text=True,
        )

    def trickle(socket, due):
        for event in due[:-1]:
            send_all(socket, [event])
            time.sleep(0.01)
        stay(socket)

    with Jetstream(lambda: start, lambda: None).serving() as server:
        server.events = [commit(start + timedelta(seconds=n), n, REPORT) for n in range(300)]
        with watch(trickle) as process:
            try:
                wait_until(lambda: rig.cursor("bluesky"))
            finally:
                process.kill()
        with watch(stall_after(300)) as process:
            try:
                wait_until(lambda: rig.cursor("bluesky") == start + timedelta(seconds=299))
                metrics = urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
                health = json.load(urlopen(f"http://127.0.0.1:{port}/health"))
            finally:
                process.send_signal(signal.SIGTERM)
            logged = process.stderr.read()

    assert process.returncode == 0
    assert rig.mentions() == 300
    assert rig.coverage() == [(start, start + timedelta(seconds=299))]
    assert health["healthy"]
    assert 'sidewatch_source_lag_seconds{source="bluesky"} 3' in metrics
    assert json.loads(logged.splitlines()[-1])["event"] == "Stopped"
    assert "nausea" not in logged


def test_a_burst_of_reports_reaches_a_subscriber(rig, monkeypatch):
    monkeypatch.setattr(runner, "_SECONDS_BETWEEN_TICKS", 0.05)

    def burst(socket, due):
        send_all(socket, due)
        while not rig.stop.wait(0.1):
            rig.clock.advance(seconds=20)
            send_all(socket, [commit(rig.clock.now(), "filler", "hello")])

    hours = range(-21 * 24, 0)
    history = [Post(f"{h}/{n}", "hello", after(hours=h)) for h in hours for n in range(5)]
    rig.ingest(screen_for("live")([*history, Observation("bluesky", after(days=-21), START)]))
    with (
        WebhookReceiver() as webhook,
        Jetstream(rig.clock.now, rig.stop.set).serving() as server,
    ):
        settings = Settings.load(db=rig.store.name, bluesky_url=server.url)
        add_subscription(rig.store, settings, webhook.url, START, drugs=["ozempic"], secret=SECRET)
        server.script = [burst]
        server.events = [
            commit(START, n, f"{REPORT}, day {n}", did=f"did:plc:{n}") for n in range(30)
        ]
        with watching(rig, settings, "bluesky"):
            webhook.await_arrival()

    assert "semaglutide" in webhook.titles[0]
    assert "terrible" not in str(webhook.received)


def test_a_missing_setting_is_named_before_a_store_is_made(tmp_path, mastodon):
    settings = Settings.load(db=tmp_path / "new.db", mastodon_url=mastodon.url)

    with pytest.raises(SidewatchError, match="Set SIDEWATCH_MASTODON_TOKEN"):
        runner.watch(settings, ["mastodon"])
    assert not (tmp_path / "new.db").exists()


def test_a_missing_extra_gives_its_install_command(x, monkeypatch):
    monkeypatch.setitem(sys.modules, "tweepy", None)
    monkeypatch.delitem(sys.modules, "sidewatch.streams.live.x", raising=False)

    with pytest.raises(SidewatchError, match=r"pip install '\.\[x\]'"):
        runner.watch(Settings.load(x_url=x.url, x_token=TOKEN), ["x"])


def test_a_watch_list_that_would_be_ignored_is_refused(mastodon):
    arguments = ["watch", "mastodon", "--track", "ozempic"]

    result = CliRunner().invoke(sidewatch, arguments, env={"SIDEWATCH_MASTODON_URL": mastodon.url})

    assert result.exit_code == 2
    assert "Only x takes a watch list" in result.output


def test_x_is_counted_apart_from_the_unfiltered_sources(rig, x, mastodon):
    def once(server):
        def stream():
            server.send(server.post(REPORT))
            server.stall()

        return stream

    def totals():
        with rig.store.read() as connection:
            return {
                dataset.name: count.posts
                for dataset in all_datasets(connection)
                for count in read_counts(connection, dataset, Selection(kind="drug"))
            }

    x.script, mastodon.script = [once(x)], [once(mastodon)]
    given = {"x_url": x.url, "mastodon_url": mastodon.url, "track": "ozempic"}
    settings = Settings.load(db=rig.store.name, x_token=TOKEN, mastodon_token=TOKEN, **given)
    with watching(rig, settings, "x", "mastodon") as run:
        wait_until(lambda: totals() == {"live": 1, "x": 1})

    assert run.result().posts == 2
