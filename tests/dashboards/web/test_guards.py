"""Requests go straight to the application, so the names and addresses here are only headers."""

import socket

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from sidewatch.cli import sidewatch
from sidewatch.dashboards.web.access import Access
from sidewatch.desk.accounts import add_account
from sidewatch.errors import SidewatchError
from sidewatch.settings import Settings
from tests.dashboards.web.story import PASSWORD, TOKEN, client_of, stranger_of

BEARER = {"authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def guarded(scene):
    scene.settings = replace(scene.settings, web_token=TOKEN, public_url="https://watch.example")
    return stranger_of(scene, host="0.0.0.0", url="http://watch.example")


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "watch.example"])
def test_any_address_but_loopback_needs_an_account_or_a_long_token(scene, host):
    with pytest.raises(SidewatchError, match="Make an account"):
        Access(scene.settings, host)
    with pytest.raises(SidewatchError, match="at least 16"):
        Access(Settings(web_token="secret"), host)
    add_account(scene.store, "ana", "admin", PASSWORD, scene.now)
    with scene.store.read() as connection:
        assert not Access(scene.settings, host).takes_shared_token(connection)


def test_a_taken_port_is_named_and_leaves_no_store(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        arguments = ["serve", "--db", str(tmp_path / "new.db"), "--port", str(port)]
        result = CliRunner().invoke(sidewatch, arguments)
    assert f"Cannot listen on 127.0.0.1:{port}" in str(result.exception)
    assert not list(tmp_path.iterdir())


def test_other_names_for_the_server_are_refused(guarded):
    named = {"watch.example": 200, "192.0.2.1:8765": 200, "[::1]:8765": 200, "localhost": 200}
    for host in (*named, "other.example", "localhost.other.example", "[", ""):
        response = guarded.get("/api/datasets", headers=BEARER | {"host": host})
        assert response.status_code == named.get(host, 403)
    assert "SIDEWATCH_PUBLIC_URL" in response.json()["detail"]


@pytest.mark.parametrize("target", ["//other.example", "/\\other.example", "https://other.example"])
def test_signing_in_never_leads_to_another_site(guarded, target):
    response = guarded.post(
        "/login", params={"next": target}, data={"token": TOKEN}, follow_redirects=False
    )
    assert response.headers["location"] == "/"


@pytest.mark.parametrize(
    "headers",
    [
        {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"},
        {"sec-fetch-site": "same-site", "origin": "http://localhost:3000"},
        {"origin": "http://localhost:3000"},
        {"origin": "null"},
    ],
)
def test_another_site_cannot_post(scene, headers):
    client = client_of(scene)
    form = {"destination": "http://127.0.0.1:8765/never-sent-to"}
    assert client.post("/subscriptions", data=form, headers=headers).status_code == 403
    assert client.get("/api/subscriptions").json()["items"] == []


def test_another_site_can_link_to_a_page_but_not_load_it(scene):
    client = client_of(scene)
    for use, status in (("document", 200), ("iframe", 403), ("script", 403), ("empty", 403)):
        headers = {"sec-fetch-site": "cross-site", "sec-fetch-dest": use}
        assert client.get("/", headers=headers).status_code == status


def test_every_answer_forbids_outside_and_inline_code_and_is_not_cached(scene):
    client = client_of(scene)
    for path in ("/", "/api/docs", "/api/datasets", "/nothing"):
        headers = client.get(path).headers
        assert "default-src 'none'; script-src 'self';" in headers["content-security-policy"]
        assert "unsafe" not in headers["content-security-policy"]
        assert headers["cache-control"] == "no-store"
