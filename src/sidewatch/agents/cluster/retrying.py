"""Wait out a database or a broker that is away."""

from collections.abc import Callable
from threading import Event as Flag
from typing import NoReturn

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_when_event_set, wait_fixed

_SECONDS_BETWEEN_TRIES = 1


class StoppedError(Exception):
    """The worker was told to stop while it waited. Its messages are left for another."""


def until_stopped(
    stop: Flag,
    passes: Callable[[BaseException], bool],
    on_waiting: Callable[[str], object] = lambda _: None,
) -> Retrying:
    """Tries again after each error that `passes`, and gives `on_waiting` its words."""

    def report(state: RetryCallState) -> None:
        on_waiting(str(state.outcome and state.outcome.exception()))

    def give_up(_: RetryCallState) -> NoReturn:
        raise StoppedError

    return Retrying(
        retry=retry_if_exception(passes),
        wait=wait_fixed(_SECONDS_BETWEEN_TRIES),
        stop=stop_when_event_set(stop),
        before_sleep=report,
        retry_error_callback=give_up,
    )
