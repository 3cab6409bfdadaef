"""Whether each part of a process has made progress lately."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class _Expectation:
    part: str
    since: float
    patience: float
    cause: str | None = None


class Health:
    """Threads may share one. A part is well until its patience runs out without a `beat`."""

    def __init__(self, seconds: Callable[[], float] = time.monotonic) -> None:
        self._seconds = seconds
        self._expected: dict[object, _Expectation] = {}
        self.faults: dict[str, str] = {}
        """What is known to be wrong right now, by part. Replace it whole."""
        self.notes: dict[str, str] = {}
        """What is worth knowing, and is no fault."""

    def expect(self, part: str, within_seconds: float) -> None:
        self._expected[part] = _Expectation(part, self._seconds(), within_seconds)

    def beat(self, part: str) -> None:
        if expected := self._expected.get(part):
            expected.since, expected.cause = self._seconds(), None

    def explain(self, part: str, cause: str) -> None:
        """Say what is wrong, to be shown if the part does not recover in time."""
        if expected := self._expected.get(part):
            expected.cause = cause

    @contextmanager
    def expecting_an_end(self, part: str, within_seconds: float) -> Iterator[Callable[[str], None]]:
        """The block is a problem while it overruns. It gets a function for saying why."""
        key = object()
        expected = self._expected[key] = _Expectation(part, self._seconds(), within_seconds)
        try:
            yield lambda cause: setattr(expected, "cause", cause)
        finally:
            del self._expected[key]

    def problems(self) -> dict[str, str]:
        now = self._seconds()
        return self.faults | {
            expected.part: expected.cause or f"no progress for {now - expected.since:.0f} s"
            for expected in self._expected.copy().values()
            if now - expected.since > expected.patience
        }
