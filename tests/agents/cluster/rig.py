"""A cluster of real `sidewatch` processes, for the tests and the benchmark."""

import os
import secrets
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from urllib.request import urlopen

from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import func, select

from sidewatch.settings import Settings
from sidewatch.storage.db.store import Store, StoreError
from sidewatch.streams.kafka.broker import Broker, BrokerError
from tests.services.servers import free_port

SIDEWATCH = sys.executable, "-m", "sidewatch"

_WITH_A_WRONG_CLOCK = """
import runpy, time, time_machine
time_machine.travel(time.time() + {seconds}).start()
runpy.run_module("sidewatch", run_name="__main__")
"""


def command_line(arguments, clock_ahead=None):
    program = SIDEWATCH
    if clock_ahead:
        code = _WITH_A_WRONG_CLOCK.format(seconds=clock_ahead.total_seconds())
        program = sys.executable, "-c", code
    return [*program, *map(str, arguments)]


def run_sidewatch(*arguments, environment=None, expect=0, clock_ahead=None):
    command = command_line(arguments, clock_ahead)
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == expect, done.stderr
    return done


class Process(subprocess.Popen):
    def __init__(self, command, environment, log):
        self.log = log
        self.port = environment["SIDEWATCH_METRICS_PORT"]
        with log.open("w") as file:
            super().__init__(
                command, env=environment, stdin=subprocess.PIPE, stdout=file, stderr=file
            )

    def metric(self, name, **labels):
        """0 until the process serves it."""
        with suppress(OSError), urlopen(f"http://127.0.0.1:{self.port}/metrics") as answer:
            for family in text_string_to_metric_families(answer.read().decode()):
                for sample in family.samples:
                    if (sample.name, sample.labels) == (f"sidewatch_{name}", labels):
                        return sample.value
        return 0

    def end(self):
        self.kill()
        self.wait()


class Cluster(ExitStack):
    """It has topics of its own. Leaving the block kills whatever it started."""

    def __init__(self, folder, db, kafka, **settings):
        super().__init__()
        topic = f"test-{secrets.token_hex(4)}"
        self._given = {"db": db, "kafka_servers": kafka, "kafka_topic": topic} | settings
        self._folder = folder
        self.settings = Settings.load(**self._given)
        self.store = self.enter_context(Store(db))
        self.broker = self.enter_context(Broker(self.settings))
        self.processes = []

    def environment(self, **settings):
        chosen = (self._given | settings).items()
        return os.environ | {f"SIDEWATCH_{name.upper()}": str(value) for name, value in chosen}

    def run(self, *arguments, expect=0, clock_ahead=None, **settings):
        environment = self.environment(**settings)
        return run_sidewatch(
            *arguments, environment=environment, expect=expect, clock_ahead=clock_ahead
        )

    def start(self, *arguments, environment=None, clock_ahead=None, **settings):
        environment = environment or self.environment(metrics_port=free_port(), **settings)
        log = self._folder / f"{arguments[0]}-{len(self.processes)}.log"
        process = Process(command_line(arguments, clock_ahead), environment, log)
        self.processes.append(process)
        self.callback(process.end)
        return process

    def unread(self):
        topics = self.broker.topics.live, self.broker.topics.replay
        return sum(len(offsets) for name in topics for offsets in self.broker.unread(name).values())

    def rows(self, table, *conditions):
        with self.store.read() as connection:
            return connection.scalar(select(func.count()).select_from(table).where(*conditions))

    def wait_until(self, condition, every=0.2, patience=600):
        """The patience only ends a hang. A process that fails ends the wait at once."""
        deadline = time.monotonic() + patience
        while True:
            with suppress(StoreError, BrokerError):
                if result := condition():
                    return result
            failed = [process for process in self.processes if (process.poll() or 0) > 0]
            logs = "\n".join(p.log.read_text()[-4000:] for p in failed or self.processes)
            assert not failed and time.monotonic() < deadline, logs
            time.sleep(every)
