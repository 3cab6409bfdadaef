"""Spread work over the machine's cores."""

import os
import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any, TypeVar

from more_itertools import spy

from sidewatch.errors import SidewatchError
from sidewatch.processes import follow_parent, sweep_garbage_less_often

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this, starting processes costs more than they save.
_ITEMS_WORTH_A_POOL = 4
# With this many others, they would stand idle while this process did an item itself.
_WORKERS_WORTH_SERVING = 6
_QUEUED_PER_WORKER = 2
_RESULTS_HELD_PER_WORKER = 8

_work: Callable[[Any], Any]


def ordered_map(
    make_worker: Callable[[], Callable[[Item], Result]],
    items: Iterable[Item],
    workers: int | None = None,
    *,
    own: Callable[[Item], Result] | None = None,
) -> Generator[Result]:
    """Like `map(make_worker(), items)`, with a worker in this process and in several others.

    Only a few items are read ahead, so memory does not grow with the input. `make_worker`, the
    items and the results must be picklable. By default there is one worker for each core.
    `own` is this process's worker, if the caller has made one already.
    """
    first, items = spy(items, _ITEMS_WORTH_A_POOL)
    workers = (workers or _cores()) if len(first) == _ITEMS_WORTH_A_POOL else 1
    del first
    if workers == 1:
        yield from map(own or make_worker(), items)
        return
    try:
        yield from _shared_out(make_worker, items, workers, own)
    except BrokenExecutor as error:
        raise SidewatchError("A worker process died, perhaps for lack of memory.") from error


def _cores() -> int:
    import loky

    return int(loky.cpu_count())  # Unlike the standard library's, it heeds a container's quota.


def _shared_out(
    make_worker: Callable[[], Callable[[Item], Result]],
    items: Iterable[Item],
    workers: int,
    own: Callable[[Item], Result] | None,
) -> Generator[Result]:
    # Unlike multiprocessing, loky neither forks nor runs the user's script again in each worker.
    import cloudpickle
    import loky

    pool = loky.ProcessPoolExecutor(
        workers - 1, initializer=_start, initargs=(cloudpickle.dumps(make_worker), os.getpid())
    )
    # No item is given to a process that is still loading, so a short job never waits for one.
    started = [pool.submit(os.getpid) for _ in range(workers - 1)]
    pending: deque[Future[Result]] = deque()
    try:
        work = own or make_worker()
        for item in items:
            room = _QUEUED_PER_WORKER * sum(future.done() for future in started)
            busy = [future for future in pending if not future.done()]
            if len(busy) >= room >= _QUEUED_PER_WORKER * _WORKERS_WORTH_SERVING:
                wait(busy, return_when=FIRST_COMPLETED)
                room += 1
            if len(busy) < room:
                pending.append(pool.submit(_run, item))
            else:
                pending.append(Future())
                pending[-1].set_result(work(item))
            while pending and (
                pending[0].done() or len(pending) >= workers * _RESULTS_HELD_PER_WORKER
            ):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(kill_workers=not all(future.done() for future in (*started, *pending)))


def _start(make_worker: bytes, parent: int) -> None:
    global _work
    follow_parent(parent)
    sweep_garbage_less_often()
    _work = pickle.loads(make_worker)()  # Only now, since its imports take a while.


def _run(item: object) -> Any:
    return _work(item)
