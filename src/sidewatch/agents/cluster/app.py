"""The Faust app. Its agents decode messages, which are analysed, committed and acknowledged.

What survives a crash:
1. A message's posts are committed to the store, or else go to the dead letters.
2. Only then is it acknowledged, and only after all before it in its partition.
So a message may come twice, which changes nothing, and none is skipped.
"""

import asyncio
import tempfile
from collections.abc import Callable
from contextlib import suppress
from threading import Event as Flag
from typing import Any

import faust

from sidewatch.agents.cluster.inbox import Inbox
from sidewatch.agents.cluster.offsets import Offsets
from sidewatch.agents.cluster.steps import Message, Steps
from sidewatch.settings import Settings
from sidewatch.streams.kafka import internals
from sidewatch.streams.kafka.broker import Broker, BrokerError, Record
from sidewatch.streams.kafka.security import servers, tls_context
from sidewatch.streams.kafka.topics import Topics

_POLL_SECONDS = 0.2
_SECONDS_TO_LEAVE = 10


def consume(
    settings: Settings, broker: Broker, steps: Steps, stop: Flag, on_ready: Callable[[int], object]
) -> None:
    """Take each message through the steps, until `stop` is set or anything raises.

    While all is well, `on_ready` is told several times a second how many partitions are ours.
    """

    async def run(folder: str) -> None:
        await _Agents(create_app(settings, folder), broker, steps, stop).run(on_ready)

    with tempfile.TemporaryDirectory() as folder:
        try:
            asyncio.run(run(folder))
        finally:
            stop.set()


class _Agents:
    def __init__(self, app: faust.App, broker: Broker, steps: Steps, stop: Flag) -> None:
        self._app = app
        self._steps = steps
        self._stop = stop
        self._failure: BaseException | None = None
        topics = broker.topics.live, broker.topics.replay  # Live posts go ahead of a dump.
        for name in topics:
            # Faust's own acknowledgements would move past messages that failed or that it dropped.
            app.agent(app.topic(name, acks=False), name=name)(self._decode)
        self._offsets = Offsets(app.consumer, broker, stop)
        self._inbox = Inbox(app.consumer, topics, stop)

    async def _decode(self, stream: Any) -> None:
        """The agent of each topic."""
        async for event in stream.events():
            try:
                async for record in self._offsets.up_to(_record(event.message)):
                    self._inbox.put(self._steps.decode(record))
            except Exception as error:
                self._fail(error)  # Faust would restart the agent, and go on after the message.

    async def _analyse(self) -> None:
        """The model reads the next messages while the store writes the last."""
        committing = asyncio.create_task(self._commit([]))
        try:
            while messages := await self._inbox.gather(self._steps.posts_in_a_pass):
                analysed = await asyncio.to_thread(self._steps.analyse, messages)
                if not await committing:
                    break
                committing = asyncio.create_task(self._commit(analysed))
        except Exception as error:
            self._fail(error)
        await committing

    async def _commit(self, messages: list[Message]) -> bool:
        try:
            for message in messages:
                await asyncio.to_thread(self._steps.commit, message)
                await self._offsets.acknowledge(message.record)
        except Exception as error:
            self._fail(error)
            return False
        return True

    async def run(self, on_ready: Callable[[int], object]) -> None:
        app = self._app
        internals.rewind_fresh_partitions(app.consumer)
        internals.close_quietly(app.consumer)
        starting, analysing = asyncio.create_task(app.start()), asyncio.create_task(self._analyse())
        while not self._stop.is_set():
            if cause := app.crash_reason or (starting.done() and starting.exception()):
                self._fail(BrokerError(f"The stream from Kafka broke: {cause!r}"))
            elif starting.done() and not app.rebalancing:
                self._offsets.forget(self._inbox.drop_unassigned())
                self._inbox.limit_fetching()
                on_ready(len(app.consumer.assignment()))
            await asyncio.sleep(_POLL_SECONDS)
        await analysing
        # Leaving the group hands the partitions over at once. A broker that is away cannot be told.
        with suppress(TimeoutError):
            await asyncio.wait_for(app.stop(), _SECONDS_TO_LEAVE)
        if self._failure:
            raise self._failure

    def _fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self._stop.set()


def create_app(settings: Settings, folder: str) -> faust.App:
    app = faust.App(
        Topics(settings).group,
        broker=[f"kafka://{server}" for server in servers(settings)],
        broker_credentials=_credentials(settings),
        datadir=folder,
        key_serializer="raw",
        value_serializer="raw",
        consumer_auto_offset_reset="earliest",
        # A message is hundreds of posts, so a few at a time are plenty.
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


def _record(sent: Any) -> Record:
    return Record(sent.topic, sent.partition, sent.offset, sent.timestamp, sent.value or b"")
