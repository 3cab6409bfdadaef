"""Fold a series' posts as they are counted, so that a list has one entry for each that counts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime
from itertools import groupby

from sqlalchemy import Connection

from sidewatch.buckets import DAY, floor
from sidewatch.signals.counting import voices
from sidewatch.storage.posts.behind_figures import Counted, Figure, read_counted

Fold = list[Counted]
"""Posts that count once together, the earliest first: copies of a text, or one author's reports."""


def read_folds(
    connection: Connection,
    series_id: int,
    figure: Figure,
    since: datetime,
    until: datetime,
    *,
    by_day: bool = True,
) -> Iterator[Fold]:
    """The newest first. A day has as many as its count says, where `posts` goes by `texts`."""
    with closing(read_counted(connection, series_id, figure, since, until)) as counted:
        for _, together in groupby(counted, lambda post: by_day and floor(post.created_at, DAY)):
            yield from reversed(_folded(sorted(together), figure))


def _folded(counted: Sequence[Counted], figure: Figure) -> list[Fold]:
    keys = [post.wording for post in counted]
    if figure != "posts":
        voice_of = voices([(post.author, post.wording) for post in counted])
        by_voice, by_author = [voice_of[key] for key in keys], [post.author for post in counted]
        keys = min(by_voice, by_author, key=lambda keys: len(set(keys)))
    folds: defaultdict[int, Fold] = defaultdict(list)
    for key, post in zip(keys, counted, strict=True):
        folds[key].append(post)
    return list(folds.values())
