"""The workers' stream: a Faust agent for each topic, in one consumer group.

Faust's acknowledgements are off, because it commits past messages that failed or that it dropped
in a rebalance. An offset is committed here, and only once all before it have been handled.
"""

import asyncio
import tempfile
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event as Flag
from typing import Any

import faust
from aiokafka import TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError, KafkaError
from faust.types import TP

from sidewatch.settings import Settings
from sidewatch.streams.kafka.broker import Broker, BrokerError, Record
from sidewatch.streams.kafka.security import servers, tls_context

_POLL_SECONDS = 0.2
_SECONDS_TO_COMMIT = 2
_SECONDS_TO_LEAVE = 10
_STUCK_AFTER_SECONDS = 240


def consume(
    settings: Settings,
    broker: Broker,
    handle: Callable[[Record], object],
    stop: Flag,
    on_ready: Callable[[int], object],
) -> None:
    """Call `handle` on each message, one at a time, until `stop` is set or anything raises.

    A message is done when `handle` returns. Otherwise it comes again, here or in another worker.
    While all is well, `on_ready` is told several times a second how many partitions are ours.
    """
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as thread:
        try:
            asyncio.run(_Stream(broker, handle, stop, thread).run(settings, folder, on_ready))
        finally:
            stop.set()


class _Stream:
    def __init__(
        self,
        broker: Broker,
        handle: Callable[[Record], object],
        stop: Flag,
        thread: ThreadPoolExecutor,
    ) -> None:
        self._broker = broker
        self._handle = handle
        self._stop = stop
        self._thread = thread
        self._turn = asyncio.Lock()
        self._taken_at = time.monotonic()
        self._next: dict[tuple[str, int], int] = {}
        self._failure: BaseException | None = None

    async def run(self, settings: Settings, folder: str, on_ready: Callable[[int], object]) -> None:
        topics = self._broker.topics
        app = _app(settings, topics.group, folder)
        for name in (topics.live, topics.replay):
            app.agent(app.topic(name, acks=False), name=name)(self._agent)
        _rewind_fresh_partitions(app.consumer)
        _close_quietly(app.consumer)

        starting = asyncio.create_task(app.start())
        while not self._stop.is_set():
            if cause := app.crash_reason or (starting.done() and starting.exception()):
                self._failure = BrokerError(f"The stream from Kafka broke: {cause!r}")
                self._stop.set()
            elif starting.done() and not app.rebalancing and not self._is_stuck():
                on_ready(len(app.consumer.assignment()))
            await asyncio.sleep(_POLL_SECONDS)
        # Leaving the group hands the partitions over at once. A broker that is away cannot be told.
        with suppress(TimeoutError):
            async with self._turn, asyncio.timeout(_SECONDS_TO_LEAVE):
                await app.stop()
        if self._failure:
            raise self._failure

    def _is_stuck(self) -> bool:
        return self._turn.locked() and time.monotonic() - self._taken_at > _STUCK_AFTER_SECONDS

    async def _agent(self, stream: Any) -> None:
        loop = asyncio.get_running_loop()
        async for event in stream.events():
            message = event.message
            value = message.value or b""
            record = Record(
                message.topic, message.partition, message.offset, message.timestamp, value
            )
            async with self._turn:
                if self._stop.is_set():
                    continue
                self._taken_at = time.monotonic()
                try:
                    await loop.run_in_executor(self._thread, self._handle_in_order, record)
                    await self._until_stopped(_commit(stream.app.consumer, record))
                except Exception as error:
                    # Faust would restart the agent, and carry on after the failed message.
                    self._failure = error
                    self._stop.set()

    async def _until_stopped(self, commit: Coroutine[Any, Any, None]) -> None:
        """aiokafka would wait for an absent broker for ever, and keep the process from ending."""
        task = asyncio.create_task(commit)
        while not task.done():
            stopping = self._stop.is_set()
            await asyncio.wait([task], timeout=_SECONDS_TO_COMMIT)
            if stopping and task.cancel():
                return
        task.result()

    def _handle_in_order(self, record: Record) -> None:
        place = record.topic, record.partition
        if record.offset > self._next.get(place, 0):
            # Nearly always another worker has done those before it. If not, they are fetched.
            first = self._first_unread(record)
            for missed in self._broker.read(*place, range(first, record.offset)):
                self._handle(missed)
        self._handle(record)
        self._next[place] = record.offset + 1

    def _first_unread(self, record: Record) -> int:
        while True:
            try:
                return self._broker.unread(record.topic)[record.partition].start
            except BrokerError:
                if self._stop.wait(1):
                    raise


def _app(settings: Settings, group: str, folder: str) -> faust.App:
    app = faust.App(
        group,
        broker=[f"kafka://{server}" for server in servers(settings)],
        broker_credentials=_credentials(settings),
        datadir=folder,
        key_serializer="raw",
        value_serializer="raw",
        consumer_auto_offset_reset="earliest",
        # A message is hundreds of posts, so a few in hand are plenty.
        broker_max_poll_records=4,
        stream_buffer_maxsize=16,
        broker_heartbeat_interval=1,
        broker_session_timeout=10,
        stream_recovery_delay=0,
        stream_wait_empty=False,
        table_standby_replicas=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
    )
    app.boot_strategy.enable_kafka_producer = False
    return app


def _credentials(settings: Settings) -> Any:
    context = tls_context(settings)
    if settings.kafka_sasl_mechanism:
        return faust.SASLCredentials(
            mechanism=settings.kafka_sasl_mechanism,
            username=settings.kafka_username,
            password=settings.kafka_password,
            ssl_context=context,
        )
    return context and faust.SSLCredentials(context)


async def _commit(consumer: Any, record: Record) -> None:
    """Past Faust, which crashes if a rebalance has taken the partition. The message comes again."""
    thread, place = consumer._thread, TopicPartition(record.topic, record.partition)
    with suppress(CommitFailedError, IllegalStateError):
        await thread.call_thread(thread._consumer.commit, {place: record.offset + 1})


def _rewind_fresh_partitions(consumer: Any) -> None:
    """Faust drops what it fetches in a rebalance and seeks back, but only to a committed offset."""
    seek_to_committed = consumer.seek_to_committed

    async def seek_to_committed_or_start() -> dict[TP, int | None]:
        offsets: dict[TP, int | None] = await seek_to_committed()
        if fresh := [partition for partition, offset in offsets.items() if not offset]:
            await consumer._thread.seek_to_beginning(*fresh)
        return offsets

    consumer.seek_to_committed = seek_to_committed_or_start


def _close_quietly(consumer: Any) -> None:
    """While a broker is away, aiokafka cancels its own retries on closing, and lets that escape.

    Faust's thread would die with a traceback, and never say that it had stopped.
    """
    on_thread_stop = consumer._thread.on_thread_stop

    async def on_thread_stop_quietly() -> None:
        with suppress(asyncio.CancelledError, KafkaError):
            await on_thread_stop()

    consumer._thread.on_thread_stop = on_thread_stop_quietly
