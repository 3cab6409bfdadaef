import json
from datetime import timedelta

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from sidewatch.cli import sidewatch
from sidewatch.desk import accounts, passwords
from sidewatch.desk.signing_in import MOST_FOR_BOTH, SESSION, WAIT_MINUTES
from sidewatch.errors import SidewatchError
from tests.alerts.scene import Scene
from tests.dashboards.web import story
from tests.dashboards.web.reading import Page
from tests.dashboards.web.story import PASSWORD, TOKEN, bearer, pair_signal, stranger_of


def is_in(client, **how):
    return client.get("/api/datasets", **how).status_code == 200


def sign_in(client, name="ana", password=PASSWORD):
    return client.post("/login", data={"name": name, "password": password})


@pytest.fixture
def ana(scene):
    accounts.add_account(scene.store, "Ana", "reviewer", PASSWORD, scene.now)
    return stranger_of(scene)


def test_with_no_account_or_token_only_the_printed_link_lets_anyone_in(scene):
    client = stranger_of(scene)
    assert not is_in(client)
    assert client.get("/", params={"token": "a guess"}).status_code == 401
    token = client.app.state.site.access.token
    assert client.get("/signals", params={"token": token, "days": 7}).url.query == b"days=7"
    assert is_in(client)
    assert token not in str(dict(client.cookies))

    restarted = stranger_of(scene)
    assert not is_in(restarted, headers=bearer(token))
    restarted.cookies = client.cookies
    assert is_in(restarted)

    accounts.add_account(scene.store, "ana", "admin", PASSWORD, scene.now)
    assert not is_in(client)
    assert not is_in(client, headers=bearer(token))


def test_the_link_that_is_opened_works_once(scene):
    client = stranger_of(scene)
    link = f"/?token={client.app.state.site.access.single_use_token()}"
    assert client.get(link).status_code == 200
    client.cookies.clear()
    assert client.get(link).status_code == 401


def test_the_shared_token_signs_in_until_it_is_changed(scene, ana):
    scene.settings = replace(scene.settings, web_token=TOKEN)
    client = stranger_of(scene)
    form = client.get("/analyze?dataset=a%26b").url
    assert client.post(form, data={"token": "wrong"}).status_code == 401
    assert not client.cookies
    assert client.post(form, data={"token": TOKEN}).url.raw_path == b"/analyze?dataset=a%26b"

    scene.settings = replace(scene.settings, web_token=TOKEN.upper())
    changed = stranger_of(scene)
    changed.cookies = client.cookies
    assert not is_in(changed)


def test_signing_out_ends_the_session_on_the_server(store_url):
    with Scene(store_url) as scene:
        accounts.add_account(scene.store, "ana", "viewer", PASSWORD, scene.now)
        client = stranger_of(scene)
        sign_in(client, " ANA ")
        [(name, secret)] = client.cookies.items()
        copied = {"cookie": f"{name}={secret}"}
        assert is_in(client, headers=copied)
        assert not is_in(client, headers=bearer(secret))
        assert client.post("/logout").url.path == "/login"
        assert not is_in(client, headers=copied)


@pytest.mark.parametrize(
    "end",
    [
        lambda scene: setattr(scene, "now", scene.now + SESSION),
        lambda scene: accounts.set_password(scene.store, "ana", PASSWORD.upper()),
        lambda scene: accounts.remove_account(scene.store, "ana"),
    ],
)
def test_time_a_new_password_and_removal_each_end_a_session(scene, ana, end):
    sign_in(ana)
    assert is_in(ana)
    end(scene)
    assert not is_in(ana)


@pytest.mark.parametrize("name", ["ana", "nobody"])
def test_guessing_is_stopped_for_a_while_whether_or_not_the_name_exists(scene, ana, name):
    guesses = [sign_in(ana, name, f"guess {n}").status_code for n in range(MOST_FOR_BOTH + 1)]
    assert guesses == [401] * MOST_FOR_BOTH + [429]
    assert sign_in(ana, name).status_code == 429
    scene.now += timedelta(minutes=WAIT_MINUTES)
    assert sign_in(ana).status_code == 200


