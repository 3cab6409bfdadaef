"""Every use of the private parts of Faust, aiokafka and kafka-python, each with its reason.

pyproject.toml pins the three for the sake of this file. Check it before raising one of the pins.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from aiokafka import TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError, KafkaError
from kafka.errors import KafkaTimeoutError


async def commit_offset(consumer: Any, topic: str, partition: int, offset: int) -> None:
    """Commit through the aiokafka consumer inside Faust's.

    Faust's public `commit` moves past messages that failed or that it dropped, and it crashes if a
    rebalance has taken the partition. Here that is harmless: the message comes again.
    """
    thread, offsets = consumer._thread, {TopicPartition(topic, partition): offset}
    with suppress(CommitFailedError, IllegalStateError):
        await thread.call_thread(thread._consumer.commit, offsets)


def rewind_fresh_partitions(consumer: Any) -> None:
    """Replace a method of Faust's consumer, for which it offers no hook.

    Faust drops what it fetches during a rebalance and then seeks back, but only to a committed
    offset. A partition that has none yet would lose its first messages.
    """
    seek_to_committed = consumer.seek_to_committed

    async def seek_to_committed_or_start() -> dict[Any, int | None]:
        offsets: dict[Any, int | None] = await seek_to_committed()
        if fresh := [partition for partition, offset in offsets.items() if not offset]:
            await consumer.seek_wait(dict.fromkeys(fresh, 0))
        return offsets

    consumer.seek_to_committed = seek_to_committed_or_start


def close_quietly(consumer: Any) -> None:
    """Wrap the last step of Faust's consumer thread.

    While a broker is away, aiokafka cancels its own retries on closing, and lets that escape.
    The thread would die with a traceback, and never say that it had stopped.
    """
    on_thread_stop = consumer._thread.on_thread_stop

    async def on_thread_stop_quietly() -> None:
        with suppress(asyncio.CancelledError, KafkaError):
            await on_thread_stop()

    consumer._thread.on_thread_stop = on_thread_stop_quietly


def forget_coordinators(admin: Any) -> None:
    """kafka-python's admin client would ask for ever at the broker that first held a group."""
    admin._manager.cluster._coordinators.clear()


@contextmanager
def naming_why_connecting_fails() -> Iterator[None]:
    """Read kafka-python's log, the only place where it says why. It raises a mere timeout."""
    causes: Counter[str] = Counter()

    def note(record: logging.LogRecord) -> bool:
        causes.update(str(value) for value in record.args or () if isinstance(value, Exception))
        return False

    logger = logging.getLogger("kafka.net.manager")
    logger.addFilter(note)
    try:
        yield
    except KafkaTimeoutError as timeout:
        cause = max(causes, key=causes.__getitem__, default=str(timeout))
        # A broker may hang up on a wrong password or protocol before its answer can be read.
        hint = ". Check the TLS and SASL settings." if "disconnected" in cause else ""
        raise ConnectionError(cause + hint) from None
    finally:
        logger.removeFilter(note)
