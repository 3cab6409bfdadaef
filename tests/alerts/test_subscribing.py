"""Subscriptions through the command line, and what must never be shown or interpreted."""

import json
import logging
import stat
from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from sidewatch.alerts import messages
from sidewatch.alerts.announcing import announce
from sidewatch.alerts.courier import deliver
from sidewatch.alerts.destinations import recognise, send
from sidewatch.alerts.secrecy import DeliveryError
from sidewatch.alerts.subscribing import add_subscription, send_test
from sidewatch.buckets import HOUR
from sidewatch.cli import sidewatch
from sidewatch.errors import SidewatchError
from sidewatch.models.bundle import writing_bundle
from sidewatch.records import Signal, SignalChange
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.db.schema import series
from sidewatch.storage.signals.episodes import save_signals
from tests.alerts.receivers import PASSWORD, SECRET
from tests.alerts.scene import START

HOSTILE = "<!channel> @everyone <b>x</b> [y](z) *w* =?utf-8?q?a?=\r\nBcc: thief@example.org"


@pytest.fixture
def run(local, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))

    def run(*arguments, **how):
        arguments = [*arguments, "--db", local.settings.db]
        result = CliRunner().invoke(sidewatch, arguments, catch_exceptions=False, **how)
        assert result.exit_code == 0, result.output
        return result

    return run


def signal_on(kind, concept, name):
    counts = dict.fromkeys(("observed", "posts", "authors", "reports"), 20)
    times = dict.fromkeys(("start", "end", "raised_at", "window_start"), START)
    return Signal(
        **counts,
        **times,
        id="s1",
        event="s1",
        kind=kind,
        concept=concept,
        name=name,
        driver="reports",
        measure="reports",
        window_end=START + 24 * HOUR,
        expected=1.0,
        limit=9.0,
        serious=0,
    )


def test_a_subscription_is_added_tested_listed_and_removed(run, mail):
    run(
        "subscribe", "add", "--drug", "Ozempic", "--name", "glp1", "--digest", input=f"{mail.url}\n"
    )
    run("subscribe", "test", "glp1")
    listed = json.loads(run("subscribe", "list", "--format", "jsonl").stdout)
    run("subscribe", "remove", listed["id"])

    assert mail.titles == ["Sidewatch test"]
    assert listed["to"] == "E-mail to safety@example.org"
    assert (listed["about"], listed["when"]) == ("semaglutide", "daily, 07:00 UTC")
    assert run("subscribe", "list").stdout == ""


def test_a_webhooks_new_secret_goes_to_a_private_file_and_not_to_the_screen(run, webhook, local):
    added = run("subscribe", "add", webhook.url, "--name", "hook")
    [file] = Path(local.settings.db).parent.rglob("*.secret")
    webhook.secret = file.read_text().strip()
    run("subscribe", "test", "hook")

    assert webhook.titles == ["Sidewatch test"]
    assert str(file) in added.stderr
    assert webhook.secret not in added.output
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert not Path(local.settings.db).stat().st_mode & stat.S_IROTH


def test_a_secret_is_read_from_a_file_as_notepad_saves_it(run, webhook, tmp_path):
    (tmp_path / "secret").write_bytes(f"{SECRET}\r\n".encode("utf-8-sig"))
    run(
        "subscribe", "add", webhook.url, "--name", "hook", "--secret-file", str(tmp_path / "secret")
    )
    run("subscribe", "test", "hook")

    assert webhook.titles == ["Sidewatch test"]


def test_failures_show_on_the_command_line_and_secrets_nowhere(run, local, webhook, mail, caplog):
    caplog.set_level(1)
    caplog.set_level(logging.CRITICAL, "mail.log")  # the mail server's own
    caplog.handler.setLevel(1)
    local.subscribe(webhook)
    local.subscribe(mail)
    through_apprise = webhook.url.replace("http://", "json://") + "&optional=yes"
    add_subscription(local.store, local.settings, through_apprise, local.now)
    webhook.secret, webhook.refuses, mail.password = None, lambda title: True, "changed"
    local.wait(HOUR)

    with pytest.raises(SidewatchError, match="refused the user name or password") as failure:
        run("tick")
    shown = [
        run("subscribe", command, "--format", output_format).output
        for command in ("list", "outbox")
        for output_format in ("csv", "jsonl", "table")
    ]

    for output in (*shown[:2], *shown[3:5]):
        assert output.count("it answered HTTP 503") == 2
        assert output.count("the mail server refused the user name or password") == 1
    everything = f"{shown}{failure.value}{[vars(record) for record in caplog.records]}"
    assert "Delivery failed" in everything
    assert PASSWORD not in everything
    assert SECRET not in everything


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://hooks.slack.com/services/T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ", "Slack"),
        ("ntfy://a-secret-topic", "ntfy"),
        ("https://user:secret@example.org:8443/secret?secret", "Webhook at example.org:8443"),
    ],
)
def test_a_destination_is_described_without_its_secrets(url, shown):
    assert recognise(url, None)[1] == shown


