"""What Sidewatch's own processes do first."""

import gc
import os
import signal
import threading
import time

_NEW_OBJECTS_BETWEEN_SWEEPS = 20_000


def sweep_garbage_less_often() -> None:
    """Batches make many objects and few cycles, so Python's usual pace is mostly wasted."""
    gc.set_threshold(_NEW_OBJECTS_BETWEEN_SWEEPS)


def follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def exit_when_orphaned() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_when_orphaned, daemon=True).start()
