"""Against a Grafana that may be written to, and that can reach the test's TimescaleDB.

Set SIDEWATCH_TEST_GRAFANA to its address with an admin's login, and SIDEWATCH_TEST_GRAFANA_DB_HOST
if it sees the database under another name. This test has not yet been run.
"""

import os
import secrets

import pytest
import requests

from sidewatch.dashboards.grafana import alerting
from sidewatch.dashboards.grafana.boards import dashboards
from sidewatch.dashboards.grafana.panels import target
from sidewatch.dashboards.grafana.pushing import push
from tests.alerts.scene import START, Scene
from tests.dashboards.grafana.macros import queries_of

ADDRESS = os.environ.get("SIDEWATCH_TEST_GRAFANA", "").rstrip("/")

pytestmark = [
    pytest.mark.services,
    pytest.mark.skipif(not ADDRESS, reason="needs a Grafana at SIDEWATCH_TEST_GRAFANA"),
]


def call(path, body=None):
    response = requests.request(
        "POST" if body else "GET", f"{ADDRESS}/api/{path}", json=body, timeout=60
    )
    assert response.ok, response.text
    return response.json()


def test_grafana_accepts_the_push_and_answers_every_query(new_store):
    given = {"grafana_url": ADDRESS, "reader_password": secrets.token_hex()}
    with new_store("timescale") as url, Scene(url, **given) as scene:
        scene.settle()
        scene.surge()
        scene.tick()
        for _ in range(2):
            db_host = os.environ.get("SIDEWATCH_TEST_GRAFANA_DB_HOST")
            push(scene.settings, db_host=db_host, email="nobody@example.invalid")
        period = {"from": f"{START.timestamp():.0f}000", "to": f"{scene.now.timestamp():.0f}000"}

        def columns(query):
            """The server expands the macros; filling in variables is the browser's part."""
            for name, value in chosen.items():
                query["rawSql"] = query["rawSql"].replace(f"${{{name}:percentencode}}", str(value))
            [frame] = call("ds/query", {**period, "queries": [query]})["results"]["A"]["frames"]
            return frame["data"]["values"]

        for name, ours in dashboards("").items():
            board = call(f"dashboards/uid/{ours['uid']}")["dashboard"]
            assert queries_of(board) == queries_of(ours)
            chosen = {}
            for variable in board["templating"]["list"]:
                chosen[variable["name"]] = columns(target(variable["query"]))[1][0]
            answers = {panel["title"]: columns(panel["targets"][0]) for panel in board["panels"]}
            if name == "overview":
                assert ["semaglutide → nausea"] in answers["Open signals"]

        for rule in alerting.rules(""):
            stored = call(f"v1/provisioning/alert-rules/{rule['uid']}")
            assert stored["execErrState"] == rule["execErrState"]
            steps = call("v1/eval", {"condition": "B", "data": stored["data"]})["results"]
            assert not any(step.get("error") for step in steps.values())
        routes = call("v1/provisioning/policies")["routes"]
        assert [route.get("object_matchers") for route in routes].count(alerting.MATCHERS) == 1
