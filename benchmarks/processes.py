"""Measure a command from outside, its worker processes included."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Usage(NamedTuple):
    output: str
    wall: float
    cpu: float
    megabytes: float
    """The peak of its largest process. It is never less than the caller's own."""


def run_python(*arguments, stdin=None):
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE) as child:
        output = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Usage(output, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)
