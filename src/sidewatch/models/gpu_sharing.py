"""One process owns the GPU. The others clean, tokenise and decode for it, and never load torch."""

import os
import secrets
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from multiprocessing.connection import Client, Connection, Listener
from typing import Any, TypeVar, cast

from sidewatch.errors import SidewatchError
from sidewatch.models.devices import choose_device, may_have_gpu
from sidewatch.processes import follow_parent
from sidewatch.settings import Device

Work = TypeVar("Work", bound=Callable[..., Any])

# How the processes that are started inside `one_gpu_owner` find the owner.
_OWNER = "_SIDEWATCH_GPU_OWNER"


def device_in_use(wanted: Device) -> Device:
    return "cuda" if wanted != "cpu" and _OWNER in os.environ else choose_device(wanted)


def run_on(wanted: Device, make: Callable[..., Work], *arguments: Hashable) -> Work:
    """`make(device, *arguments)`, or where a process owns the GPU, a stand-in that asks it."""
    if wanted != "cpu" and _OWNER in os.environ:
        key, _, address = os.environ[_OWNER].partition(" ")
        return cast(Work, partial(_ask, Client(address, authkey=key.encode()), make, arguments))
    return make(choose_device(wanted), *arguments)


@contextmanager
def one_gpu_owner(wanted: Device) -> Iterator[None]:
    """Models that are loaded inside, by this process or its children, share one process's GPU."""
    if _OWNER in os.environ or not may_have_gpu(wanted):
        yield
        return
    import loky

    key = secrets.token_hex(16)
    owner = loky.ProcessPoolExecutor(1)
    try:
        if address := owner.submit(_listen, wanted, key.encode(), os.getpid()).result():
            os.environ[_OWNER] = f"{key} {address}"
        yield
    finally:
        os.environ.pop(_OWNER, None)
        owner.shutdown(kill_workers=True)


def _ask(owner: Connection, make: Callable[..., Any], arguments: Hashable, batch: object) -> Any:
    try:
        owner.send((make, arguments, batch))
        answer = owner.recv()
    except (EOFError, OSError) as error:
        raise SidewatchError("The process that runs the GPU has died.") from error
    if isinstance(answer, Exception):
        raise answer
    return answer


def _listen(wanted: Device, key: bytes, parent: int) -> str | None:
    """Runs in the owner, and returns its address, or nothing if there is no GPU after all."""
    follow_parent(parent)
    if choose_device(wanted) == "cpu":
        return None
    listener, turn = Listener(authkey=key, backlog=128), threading.Lock()

    def accept() -> None:
        while True:
            threading.Thread(target=_answer, args=(listener.accept(), turn), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return str(listener.address)


def _answer(client: Connection, turn: threading.Lock) -> None:
    with client, suppress(EOFError, OSError):
        while True:
            make, arguments, batch = client.recv()
            try:
                with turn:
                    answer = _made(make, arguments)(batch)
            except Exception as error:  # It is raised again in the process that asked.
                answer = error
            client.send(answer)


@cache
def _made(make: Callable[..., Callable[..., Any]], arguments: tuple[Any]) -> Callable[..., Any]:
    return make("cuda", *arguments)
