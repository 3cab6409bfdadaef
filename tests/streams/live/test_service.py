import json
import logging
import socket
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from sidewatch.agents.runtime.health import Health
from sidewatch.agents.runtime.logs import configure_logs
from sidewatch.agents.runtime.service import serving_status
from sidewatch.errors import SidewatchError
from sidewatch.settings import Settings
from tests.streams.live.rig import free_port


def test_health_names_the_part_that_has_stopped_and_why():
    now = [0]
    health = Health(lambda: now[0])
    health.expect("bluesky", 300)
    health.expect("tick", 300)
    health.explain("bluesky", "the server has gone silent")
    url = f"http://127.0.0.1:{(port := free_port())}/health"

    with serving_status(Settings(metrics_port=port), health):
        assert json.load(urlopen(url)) == {"healthy": True, "problems": {}}
        now[0] = 301
        health.beat("tick")
        with pytest.raises(HTTPError, match="503") as answer:
            urlopen(url)
        assert json.load(answer.value)["problems"] == {"bluesky": "the server has gone silent"}


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = Settings(metrics_port=taken.getsockname()[1])
        with (
            pytest.raises(SidewatchError, match="Cannot serve metrics on 127"),
            serving_status(settings, Health()),
        ):
            pass


@pytest.mark.parametrize(
    ("password", "place"),
    [
        *((one, "ann:{}@127.0.0.1/db") for one in ("hunter[two]", "hunter#two", "hunter/two")),
        ("hunter-two", "ann@127.0.0.1/db?password={}"),
    ],
)
def test_any_password_that_the_store_takes_is_hidden(password, place, capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    configure_logs(Settings(db=f"postgresql://{place.format(password)}"))

    logging.getLogger("library").warning("No way in with %s", password)

    assert "No way in with ***" in capsys.readouterr().err


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_logs_hold_no_secrets_and_no_local_variables(log_format, capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    db = "postgresql://ann:pass%40word@127.0.0.1/db"
    configure_logs(Settings(log_format=log_format, x_token='sec"ret-token', db=db))

    def fail(post, token):
        raise ValueError(f"bad header {token}")

    post, token = "my rash is back", 'sec"ret-token'
    try:
        fail(post, token)
    except ValueError:
        logging.getLogger("library").exception("No way in with pass@word", extra={"url": db})

    logged = capsys.readouterr().err
    assert "bad header ***" in logged
    assert not any(part in logged for part in ("ret-token", "word", "rash"))
