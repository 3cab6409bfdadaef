"""Whether each part of a process has made progress lately."""

import time
from collections.abc import Callable


class Health:
    """Threads may share one. A part is well until its patience runs out without a `beat`."""

    def __init__(self, seconds: Callable[[], float] = time.monotonic) -> None:
        self._seconds = seconds
        self._patience: dict[str, float] = {}
        self._beats: dict[str, float] = {}
        self._causes: dict[str, str] = {}

    def expect(self, part: str, within_seconds: float) -> None:
        self.beat(part)
        self._patience[part] = within_seconds

    def beat(self, part: str) -> None:
        self._beats[part] = self._seconds()
        self._causes.pop(part, None)

    def explain(self, part: str, cause: str) -> None:
        """Say what is wrong, to be shown if the part does not recover in time."""
        self._causes[part] = cause

    def problems(self) -> dict[str, str]:
        now = self._seconds()
        return {
            part: self._causes.get(part, f"no progress for {now - self._beats[part]:.0f} s")
            for part, patience in self._patience.copy().items()
            if now - self._beats[part] > patience
        }
