"""Everything asked of Kafka outside the workers' own stream, through kafka-python."""

import logging
import random
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple, Self

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition, errors
from kafka.admin import ConfigResource, OffsetSpec
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from sidewatch.errors import SidewatchError
from sidewatch.settings import Settings
from sidewatch.streams.kafka import internals
from sidewatch.streams.kafka.security import client_options
from sidewatch.streams.kafka.topics import DEAD_LETTER_BYTES, KEPT_UP, Topics

log = logging.getLogger(__name__)

_CONNECT_MS = 10_000
_PATIENCE_MS = 120_000
_NOT_READY = (
    errors.CoordinatorLoadInProgressError,
    errors.CoordinatorNotAvailableError,
    errors.NotCoordinatorError,
)

# In an outage each client logs dozens of lines a second. What matters of it reaches us as errors.
for _client in ("kafka", "aiokafka"):
    logging.getLogger(_client).addHandler(logging.NullHandler())
    logging.getLogger(_client).propagate = False


class BrokerError(SidewatchError):
    """Kafka cannot be reached, or refused."""


class Record(NamedTuple):
    topic: str
    partition: int
    offset: int
    timestamp: float
    value: bytes
    headers: Mapping[str, bytes] = {}


class Broker:
    """Connects, and creates the topics that are missing."""

    def __init__(self, settings: Settings) -> None:
        self.topics = Topics(settings)
        self._name = settings.kafka_servers
        self._options = client_options(settings) | {"reconnect_backoff_max_ms": 2_000}
        self._clients = ExitStack()
        self._turns = count(random.randrange(1 << 16))
        with self._explaining_failure():
            with internals.naming_why_connecting_fails():
                admin = KafkaAdminClient(**self._options, bootstrap_timeout_ms=_CONNECT_MS)
            self._admin = self._clients.enter_context(admin)
            self._create_topics()

    def send(
        self,
        topic: str,
        value: bytes,
        headers: Mapping[str, bytes] | None = None,
        *,
        partition: int | None = None,
    ) -> int:
        """Return its offset once every in-sync replica has it, or fail after two minutes."""
        with self._explaining_failure():
            if partition is None:
                # In turn, since batches commute and even shares keep all workers busy.
                partitions = sorted(self._producer.partitions_for(topic))
                partition = partitions[next(self._turns) % len(partitions)]
            named = list((headers or {}).items())
            sent = self._producer.send(topic, value, headers=named, partition=partition)
            return int(sent.get().offset)

    def read(self, topic: str, partition: int, wanted: range) -> Iterator[Record]:
        """The messages at these offsets, whoever else has read them."""
        if not wanted:
            return
        place = TopicPartition(topic, partition)
        options = self._options | {"auto_offset_reset": "earliest"}
        with self._explaining_failure(), closing(KafkaConsumer(**options)) as consumer:
            consumer.assign([place])
            consumer.seek(place, wanted.start)
            waiting_since = time.monotonic()
            while consumer.position(place) < wanted.stop:
                for found in consumer.poll(timeout_ms=1_000).get(place, ()):
                    if found.offset in wanted:
                        when, value = found.timestamp / 1000, found.value or b""
                        headers = dict(found.headers)
                        yield Record(topic, partition, found.offset, when, value, headers)
                    waiting_since = time.monotonic()
                if time.monotonic() - waiting_since > _PATIENCE_MS / 1000:
                    raise errors.KafkaTimeoutError(f"no answer for {topic}")

    def unread(self, topic: str) -> dict[int, range]:
        """For each partition, the offsets of the messages that the workers have yet to store."""
        with self._explaining_failure():
            (described,) = self._admin.describe_topics([topic])
            places = [TopicPartition(topic, p["partition_index"]) for p in described["partitions"]]
            if not places:
                raise BrokerError(f"Kafka at {self._name} has no topic {topic}.")
            done = self._committed(places)
            first, end = (
                self._admin.list_partition_offsets(dict.fromkeys(places, spec))
                for spec in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
            )
        return {
            place.partition: range(max(first[place].offset, done[place].offset), end[place].offset)
            for place in places
        }

    def delete_before(self, topic: str, offsets: Mapping[int, int]) -> None:
        """The offsets are by partition."""
        with self._explaining_failure():
            self._admin.delete_records({TopicPartition(topic, p): o for p, o in offsets.items()})

    def renew_topic_settings(self) -> None:
        """For topics that an earlier release or someone else made. A refusal is only logged."""
        topics = [ConfigResource("topic", name, KEPT_UP) for name in self.topics.layouts()]
        with self._explaining_failure():
            results = self._admin.alter_configs(topics, raise_on_unknown=False)["topic"]
        for topic, result in results.items():
            if result != "OK":
                log.warning("Topic's settings not renewed", extra={"topic": topic, "cause": result})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._clients.close()

    @cached_property
    def _producer(self) -> Any:
        producer = KafkaProducer(
            **self._options,
            enable_idempotence=True,
            acks="all",
            max_request_size=DEAD_LETTER_BYTES,
            bootstrap_timeout_ms=_PATIENCE_MS,
            max_block_ms=_PATIENCE_MS,
            delivery_timeout_ms=_PATIENCE_MS,
            allow_auto_create_topics=False,
        )
        # `send` waits for each message, so whatever is left has already been reported as failed.
        self._clients.callback(producer.close, timeout=0)
        return producer

    def _create_topics(self) -> None:
        layouts = self.topics.layouts()
        for name in layouts.keys() - set(self._admin.list_topics()):
            with suppress(errors.TopicAlreadyExistsError):
                self._admin.create_topics({name: layouts[name]})
        self._admin.wait_for_topics(layouts, _PATIENCE_MS)

    def _committed(self, places: list[TopicPartition]) -> Any:
        """A broker that has just started takes a moment to know its groups."""
        group = self.topics.group

        def ask() -> Any:
            try:
                return self._admin.list_group_offsets({group: places})[group]
            except errors.KafkaError:
                internals.forget_coordinators(self._admin)
                raise

        return Retrying(
            retry=retry_if_exception_type(_NOT_READY),
            wait=wait_fixed(0.2),
            stop=stop_after_delay(_CONNECT_MS / 1000),
            reraise=True,
        )(ask)

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except (errors.KafkaError, OSError) as error:
            raise BrokerError(f"Cannot use Kafka at {self._name}: {error}") from error
