"""Check the JSON against the types that Grafana publishes, with the TypeScript compiler."""

import copy
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from sidewatch.dashboards.grafana import alerting
from sidewatch.dashboards.grafana.boards import dashboards

pytestmark = pytest.mark.services

PAGE = "https://sidewatch.example.org"
# Grafana publishes no type for a SQL query, so test_queries.py answers for these.
SQL_KEYS = ("target", "targets", "model")


@pytest.fixture(scope="module")
def type_errors(tmp_path_factory):
    if not shutil.which("npm"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs Node.js and npm")
    folder = shutil.copytree(
        Path(__file__).with_name("schema"), tmp_path_factory.mktemp("x") / "ts"
    )
    install = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--silent"]
    subprocess.run(install, cwd=folder, check=True)

    def check(typed_values):
        lines = [f"const v{n}: {t} = {json.dumps(v)};" for n, (t, v) in enumerate(typed_values)]
        (folder / "values.ts").write_text("\n".join(["import * as s from './shapes';", *lines]))
        options = "--noEmit --strict --skipLibCheck --module preserve --target es2022 --lib es2022"
        command = ["node_modules/.bin/tsc", *options.split(), "values.ts"]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        return [line for line in (result.stdout + result.stderr).splitlines() if line[0] != " "]

    return check


def without_sql(value):
    if isinstance(value, list):
        return [without_sql(item) for item in value]
    if isinstance(value, dict):
        return {key: without_sql(item) for key, item in value.items() if key not in SQL_KEYS}
    return value


def parts_of(board):
    yield "s.Dashboard", without_sql(board)
    for panel in board["panels"]:
        custom = f"s.Custom['{panel['type']}']"
        yield f"s.Options['{panel['type']}']", panel["options"]
        if "custom" in panel["fieldConfig"]["defaults"]:
            yield custom, panel["fieldConfig"]["defaults"]["custom"]
        for override in panel["fieldConfig"]["overrides"]:
            for setting in override["properties"]:
                match setting["id"].split("."):
                    case ["custom", "hidden"]:
                        pass  # Only older versions know it.
                    case ["custom", name]:
                        yield f"Partial<{custom}>", {name: setting["value"]}
                    case ["custom", name, key]:
                        yield f"NonNullable<{custom}['{name}']>['{key}']", setting["value"]
                    case _:
                        yield "s.Field", {setting["id"]: setting["value"]}


def test_everything_matches_grafanas_types(type_errors):
    values = [part for board in dashboards(PAGE).values() for part in parts_of(board)]
    for rule in alerting.rules(PAGE):
        values.append(
            ("s.Rule", without_sql(rule) | {"folderUID": "", "ruleGroup": "", "orgID": 1})
        )
        values.append(("s.Threshold", rule["data"][1]["model"]))
    values += [("s.ContactPoint", alerting.email_contact("a@example.org"))]
    values += [("s.Policy", alerting.route("Sidewatch"))]

    assert type_errors(values) == []


def test_the_check_catches_mistakes(type_errors):
    board = copy.deepcopy(dashboards(PAGE)["drug"])
    chart = next(panel for panel in board["panels"] if panel["type"] == "timeseries")
    chart["gridPos"]["w"] = "wide"
    chart["options"]["legend"]["placement"] = "middle"
    chart["fieldConfig"]["defaults"]["custom"]["spanNull"] = False
    policy = alerting.route(None) | {"repeat_every": "1d"}

    assert len(type_errors([*parts_of(board), ("s.Policy", policy)])) == 4
