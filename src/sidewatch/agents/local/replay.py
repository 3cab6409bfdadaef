"""The embedded runner for dumps: this process cuts files, and a worker on each core ingests them.

What survives a crash: a worker commits a chunk, and only then is a bookmark moved past it.
Chunks that were committed but not yet bookmarked are ingested again, which changes nothing.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from itertools import accumulate, islice
from pathlib import Path

from more_itertools import mark_ends, peekable
from msgspec import Struct
from msgspec.structs import asdict

from sidewatch.agents.local.replay_ledger import Ledger
from sidewatch.agents.local.replay_worker import Place, Worker
from sidewatch.agents.runtime.pool import ordered_map
from sidewatch.models.gpu_sharing import one_gpu_owner
from sidewatch.pipeline.judging.backtest import refresh
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.records import Rejection, Tally
from sidewatch.settings import Settings
from sidewatch.storage.db.datasets import claim_dataset
from sidewatch.storage.db.expiry import expire, keep_text_for
from sidewatch.streams.dumps import Chunk, Paths, ReadOptions
from sidewatch.streams.dumps.chunk import JsonLinesOnDisk
from sidewatch.streams.dumps.numbering import kept_apart
from sidewatch.streams.dumps.pacing import paced
from sidewatch.streams.dumps.reading import check, file_chunks, is_pipe

# Bookmarks and roll-ups hold up the workers, so each gets no more than this share of the time.
_SHARE_FOR_A_CHORE = 0.02
_SECONDS_TO_FIRST_ROLL_UP = 30
# A smaller input is read so far ahead of its analysis that its offset tells nothing.
_BYTES_TO_MEASURE = 16 << 20
_CHUNKS_TAKEN_SINGLY = 64
_CHUNKS_IN_A_RUN = 4


class Summary(Tally, frozen=True):
    """The totals of the whole files, including the `skipped` records that an earlier run read."""

    skipped: int = 0


class Progress(Struct, frozen=True):
    records: int
    """Read in this run."""
    share_done: float | None
    """Of the files' bytes. Unknown for a pipe or a small input."""


def replay(
    settings: Settings,
    paths: Paths,
    dataset: str = "replay",
    *,
    options: ReadOptions | None = None,
    workers: int | None = None,
    restart: bool = False,
    speed: float | None = None,
    on_progress: Callable[[Progress], object] = lambda _: None,
    on_rejection: Callable[[Rejection], object] = lambda _: None,
) -> Summary:
    """Ingest dumps into a dataset, and bring its counts and signals up to date.

    With a `speed`, posts are paced as if live, in one process and always from the start.
    """
    options = options or ReadOptions()
    # Whatever the user can have got wrong is tried before the store is touched.
    chunks = {file: peekable(file_chunks(file, options)) for file in check(paths, options)}
    for pipe in filter(is_pipe, chunks):
        chunks[pipe].peek()

    with one_gpu_owner(settings.device), (worker := Worker(settings, dataset)).store as store:
        key_id = worker.screen([]).key_id
        with store.write() as connection:
            claim_dataset(connection, dataset, key_id, live=False)
        conditions = version("sidewatch"), worker.analyser.version, settings.keep_links, options
        ledger = Ledger(store, dataset, conditions, chunks, restart=restart or bool(speed))
        skipped, read, meter = ledger.tally(), Tally(), _Meter(list(chunks))

        tasks, bookmark = _tasks(chunks, ledger), _Chore(ledger.save)
        if speed:
            events = (event for _, run in tasks for chunk in run for event in chunk.events())
            results = (worker.ingest(batch) for batch in paced(events, speed))
            publish = _Chore(lambda: refresh(store, dataset, settings))
        else:
            results = ordered_map(partial(Worker, settings, dataset), tasks, workers, own=worker)
            publish = _Chore(lambda: roll_up(store, dataset), _SECONDS_TO_FIRST_ROLL_UP)

        with closing(results):
            for committed in results:
                read += committed.tally
                if place := committed.place:
                    ledger.advance(place.file, place.chunks, committed.tally, finished=place.last)
                bookmark.do_if_due()
                publish.do_if_due()
                for rejection in committed.rejections:
                    on_rejection(rejection)
                on_progress(Progress(read.records, meter.share(place)))
        ledger.save()
        refresh(store, dataset, settings)
        # Its own limit on text is for this dataset alone.
        keep_text_for(store, dataset, settings.evidence_days, datetime.now(UTC))
        expire(store, Settings(), datetime.now(UTC))
    return Summary(**asdict(read + skipped), skipped=skipped.records)


def _tasks(
    chunks: Mapping[Path, Iterable[Chunk]], ledger: Ledger
) -> Iterator[tuple[Place, list[Chunk]]]:
    for file, position in ledger.unfinished():
        whole = kept_apart(chunks[file], ledger.claim_numbering)
        for _, last, run in mark_ends(_runs(islice(whole, position.chunks, None))):
            yield Place(file, len(run), run[-1].offset, last), run


def _runs(chunks: Iterable[Chunk]) -> Iterator[list[Chunk]]:
    """Far into a file, chunks that are only places on disk go together, which saves commits."""
    run: list[Chunk] = []
    for number, chunk in enumerate(chunks):
        run.append(chunk)
        on_disk = isinstance(chunk.part, JsonLinesOnDisk)
        if not on_disk or number < _CHUNKS_TAKEN_SINGLY or len(run) == _CHUNKS_IN_A_RUN:
            yield run
            run = []
    if run:
        yield run


class _Chore:
    def __init__(self, action: Callable[[], object], first_after: float = 0) -> None:
        self._action = action
        self._due = time.monotonic() + first_after

    def do_if_due(self) -> None:
        if (start := time.monotonic()) >= self._due:
            self._action()
            self._due = start + (time.monotonic() - start) / _SHARE_FOR_A_CHORE


class _Meter:
    def __init__(self, files: list[Path]) -> None:
        sizes = [] if any(map(is_pipe, files)) else [file.stat().st_size for file in files]
        self._starts = dict(zip(files, accumulate(sizes, initial=0), strict=False))
        self._total = sum(sizes)

    def share(self, place: Place | None) -> float | None:
        if not place or self._total < _BYTES_TO_MEASURE:
            return None
        return min((self._starts[place.file] + place.offset) / self._total, 1.0)
