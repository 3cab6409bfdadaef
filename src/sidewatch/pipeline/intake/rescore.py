"""Analyse stored posts again, after the model or the vocabulary has changed."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime

from more_itertools import map_reduce
from msgspec import Struct

from sidewatch.pipeline.intake.analyser import Analyser
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.records import Candidate
from sidewatch.storage.db.datasets import Dataset, lock_dataset
from sidewatch.storage.db.store import Store
from sidewatch.storage.posts import saving as posts
from sidewatch.storage.posts.evidence import count_outdated, outdated_posts

_POSTS_PER_TRANSACTION = 1_000


class Rescored(Struct, frozen=True):
    rescored: int
    without_text: int
    """Posts that keep their old analysis, because their text is no longer stored."""


def rescore(
    store: Store, analyser: Analyser, dataset: Dataset, on_progress: Callable[[int], object]
) -> Rescored:
    """It can be stopped and run again, also while the dataset is being written."""
    rescored = 0
    for expiries in _outdated(store, dataset, analyser.version):
        # Each text keeps its expiry, so that rescoring never prolongs its storage.
        analysed = map_reduce(analyser(list(expiries)), lambda post: expiries[post.candidate])  # noqa: B023
        with store.write() as connection:
            lock_dataset(connection, dataset.name)
            for expires_at, group in analysed.items():
                posts.save(connection, dataset, group, analyser.version, expires_at)
        rescored += len(expiries)
        on_progress(len(expiries))
    roll_up(store, dataset.name)
    with store.read() as connection:
        return Rescored(rescored, count_outdated(connection, dataset, analyser.version))


def _outdated(
    store: Store, dataset: Dataset, version: str
) -> Iterator[Mapping[Candidate, datetime]]:
    after = -1
    while True:
        with store.read() as connection:
            page = outdated_posts(connection, dataset, version, after, _POSTS_PER_TRANSACTION)
        if not page:
            return
        yield page
        after = max(candidate.key for candidate in page)
