import copy

import pytest
from click.testing import CliRunner
from msgspec.structs import replace
from sqlalchemy import make_url

from sidewatch.cli import sidewatch
from sidewatch.dashboards.grafana.pushing import push
from sidewatch.errors import SidewatchError
from sidewatch.settings import Settings
from tests.dashboards.grafana.stand_in import TOKEN, StandIn

READER_PASSWORD = "the reader's pa$$word"


@pytest.fixture
def grafana():
    with StandIn() as stand_in:
        yield stand_in


@pytest.fixture
def settings(grafana):
    return Settings(grafana_url=grafana.url, grafana_token=TOKEN, reader_password=READER_PASSWORD)


def test_a_push_installs_everything_and_a_second_changes_nothing(grafana, server_url):
    import psycopg

    secrets = {"SIDEWATCH_GRAFANA_TOKEN": TOKEN, "SIDEWATCH_READER_PASSWORD": READER_PASSWORD}
    command = ["grafana", "push", "--url", grafana.url, "--db", server_url]
    first = CliRunner().invoke(sidewatch, [*command, "--email", "a@example.org"], env=secrets)
    installed = copy.deepcopy(grafana.saved)
    for again in (command, [*command, "--email", "a@example.org"]):
        assert CliRunner().invoke(sidewatch, again, env=secrets).exit_code == 0
        assert grafana.saved == installed

    assert f"{grafana.url}/d/sidewatch-overview" in first.output
    assert not any(secret in first.output for secret in secrets.values())
    assert len(grafana.under("dashboards")) == 4
    assert len(grafana.under("v1/provisioning/alert-rules")) == 5
    policy = grafana.saved["v1/provisioning/policies"]
    assert [route["receiver"] for route in (policy, *policy["routes"])] == [
        "Team",
        "Sidewatch",
        "Team",
    ]
    assert grafana.policy_stays_editable
    [source] = grafana.under("datasources")
    assert source["user"] != make_url(server_url).username
    with psycopg.connect(
        f"postgresql://{source['url']}/{source['jsonData']['database']}",
        user=source["user"],
        password=source["secureJsonData"]["password"],
        sslmode=source["jsonData"]["sslmode"],
    ) as reader:
        assert reader.execute("SELECT count(*) FROM sw_signals").fetchone() == (0,)


def test_no_rule_is_installed_while_grafana_cannot_reach_the_store(grafana, settings, server_url):
    grafana.reaches_store = False
    with pytest.raises(SidewatchError, match=r"store at db:5432 .*connection refused"):
        push(replace(settings, db=server_url), db_host="db:5432")

    assert grafana.under("v1/provisioning/alert-rules") == []


@pytest.mark.parametrize(
    ("changed", "options", "complaint"),
    [
        ({"grafana_url": None}, {}, "Give Grafana's address"),
        ({"grafana_url": "http://127.0.0.1:port"}, {}, "Give Grafana's address"),
        ({"grafana_token": None}, {}, "SIDEWATCH_GRAFANA_TOKEN"),
        ({"grafana_token": "expired"}, {}, "Admin service account"),
        ({"db": "sidewatch.db"}, {}, "needs a postgresql:// store"),
        ({"reader_password": None}, {}, "SIDEWATCH_READER_PASSWORD"),
        ({}, {"contact_point": "Nobody"}, "contact points are: Team"),
    ],
)
def test_a_mistake_is_named_before_anything_changes(grafana, settings, changed, options, complaint):
    before = copy.deepcopy(grafana.saved)
    with pytest.raises(SidewatchError, match=complaint):
        push(replace(settings, **{"db": "postgresql:///never-opened", **changed}), **options)

    assert grafana.saved == before


def test_grafana_14_is_told_to_use_files_before_anything_changes(grafana, settings):
    grafana.version, before = 14, copy.deepcopy(grafana.saved)
    with pytest.raises(SidewatchError, match=r"Grafana 14 removes.*grafana export"):
        push(replace(settings, db="postgresql:///never-opened"))

    assert grafana.saved == before


def test_a_grafana_that_is_down_is_named_without_its_password(settings):
    with StandIn() as stopped:
        url = stopped.url.replace("//", "//admin:hunter2@")
    with pytest.raises(SidewatchError, match="Cannot reach Grafana") as failure:
        push(replace(settings, grafana_url=url, db="postgresql:///never-opened"))

    assert "hunter2" not in str(failure.value)