@pytest.mark.parametrize(
    ("destination", "wish", "complaint"),
    [
        (None, {"drugs": ["ozempick"]}, "Did you mean ozempic"),
        (None, {"drugs": ["nausea"]}, "No drug is called 'nausea'"),
        (None, {"labels": ["triage:urgent"]}, "No classifier label"),
        (None, {"dataset": "replay"}, "a replay alerts nobody"),
        (None, {"driver": "rumour"}, "driver"),
        (None, {"digest_hour": 24}, "from 0 to 23"),
        (None, {"name": "a\nb"}, "one line"),
        (None, {"health": "only", "serious": True}, "no filter"),
        (None, {"secret": "hunter2"}, "random bytes"),
        ("mailto://127.0.0.1?from=a@example.org&to=b@example.org,c@example.org", {}, "each"),
        ("mailto://127.0.0.1?from=a@example.org&to=b@example.org&cc=c@example.org", {}, "each"),
        ("", {}, "not a destination"),
        ("you@example.org", {}, "not a destination"),
        (f"slak://{PASSWORD}", {}, "not a destination"),
        (f"http://[{PASSWORD}", {}, "not a destination"),
        (f"http://127.0.0.1:{PASSWORD}/", {}, "not a destination"),
        ("http://127.0.0.1/\r\nHost: x", {}, "not a destination"),
        ("http://127.0.0.1/" + "a" * 5000, {}, "not a destination"),
        (f"workflows://127.0.0.1/abc/def?template={__file__}", {}, "template"),
    ],
)
def test_a_bad_subscription_is_refused(local, destination, wish, complaint):
    url = "http://127.0.0.1/hook" if destination is None else destination
    with pytest.raises(SidewatchError, match=complaint) as refusal:
        add_subscription(local.store, local.settings, url, local.now, **wish)

    assert PASSWORD not in str(refusal.value)


def test_the_same_subscription_is_not_made_twice(scene, webhook):
    scene.subscribe(webhook, drugs=["ozempic"])
    with pytest.raises(SidewatchError, match="already sends the same alerts"):
        scene.subscribe(webhook, drugs=["wegovy"])


def test_a_redirect_is_a_failure_and_is_not_followed(local, webhook):
    webhook.refusal, webhook.refuses = 302, lambda title: True
    with pytest.raises(DeliveryError, match="HTTP 302"):
        send_test(local.store, local.settings, local.subscribe(webhook).id, local.now)


def test_a_classifiers_label_can_be_subscribed_to(local, webhook):
    local.pass_time(HOUR)
    label = {"kind": "label", "concept": "triage:urgent", "name": "triage: urgent"}
    with local.store.write() as connection:
        dataset = find_dataset(connection, "live")
        connection.execute(series.insert(), label | {"dataset_id": dataset.id})
    with pytest.raises(SidewatchError, match="Did you mean triage:urgent"):
        local.subscribe(webhook, labels=["triage:urgnet"])
    local.subscribe(webhook, labels=["triage:Urgent"])

    with local.store.write() as connection:
        change = SignalChange("raised", START, signal_on(**label))
        announce(connection, dataset, [change], local.settings, local.now)
    deliver(local.store, local.now)

    assert webhook.titles == ["Signal: triage: urgent"]


def test_a_second_effect_in_the_same_posts_is_named_when_it_is_raised(local, webhook):
    local.subscribe(webhook)
    local.pass_time(HOUR)
    for effect in ("nausea", "pancreatitis"):
        pair = {"kind": "pair", "concept": f"drug:x|symptom:{effect}", "name": f"x → {effect}"}
        signal = replace(signal_on(**pair), id=effect)
        with local.store.write() as connection:
            dataset = find_dataset(connection, "live")
            connection.execute(series.insert(), pair | {"dataset_id": dataset.id})
            save_signals(connection, dataset, [signal])
            change = SignalChange("raised", START, signal)
            announce(connection, dataset, [change], local.settings, local.now)
    deliver(local.store, local.now)

    assert webhook.titles == ["Signal: x → nausea", "Signal: x → pancreatitis"]


def test_the_dataset_of_x_can_be_subscribed_to_before_it_is_first_watched(local, webhook):
    assert str(local.subscribe(webhook, dataset="x").interest) == "every signal; in x"


def test_a_label_can_be_subscribed_to_before_any_post_has_had_it(local, webhook, tmp_path):
    with writing_bundle(tmp_path / "triage", kind="x", task="x", config={"labels": ["urgent"]}):
        pass
    local.restart(classifiers=str(tmp_path / "triage"))

    assert str(local.subscribe(webhook, labels=["triage:urgent"]).interest) == "triage: urgent"


def test_a_name_stays_text_in_mail_and_chat_and_is_exact_for_programs(local, mail, webhook):
    signal = signal_on("drug", "drug:x", HOSTILE)
    message = messages.about_signals("raised", [signal], HOSTILE, local.settings, START)
    webhook.secret = None
    for url in (mail.url, f"mmost://127.0.0.1:{webhook.port}/token", webhook.url):
        send(recognise(url, None)[0], "id", message)

    [letter], [chat, program] = mail.received, webhook.received
    assert letter["Subject"] == message.title
    assert letter["Bcc"] is None
    assert letter.get_body().get_content_type() == "text/plain"
    assert "channel" in chat["text"]
    assert not any(markup in chat["text"] for markup in ("<", "@", "](", "*w*", "=?"))
    assert program["data"]["signal"]["name"] == HOSTILE
