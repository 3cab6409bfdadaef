"""Screen posts and send them to Kafka. Only hashes and masked text leave this process."""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from threading import Event as Flag
from typing import NamedTuple

from more_itertools import ilen
from tenacity import Retrying, retry_if_exception_type, retry_if_result, wait_fixed

from sidewatch.agents.cluster import dead_letters
from sidewatch.agents.local.replay_ledger import Ledger
from sidewatch.agents.runtime.health import Health
from sidewatch.agents.runtime.pool import ordered_map
from sidewatch.agents.runtime.pump import Pump, screens_for
from sidewatch.errors import SidewatchError
from sidewatch.pipeline.intake.screening import Screen
from sidewatch.pipeline.judging.backtest import refresh
from sidewatch.records import Batch, Rejection, Tally
from sidewatch.settings import Settings
from sidewatch.storage.db.datasets import claim_dataset
from sidewatch.storage.db.store import Store
from sidewatch.streams.dumps import Chunk, Paths, ReadOptions, chunks
from sidewatch.streams.dumps.numbering import kept_apart
from sidewatch.streams.dumps.pacing import paced
from sidewatch.streams.kafka.broker import Broker, BrokerError
from sidewatch.streams.kafka.messages import encode
from sidewatch.streams.live import open_sources

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS = 0.25


class _Packed(NamedTuple):
    messages: list[bytes]
    tally: Tally
    rejections: tuple[Rejection, ...]


def collect_live(
    settings: Settings,
    names: Iterable[str],
    dataset: str | None = None,
    *,
    stop: Flag | None = None,
    health: Health | None = None,
) -> Tally:
    """Follow the named sources until `stop` is set. A cursor moves once Kafka has its posts."""
    screens = screens_for(open_sources(names, settings), settings, dataset)

    def send(batch: Batch) -> None:
        for message in encode(batch):
            broker.send(broker.topics.live, message)

    with Broker(settings) as broker, Store(settings.db) as store:
        for screen in screens.values():
            _claim(store, screen([]))
        pump = Pump(screens, store, stop=stop or Flag(), health=health or Health())
        log.info("Collecting", extra={"topic": broker.topics.live})
        return pump.run(send)


def collect_dumps(
    settings: Settings,
    paths: Paths,
    dataset: str = "replay",
    *,
    options: ReadOptions | None = None,
    workers: int | None = None,
    speed: float | None = None,
    wait: bool = False,
    on_progress: Callable[[Tally], object] = lambda _: None,
    on_rejection: Callable[[Rejection], object] = lambda _: None,
) -> Tally:
    """Send dumps to the workers as a replay, of which nobody is notified.

    Sending one again changes nothing. With `wait`, return only once all of it is stored.
    """
    cut = chunks(paths, options)
    screen = Screen(settings, dataset, live=False)
    total = Tally()
    with Broker(settings) as broker, Store(settings.db) as store:
        _claim(store, screen([]))
        cut = kept_apart(cut, Ledger(store, dataset, (), [], restart=False).claim_numbering)
        if speed:
            events = (event for chunk in cut for event in chunk.events())
            packed: Iterable[_Packed] = map(_pack, map(screen, paced(events, speed)))
        else:
            packed = ordered_map(partial(_packer, settings, dataset), cut, workers)
        dead_before = dead_letters.waiting(broker).stop
        for messages, tally, rejections in packed:
            for message in messages:
                broker.send(broker.topics.replay, message)
            for rejection in rejections:
                on_rejection(rejection)
            total += tally
            on_progress(total)
        if wait:
            _wait_for_workers(broker, dead_before)
            refresh(store, dataset, settings)
    return total


def _claim(store: Store, batch: Batch) -> None:
    """Refuse a wrong key or dataset now, and not as a stream of dead letters."""
    with store.write() as connection:
        claim_dataset(connection, batch.dataset, batch.key_id, live=batch.live)


def _packer(settings: Settings, dataset: str) -> Callable[[Chunk], _Packed]:
    screen = Screen(settings, dataset, live=False)
    return lambda chunk: _pack(screen(chunk.events()))


def _pack(batch: Batch) -> _Packed:
    return _Packed(list(encode(batch)), batch.tally, batch.rejections)


def _wait_for_workers(broker: Broker, dead_before: int) -> None:
    patiently = Retrying(
        retry=retry_if_exception_type(BrokerError) | retry_if_result(lambda done: done is False),
        wait=wait_fixed(_SECONDS_BETWEEN_LOOKS),
    )
    sent = patiently(broker.unread, broker.topics.replay)

    def is_stored() -> bool:
        unread = broker.unread(broker.topics.replay)
        return all(unread[partition].start >= left.stop for partition, left in sent.items())

    def count_new_dead_letters() -> int:
        ids = range(dead_before, dead_letters.waiting(broker).stop)
        return ilen(dead_letters.read_dead_letters(broker, ids))

    patiently(is_stored)
    dead = patiently(count_new_dead_letters)
    if dead:
        raise SidewatchError(
            f"Workers set aside {dead:,} messages meanwhile. See `sidewatch dead-letters list`."
        )