def test_a_trail_names_who_was_signed_in_whatever_they_type(scene, ana):
    story.tell(scene)
    scene.settings = replace(scene.settings, web_token=TOKEN)
    client = stranger_of(scene)
    sign_in(client)
    path = f"/signals/{pair_signal(client)['id']}"
    client.post(path, data={"status": "under review", "who": "the boss", "why": "Reading"})
    for token in (accounts.add_token(scene.store, "ana", "script", scene.now), TOKEN):
        decision = {"status": "validated", "who": "ana", "why": "Read"}
        client.post(f"/api{path}/triage", json=decision, headers=bearer(token))
    trail = client.get(f"/api{path}").json()["trail"]
    assert [decision["who"] for decision in trail] == ["ana", "ana", "ana (shared token)"]


def test_a_form_sent_after_the_session_ended_leads_back_to_its_page(scene, ana):
    referer = {"referer": "http://localhost:8765/subscriptions?about=Ozempic"}
    login = ana.post("/subscriptions/1/test", headers=referer)
    assert "nothing was saved" in Page(login).text
    back = ana.post(login.url, data={"name": "ana", "password": PASSWORD})
    assert (back.status_code, back.url.raw_path) == (200, b"/subscriptions?about=Ozempic")


def test_accounts_and_tokens_are_managed_on_the_command_line(scene):
    def run(*arguments, typed=None):
        command = ["account", *arguments, "--db", scene.settings.db]
        return CliRunner().invoke(sidewatch, command, typed, catch_exceptions=False).stdout.strip()

    run("add", "zoë@example.org", typed=f"{PASSWORD}\r\n")
    run("role", "Zoë@example.org", "admin")
    token = run("token", "zoë@example.org", "--label", "nightly")
    listed = json.loads(run("list", "--format", "jsonl"))
    assert (listed["name"], listed["role"], listed["tokens"]) == (
        "zoë@example.org",
        "admin",
        "nightly",
    )

    client = stranger_of(scene)
    assert is_in(client, headers=bearer(token))
    run("revoke", "zoë@example.org", "--label", "nightly")
    assert not is_in(client, headers=bearer(token))
    assert sign_in(client, "zoë@example.org").status_code == 200

    with scene.store.read() as connection:
        stored = "\n".join(connection.connection.iterdump())
    assert not any(secret in stored for secret in (PASSWORD, token, *client.cookies.values()))


@pytest.mark.parametrize(
    ("name", "password", "cause"),
    [
        ("ANA", PASSWORD, "already an account"),
        ("ana (shared token)", PASSWORD, "one word"),
        ("bo", "short", "from 12"),
    ],
)
def test_a_bad_account_is_refused(scene, ana, name, password, cause):
    with pytest.raises(SidewatchError, match=cause):
        accounts.add_account(scene.store, name, "viewer", password, scene.now)


def test_a_hash_is_salted_and_outlasts_a_change_of_cost(monkeypatch):
    first, second = (passwords.hash_password("crème brûlée!") for _ in range(2))
    monkeypatch.setattr(passwords, "_COST", (32, 2, 1))
    assert first != second
    assert passwords.is_password("cre\u0300me bru\u0302le\u0301e!", first)
    assert not passwords.is_password("creme brulee!", first)
    assert not passwords.is_password("", None)


def test_the_printed_link_works_on_a_store_that_cannot_be_written(scene):
    scene.store.read_only, scene.store.write = True, None
    client = stranger_of(scene)
    client.get("/", params={"token": client.app.state.site.access.token})
    cookies = dict(client.cookies)
    assert is_in(client)
    client.post("/logout")
    client.cookies.update(cookies)
    assert not is_in(client)
