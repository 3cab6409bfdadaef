"""Analyse stored posts again, after the model, the vocabulary or their thread has changed."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from sidewatch.models.posts.model import ON_GPU
from sidewatch.pipeline.intake.analyser import Analyser
from sidewatch.pipeline.intake.mentions import mentions_in
from sidewatch.pipeline.intake.regroup import groupings_of, regroup
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.records import AnalysedPost, Candidate
from sidewatch.settings import Settings
from sidewatch.storage.cases.saving import rewrite_cases
from sidewatch.storage.db.datasets import Dataset, lock_dataset
from sidewatch.storage.db.store import Store
from sidewatch.storage.posts import saving, threads
from sidewatch.storage.posts.evidence import count_outdated, kept_posts, outdated_keys
from sidewatch.text.groupings import Groupings

_POSTS_PER_TRANSACTION = 1_000


class Rescored(Struct, frozen=True):
    rescored: int
    without_text: int
    """Posts that keep their old analysis, because their text is no longer stored."""


def version_of(analyser: Analyser) -> str:
    """A GPU only rounds differently, which is no reason for a new baseline or a rescore."""
    return analyser.version.replace(ON_GPU, "")


def analyse_in_context(analyser: Analyser, candidates: Sequence[Candidate]) -> list[AnalysedPost]:
    """The model takes a reply to be about its thread's drug."""
    told = [
        replace(c, context=replace(c.context, about=about))
        if (about := c.context.thread_about)
        else c
        for c in candidates
    ]
    return [replace(post, candidate=c) for post, c in zip(analyser(told), candidates, strict=True)]


def rescore(
    store: Store,
    analyser: Analyser,
    dataset: Dataset,
    settings: Settings,
    on_progress: Callable[[int], object],
) -> Rescored:
    """It can be stopped and run again, also while the dataset is being written."""
    regroup(store, dataset.name, settings)
    groupings, rescored, after = groupings_of(settings), 0, -1
    while True:
        with store.read() as connection:
            keys = outdated_keys(
                connection, dataset, version_of(analyser), after, _POSTS_PER_TRANSACTION
            )
        if not keys:
            break
        done = _analyse_again(store, analyser, dataset, groupings, keys)
        rescored, after = rescored + done, keys[-1]
        on_progress(done)
    rescore_waiting_replies(store, analyser, dataset, groupings)
    roll_up(store, dataset.name)
    with store.read() as connection:
        return Rescored(rescored, count_outdated(connection, dataset, version_of(analyser)))


def rescore_waiting_replies(
    store: Store, analyser: Analyser, dataset: Dataset, groupings: Groupings, *, live: bool = False
) -> None:
    """A reply whose text is no longer stored stays as it was.

    If a `live` post opened their thread, subscribers hear of what they now turn out to report.
    """
    while True:
        with store.read() as connection:
            keys = threads.waiting(connection, dataset, _POSTS_PER_TRANSACTION)
        if not keys:
            return
        _analyse_again(store, analyser, dataset, groupings, keys, announce=live)


def _analyse_again(
    store: Store,
    analyser: Analyser,
    dataset: Dataset,
    groupings: Groupings,
    keys: Sequence[int],
    *,
    announce: bool = False,
) -> int:
    with store.read() as connection:
        candidates = threads.with_threads(connection, kept_posts(connection, keys))
    analysed = analyse_in_context(analyser, candidates)
    with store.write() as connection:
        dataset = lock_dataset(connection, dataset.name)
        # A reply whose thread has changed yet again is put back as it is saved.
        threads.stop_waiting(connection, keys)
        analysed = rewrite_cases(connection, dataset, analysed, mentions_in, announce=announce)
        saving.rewrite(connection, dataset, analysed, groupings, version_of(analyser))
    return len(analysed)
