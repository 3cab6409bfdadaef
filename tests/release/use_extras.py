"""Import every module, and put each extra to one small use. check-install.sh runs this."""

import importlib
import pkgutil
import re
import subprocess
import sys
from importlib.metadata import metadata, packages_distributions, requires
from pathlib import Path

import sidewatch

POST = '{"id": "1", "text": "Ozempic gave me nausea", "created_at": "2024-03-01"}\n'
LABELS = "text,adr\n" + "".join(
    f"{drug} gave me a rash,1\n{drug} works well for me,0\n"
    for drug in ("aspirin", "metformin", "Lipitor", "Zoloft", "Humira", "codeine")
)


def run(*arguments):
    command = [sys.executable, "-m", "sidewatch", *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def use_cluster():
    import psycopg

    from sidewatch.agents.cluster.app import create_app
    from sidewatch.settings import Settings

    assert psycopg.pq.__impl__ == "binary"
    # Faust imports its driver, and so aiokafka, only when it is asked for its transport.
    assert "aiokafka" in create_app(Settings(), ".").transport.driver_version


def use_documents():
    from matplotlib.figure import Figure

    page = Figure()
    page.text(0.1, 0.5, "A 54-year-old woman presented with chest pain.")
    page.savefig("report.pdf")
    run("cases", "add", "report.pdf")
    assert "chest" in run("cases", "search", "pains", "--format", "jsonl")


def use_grafana():
    from grafana_client.api import GrafanaApi

    assert GrafanaApi.from_url("http://127.0.0.1/", "token").alertingprovisioning
    run("grafana", "export", "grafana")


def use_mastodon():
    open_source("mastodon", mastodon_url="http://127.0.0.1", mastodon_token="token")


def use_x():
    open_source("x", x_url="http://127.0.0.1", x_token="token", track="Ozempic")


def open_source(name, **given):
    """Nothing connects until a source is read."""
    from sidewatch.settings import Settings
    from sidewatch.streams.live import open_sources

    assert open_sources([name], Settings(**given))


def use_parquet():
    from pyarrow import json, parquet

    Path("posts.jsonl").write_text(POST)
    parquet.write_table(json.read_json("posts.jsonl"), "posts.parquet")
    assert "Ozempic" in run("read", "posts.parquet", "--format", "jsonl")


def use_train():
    Path("labels.csv").write_text(LABELS)
    briefly = "--set", "schedule.epochs=1", "--set", "labelled.written=20"
    run("train", "labels.csv", "--output", "my-model", *briefly)
    assert "rash" in run("analyze", "--model", "my-model", "--text", "Zoloft gave me a rash")


def use_data_packages(extra):
    """Only their files are read, to compile what ships. Importing one of them unpickles a file."""
    installed = {plain(name) for names in packages_distributions().values() for name in names}
    needs = [need for need in requires("sidewatch") if re.search(f"extra == .{extra}.", need)]
    assert needs and all(plain(re.match(r"[\w-]+", need)[0]) in installed for need in needs)


def plain(name):
    return name.lower().replace("_", "-")


USES = {
    "cluster": use_cluster,
    "documents": use_documents,
    "grafana": use_grafana,
    "mastodon": use_mastodon,
    "parquet": use_parquet,
    "places": lambda: use_data_packages("places"),
    "train": use_train,
    "vocabulary": lambda: use_data_packages("vocabulary"),
    "x": use_x,
}

if __name__ == "__main__":
    for module in pkgutil.walk_packages(sidewatch.__path__, "sidewatch."):
        if not module.name.endswith(("__main__", "migrations.env")):  # Those run when imported.
            importlib.import_module(module.name)
    for extra in sorted({*metadata("sidewatch").get_all("Provides-Extra")} - {"dev"}):
        USES[extra]()
        print(f"The {extra} extra works.")
