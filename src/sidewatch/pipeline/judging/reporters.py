"""Keep the all-time totals that disproportionality is measured from.

Only the reporters whose posts changed are read again, with whoever posted a copy of their texts.
So the cost of a new report does not grow with the dataset.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import Column, Connection

from sidewatch.signals.counting import voices
from sidewatch.storage.counts.stale import CountedPost, wordings_of
from sidewatch.storage.db.datasets import find_dataset, lock_dataset
from sidewatch.storage.db.schema import posts
from sidewatch.storage.db.store import Store
from sidewatch.storage.posts.counted import find_posts
from sidewatch.storage.signals import reporters
from sidewatch.storage.signals.reporters import Marks, ReportCounts

_AUTHORS_PER_PASS = 2_000


def count_reporters(store: Store, name: str) -> None:
    """Safe to call at any time, from any process. With nothing changed it only reads."""
    while not store.read_only:
        with store.read() as connection:
            dataset = find_dataset(connection, name)
            marks = reporters.oldest_marks(connection, dataset, _AUTHORS_PER_PASS)
            if not marks.entries:
                return
            now = _pairs_now(connection, marks)
        with store.write() as connection:
            lock_dataset(connection, name)
            if not reporters.take_marks(connection, marks):
                continue
            before = reporters.reported_pairs(connection, now)
            changed = {key: pairs for key, pairs in now.items() if pairs != before.get(key, set())}
            reporters.replace_reporters(connection, dataset, changed)
            reporters.add_to_totals(connection, dataset, _difference(connection, before, changed))
        if len(marks.authors) < _AUTHORS_PER_PASS:
            return
        store.give_way()


def _pairs_now(connection: Connection, marks: Marks) -> dict[int, set[int]]:
    """What each reporter whom the marks bear on has reported."""
    reports: dict[int, tuple[CountedPost, set[int]]] = {}

    def read(column: Column[Any], values: Iterable[int]) -> list[CountedPost]:
        found = [post for post in find_posts(connection, column, values) if post.reactions]
        pairs = reporters.drugs_of_pairs(connection, {s for post in found for s in post.reactions})
        paired = [(post, its) for post in found if (its := pairs.keys() & post.reactions)]
        reports.update((post.key, (post, its)) for post, its in paired)
        return [post for post, _ in paired]

    # A text's second author takes it from the first, who gets it back if the second goes.
    authors = marks.authors | {post.author for post in read(posts.c.wording, marks.wordings)}
    read(posts.c.wording, wordings_of(read(posts.c.author, authors)) - marks.wordings)

    voice_of = voices([(post.author, post.wording) for post, _ in reports.values()])
    pairs_of: dict[int, set[int]] = {key: set() for key in authors | marks.wordings}
    for post, pairs in reports.values():
        if voice_of[post.wording] in pairs_of:
            pairs_of[voice_of[post.wording]] |= pairs
    return pairs_of


def _difference(
    connection: Connection, before: Mapping[int, set[int]], after: Mapping[int, set[int]]
) -> ReportCounts:
    drug_of = reporters.drugs_of_pairs(connection, set().union(*before.values(), *after.values()))
    by_pair: Counter[int] = Counter()
    by_drug: Counter[str] = Counter()
    for key, new in after.items():
        old = before.get(key, set())
        by_pair.update(new)
        by_pair.subtract(old)
        by_drug.update({drug_of[pair] for pair in new})
        by_drug.subtract({drug_of[pair] for pair in old})
    return ReportCounts(by_pair, by_drug)
