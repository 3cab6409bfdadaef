"""compose.yaml, as Docker Compose reads it. No container runs: its commands run as processes."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.request import Request, urlopen

import psycopg
import pytest
from sqlalchemy import make_url

from sidewatch.settings import Settings
from sidewatch.storage.db import schema
from sidewatch.storage.db.roles import READER
from tests.agents.cluster.rig import SIDEWATCH, Cluster
from tests.databases import service
from tests.services.install import DEBIAN
from tests.services.servers import Kafka, Postgres, free_port
from tests.streams.live.jetstream import Jetstream, commit, send_all, stay

pytestmark = pytest.mark.services

ROOT = Path(__file__).parents[3]
EXAMPLE = (ROOT / ".env.example").read_text().splitlines()
SECRETS = {line[:-1]: f"{line[:-1]}-for-tests" for line in EXAMPLE if line[:1].isupper()}


def compose_config(folder, secrets):
    service("timescale")  # Compose is installed with it.
    # A copy, so that the developer's own .env and settings.env stay out of it.
    shutil.copy(ROOT / "compose.yaml", folder)
    command = [DEBIAN / "usr/bin/docker-compose", "--profile", "gpu", "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env=secrets, capture_output=True, text=True)


@pytest.fixture
def services(tmp_path):
    done = compose_config(tmp_path, SECRETS)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(tmp_path, missing):
    done = compose_config(tmp_path, SECRETS | {missing: ""})
    assert done.returncode
    assert missing in done.stderr


def test_every_service_is_pinned_watched_unprivileged_and_on_loopback(services):
    for name, each in services.items():
        assert each["restart"] != "no"
        assert "healthcheck" in each or name in ("migrate", "grafana-files")
        assert all(port["host_ip"] == "127.0.0.1" for port in each.get("ports", ()))
        if "image" in each:
            assert each["image"].partition(":")[2][0].isdigit()
            assert each["user"] not in ("root", "0")
        else:
            named = [n for n in each["environment"] if n.startswith("SIDEWATCH_")]
            assert {n.removeprefix("SIDEWATCH_").lower() for n in named} <= {
                *Settings.__struct_fields__
            }
            assert ("SIDEWATCH_KEY" in named) == (name == "collector")
    assert "\nUSER 10001\n" in (ROOT / "Dockerfile").read_text()


def test_grafana_gets_files_that_link_to_the_public_address(tmp_path):
    address = "https://sidewatch.example.org"
    config = compose_config(tmp_path, SECRETS | {"SIDEWATCH_PUBLIC_URL": address})
    writer, grafana = map(json.loads(config.stdout)["services"].get, ("grafana-files", "grafana"))
    environment = os.environ | writer["environment"]
    subprocess.run([*SIDEWATCH, *writer["command"]], cwd=tmp_path, env=environment, check=True)

    mounted = {volume["source"]: volume["target"] for volume in grafana["volumes"]}
    for volume in writer["volumes"]:
        folder = tmp_path / Path(volume["target"]).relative_to("/home/sidewatch")
        written = "".join(path.read_text() for path in folder.rglob("*.*"))
        assert f"{address}/signals/" in written and "localhost:8765" not in written
        assert mounted[volume["source"]] == f"/etc/grafana/{folder.name}"
    assert grafana["environment"]["GF_PLUGINS_PREINSTALL_AUTO_UPDATE"] == "false"


@pytest.fixture
def cluster(services, tmp_path):
    """Kafka and TimescaleDB with the settings that their services give, but on loopback."""
    service("kafka")
    kafka, database = Kafka(), Postgres(timescale=True)
    ports = {"19092": kafka.port, "9092": free_port(), "9093": free_port()}
    for name, value in services["kafka"]["environment"].items():
        value = re.sub(r"[\w.]*:(\d+)", lambda found: f"127.0.0.1:{ports[found[1]]}", value)
        kafka.overrides[name.removeprefix("KAFKA_").lower().replace("_", ".")] = value
    del kafka.overrides["log.dirs"]
    database.overrides = dict(word.split("=") for word in services["timescaledb"]["command"][2::2])
    with kafka, database, Cluster(tmp_path, database.url, kafka.address) as cluster:
        yield cluster


def test_its_commands_count_a_live_post_and_outlive_the_leader(services, cluster):
    db = make_url(cluster.settings.db)
    start = datetime.now(UTC) - timedelta(minutes=1)

    def up(name):
        """Start the service, with loopback addresses in place of those of its network."""
        port = str(free_port())

        def local(words):
            swaps = {"0.0.0.0": "127.0.0.1", "9100": port, "8765": port}
            for theirs, ours in swaps.items():
                words = [word.replace(theirs, ours) for word in words]
            return words

        given = services[name]["environment"]
        environment = os.environ | dict(zip(given, local(given.values()), strict=True))
        environment |= {
            "SIDEWATCH_DB": f"postgresql://{db.username}@{db.host}:{db.port}/{db.database}",
            "PGPASSWORD": db.password,
            "SIDEWATCH_KAFKA_SERVERS": cluster.settings.kafka_servers,
            "SIDEWATCH_KAFKA_TOPIC": cluster.settings.kafka_topic,
            "SIDEWATCH_BLUESKY_URL": jetstream.url,
        }
        process = cluster.start(*local(services[name]["command"]), environment=environment)
        if check := services[name].get("healthcheck"):
            process.check = [sys.executable, *local(check["test"][2:])]
        return process

    def healthy(process):
        return subprocess.run(process.check, capture_output=True).returncode == 0

    def post(number):
        return commit(start + timedelta(seconds=number), number, "Sertraline gave me nausea.")

    def counted():
        reader = db.set(username=READER, password=SECRETS["SIDEWATCH_READER_PASSWORD"])
        with psycopg.connect(reader.render_as_string(hide_password=False)) as connection:
            query = (
                "SELECT sum(posts) FROM sw_daily_counts JOIN sw_series ON id = series_id"
                " WHERE concept = 'drug:sertraline'"
            )
            return connection.execute(query).fetchone()[0]

    def stream(socket, due):
        sockets.append(socket)
        send_all(socket, due)
        stay(socket)

    sockets = []
    with Jetstream(lambda: start, lambda: None).serving() as jetstream, cluster:
        jetstream.events, jetstream.script = [post(1), post(2)], [stream] * 10
        assert up("migrate").wait() == 0
        collector, web, *workers = map(up, ("collector", "web", "worker", "worker"))
        for process in (collector, web, *workers):
            cluster.wait_until(lambda p=process: healthy(p), every=1)
        cluster.wait_until(lambda: counted() == 2)

        (leader,) = (worker for worker in workers if worker.metric("leading"))
        workers.remove(leader)
        leader.send_signal(signal.SIGTERM)
        assert leader.wait() == 0
        jetstream.events.append(post(3))
        send_all(sockets[-1], [post(2), post(3)])
        cluster.wait_until(lambda: counted() == 3)
        assert workers[0].metric("leading") == 1
        assert cluster.rows(schema.observations) == 1

        token = {"Authorization": f"Bearer {SECRETS['SIDEWATCH_WEB_TOKEN']}"}
        with urlopen(Request(f"http://127.0.0.1:{web.port}/", headers=token)) as page:
            assert "sertraline" in page.read().decode().lower()
        collector.send_signal(signal.SIGTERM)
        assert collector.wait() == 0
    for process in (collector, leader):
        assert all(json.loads(line)["event"] for line in process.log.read_text().splitlines())


def test_the_gpu_worker_refuses_to_run_without_a_gpu(services, new_cluster):
    if shutil.which("nvidia-smi"):
        pytest.skip("this machine has a GPU")
    refused = new_cluster("sqlite").run(*services["gpu-worker"]["command"], expect=1)
    assert "cuda" in refused.stderr.lower()
    assert "Traceback" not in refused.stderr
