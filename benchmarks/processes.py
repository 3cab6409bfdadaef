"""Measure a command from outside, its worker processes included."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

FIRST_RELEASE = "02fb9b3"


class Usage(NamedTuple):
    output: str
    wall: float
    cpu: float
    megabytes: float
    """The peak of its largest process. It is never less than the caller's own."""


def first_release(folder):
    """Unpack release 0.1.0's source there, and give the environment in which Python imports it."""
    command = ["git", "archive", FIRST_RELEASE, "src"]
    archive = subprocess.check_output(command, cwd=Path(__file__).parents[1])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return os.environ | {"PYTHONPATH": str(Path(folder, "src"))}


def run_python(*arguments, stdin=None, environment=None):
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, env=environment) as child:
        output = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Usage(output, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)
