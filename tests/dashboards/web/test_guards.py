"""Requests go straight to the application, so the names and addresses here are only headers."""

import socket

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from sidewatch.cli import sidewatch
from sidewatch.dashboards.web.access import SESSION, Access
from sidewatch.errors import SidewatchError
from sidewatch.settings import Settings
from tests.dashboards.web.story import TOKEN, client_of

BEARER = {"authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def guarded(scene):
    scene.settings = replace(scene.settings, web_token=TOKEN, public_url="https://watch.example")
    return client_of(scene, host="0.0.0.0", peer="192.0.2.7", url="http://watch.example")


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "watch.example"])
def test_any_address_but_loopback_needs_a_long_token(host):
    with pytest.raises(SidewatchError, match="Set SIDEWATCH_WEB_TOKEN"):
        Access(Settings(), host)
    with pytest.raises(SidewatchError, match="at least 16"):
        Access(Settings(web_token="secret"), host)


def test_a_taken_port_is_named_and_leaves_no_store(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        arguments = ["serve", "--db", str(tmp_path / "new.db"), "--port", str(port)]
        result = CliRunner().invoke(sidewatch, arguments)
    assert f"Cannot listen on 127.0.0.1:{port}" in str(result.exception)
    assert not list(tmp_path.iterdir())


def test_without_a_token_only_loopback_names_and_peers_are_served(scene):
    scene.settings = replace(scene.settings, public_url="https://watch.example")
    client = client_of(scene)
    for host in ("localhost", "127.0.0.1:9000", "[::1]:8765"):
        assert client.get("/", headers={"host": host}).status_code == 200
    for host in ("watch.example", "localhost.other.example", "192.0.2.1", "[", ""):
        assert client.get("/", headers={"host": host}).status_code == 403
    assert client_of(scene, peer="192.0.2.7").get("/").status_code == 403


def test_with_a_token_other_names_are_still_refused(guarded):
    for host, status in (("watch.example", 200), ("192.0.2.1:8765", 200), ("other.example", 403)):
        assert guarded.get("/api/datasets", headers=BEARER | {"host": host}).status_code == status


def test_nothing_but_signing_in_and_health_works_without_the_token(guarded):
    for path, methods in guarded.app.openapi()["paths"].items():
        for method in methods:
            assert guarded.request(method, path).status_code == 401
    for path in ("/", "/signals/1", "/report", "/subscriptions", "/api/docs", "/style.css"):
        assert guarded.get(path).url.path == "/login"
    assert guarded.post("/analyze", data={"text": "nausea"}).url.path == "/login"
    wrong = {"authorization": f"Bearer {TOKEN}x"}
    assert guarded.get("/api/datasets", headers=wrong).status_code == 401
    assert guarded.get("/health").json() == {"healthy": True}


def test_signing_in_leads_on_to_the_page_asked_for_and_expires(guarded, scene):
    form = guarded.get("/analyze?dataset=a%26b").url
    assert guarded.post(form, data={"token": "wrong"}).status_code == 401
    assert not guarded.cookies
    assert guarded.post(form, data={"token": TOKEN}).url.raw_path == b"/analyze?dataset=a%26b"
    assert TOKEN not in str(dict(guarded.cookies))
    scene.now += SESSION
    assert guarded.get("/api/datasets").status_code == 401


def test_a_session_cannot_be_made_up_or_prolonged(guarded, scene):
    expiry, signature = Access(scene.settings, "").new_session(scene.now).split(".")
    for cookie in (f"{int(expiry) + 1}.{signature}", f"{expiry}.", "x.y", ""):
        headers = {"cookie": f"sidewatch_session={cookie}"}
        assert guarded.get("/api/datasets", headers=headers).status_code == 401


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
