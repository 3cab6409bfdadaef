"""Deliver the outbox. Each receiver is served on a thread of its own, so none waits for another."""

import logging
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime, timedelta
from threading import Event, Lock, Thread
from typing import Self

from sqlalchemy import Connection

from sidewatch.alerts.secrecy import DeliveryError
from sidewatch.storage.alerts import outbox
from sidewatch.storage.alerts.outbox import Notification
from sidewatch.storage.alerts.subscriptions import Destination, read_destination
from sidewatch.storage.db.store import Store, StoreError

LEASE = timedelta(minutes=5)
"""Far longer than a send can take. After a crash, the message in flight waits this long."""
FIRST_RETRY = timedelta(seconds=15)
SLOWEST_RETRY = timedelta(minutes=15)
GIVE_UP_AFTER = timedelta(days=7)

# One failure may be the message's fault; two in a round mean that the receiver is down.
_FAILURES_PER_ROUND = 2
_SECONDS_TO_FINISH = 5

log = logging.getLogger(__name__)


class Courier:
    """Any number may serve one store. Closing one lets the messages in flight finish, briefly."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._threads: dict[str, Thread] = {}
        self._closing = Event()
        self._turn = Lock()

    def dispatch(self, now: datetime) -> None:
        """Start on whatever is due, and return at once."""
        with self._store.read() as connection:
            waiting = outbox.awaiting_sender(connection, now)
        self._threads = {id: thread for id, thread in self._threads.items() if thread.is_alive()}
        for subscription_id in waiting:
            if subscription_id not in self._threads:
                round_ = _Round(self._write, subscription_id, _running_from(now), self._closing)
                thread = Thread(target=round_.run, name=f"courier-{subscription_id}", daemon=True)
                self._threads[subscription_id] = thread
                thread.start()

    def wait(self) -> None:
        """Until every round that has been started is over."""
        for thread in self._threads.values():
            thread.join()

    def close(self) -> None:
        self._closing.set()
        deadline = time.monotonic() + _SECONDS_TO_FINISH
        for thread in self._threads.values():
            thread.join(max(deadline - time.monotonic(), 0))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _write(self) -> Iterator[Connection]:
        # In turn, so that many receivers never take the connections that ingestion needs.
        with self._turn, self._store.write() as connection:
            yield connection


def deliver(store: Store, now: datetime) -> None:
    """Try everything that is due, and wait for the outcome."""
    with Courier(store) as courier:
        courier.dispatch(now)
        courier.wait()


def back_off(failed_rounds: int) -> timedelta:
    doublings = min(max(failed_rounds - 1, 0), 16)
    return min(FIRST_RETRY * (1 << doublings), SLOWEST_RETRY)


class _Round:
    """One go at one subscriber's queue.

    1. Take the subscription's lease, so that no other instance sends to it.
    2. Send one message, with no transaction open.
    3. Record the outcome, and only then go back to 2.
    4. Put off what is left, and give up the lease.

    A crash leaves the lease to run out. One between 2 and 3 repeats that message, with its id.
    """

    def __init__(
        self,
        write: Callable[[], AbstractContextManager[Connection]],
        subscription_id: str,
        clock: Callable[[], datetime],
        closing: Event,
    ) -> None:
        self._write = write
        self._id = subscription_id
        self._clock = clock
        self._closing = closing
        self._sender = secrets.token_hex(8)
        self._errors: dict[str, str] = {}
        self._sent_any = False

    def run(self) -> None:
        try:
            if destination := self._begin():
                while notification := self._next():
                    self._attempt(destination, notification)
                self._end()
        except StoreError as error:
            log.warning("Delivery put off", extra={"subscription": self._id, "cause": str(error)})

    def _begin(self) -> Destination | None:
        with self._write() as connection:
            now = self._clock()
            if outbox.take_lease(connection, self._id, self._sender, now, now + LEASE):
                return read_destination(connection, self._id)
        return None

    def _next(self) -> Notification | None:
        if self._closing.is_set() or len(self._errors) == _FAILURES_PER_ROUND:
            return None
        with self._write() as connection:
            if outbox.renew_lease(connection, self._id, self._sender, self._clock() + LEASE):
                return outbox.next_pending(connection, self._id, list(self._errors))
        return None

    def _attempt(self, destination: Destination, notification: Notification) -> None:
        # Apprise takes a second to load, which a process with nothing to send is spared.
        from sidewatch.alerts.destinations import send

        try:
            send(destination, notification.id, notification.message)
        except Exception as failure:
            # Any other exception's words may hold the URL.
            error = str(failure) if isinstance(failure, DeliveryError) else type(failure).__name__
            log.warning("Delivery failed", extra={"subscription": self._id, "cause": error})
            self._errors[notification.id] = error
            with self._write() as connection:
                outbox.record_failure(connection, notification, error)
        else:
            self._sent_any = True
            with self._write() as connection:
                outbox.record_sent(connection, notification, self._clock())
            log.info("Delivered", extra={"subscription": self._id, "notification": notification.id})

    def _end(self) -> None:
        error = next(iter(self._errors.values()), None)
        with self._write() as connection:
            failed_rounds = outbox.end_lease(
                connection, self._id, self._sender, error=error, sent_any=self._sent_any
            )
            if error:
                now = self._clock()
                retry_at = now + back_off(failed_rounds)
                outbox.postpone(connection, self._id, retry_at, now - GIVE_UP_AFTER)


def _running_from(now: datetime) -> Callable[[], datetime]:
    """The caller's clock, kept going while a round lasts."""
    started = time.monotonic()
    return lambda: now + timedelta(seconds=time.monotonic() - started)
