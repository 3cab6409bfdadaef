from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml

from sidewatch.dashboards.grafana import alerting
from sidewatch.dashboards.grafana.boards import dashboards
from sidewatch.dashboards.grafana.provisioning import export
from sidewatch.settings import Settings
from tests.dashboards.grafana.macros import expand, queries_of

DEPLOYED = Path(__file__).parents[3] / "deploy" / "grafana"
BOARDS = dashboards("https://sidewatch.example.org")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_text("utf-8") for path in files}


def test_the_files_in_the_repository_are_up_to_date(tmp_path):
    export(Settings(reader_password="not for the files"), tmp_path)

    assert contents(DEPLOYED) == contents(tmp_path), "run: sidewatch grafana export deploy/grafana"


def test_compose_gives_grafana_every_variable_that_the_files_use():
    compose = yaml.safe_load((DEPLOYED.parents[1] / "compose.yaml").read_text())
    words = " ".join(contents(DEPLOYED / "provisioning").values()).split()
    used = {word[1:] for word in words if word.startswith("$SIDEWATCH_")}

    assert len(used) == 4
    assert used <= set(compose["services"]["grafana"]["environment"])


@pytest.mark.parametrize("name", BOARDS)
def test_a_variable_can_add_no_quote_and_no_macro_to_a_query(name):
    time = datetime(2026, 1, 1, tzinfo=UTC)
    names = [variable["name"] for variable in BOARDS[name]["templating"]["list"]]
    for sql in queries_of(BOARDS[name]).values():
        plain = expand(sql, dict.fromkeys(names, "1"), time, time)
        hostile = expand(sql, dict.fromkeys(names, "\\' $__timeTo( OR true --"), time, time)
        assert plain.split("'")[::2] == hostile.split("'")[::2]


def test_an_outage_raises_the_heartbeat_alone():
    on_error = {rule["title"]: rule["execErrState"] for rule in alerting.rules("")}

    assert on_error.pop("Heartbeat missing") == "Alerting"
    assert set(on_error.values()) == {"KeepLast"}
