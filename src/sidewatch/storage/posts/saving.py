"""Keep the standing version of each post, with its mentions and evidence.

Whatever order posts, edits and deletions come in, the same rows remain. Callers of the functions
that write hold the dataset's lock.
"""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

import msgspec
from sqlalchemy import Connection, func, select

from sidewatch.buckets import HOUR, floor
from sidewatch.records import AnalysedPost, Candidate, Subject
from sidewatch.storage.db.bulk import delete_among, insert_missing, insert_rows, select_among
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.schema import evidence, mentions, posts, series, stale_counts, tombstones

NO_ANALYSER = ""
"""The version of an edit that left nothing medical. With no text it could never be rescored, and
under a real version it would keep that one in every baseline."""


def worth_storing(
    connection: Connection, candidates: Iterable[Candidate], analyser: str
) -> list[Candidate]:
    """Drop the deleted, the outdated, and those that this analyser has already seen."""
    newest = {c.key: c for c in sorted(candidates, key=lambda candidate: candidate.revision)}
    keys = {*newest, *(candidate.author for candidate in newest.values())}
    gone = {
        key for (key,) in select_among(connection, select(tombstones.c.key), tombstones.c.key, keys)
    }
    stored = select(posts.c.key, posts.c.revision, posts.c.analyser)
    for key, revision, stored_by in select_among(connection, stored, posts.c.key, list(newest)):
        offered = newest[key].revision
        if offered < revision or (offered == revision and stored_by in (analyser, NO_ANALYSER)):
            del newest[key]
    return [c for c in newest.values() if c.key not in gone and c.author not in gone]


def erase(
    connection: Connection,
    dataset: Dataset,
    keys: Collection[int],
    authors: Collection[int],
    until: datetime | None,
) -> None:
    """Delete these posts and all by these authors, and refuse them until then or for ever."""
    theirs = select_among(connection, select(posts.c.key), posts.c.author, authors)
    doomed = {*keys, *(key for (key,) in theirs)}
    rows = [{"key": key, "expires_at": until} for key in sorted({*doomed, *authors})]
    insert_missing(connection, tombstones, rows)
    _remove(connection, dataset, doomed)


def save(
    connection: Connection,
    dataset: Dataset,
    analysed: Sequence[AnalysedPost],
    analyser: str,
    text_expires_at: datetime | None,
) -> None:
    """Store posts in place of their earlier versions. With no expiry, no text is kept."""
    # Asked again under the lock: another writer may have got here while the model ran.
    wanted = set(worth_storing(connection, (post.candidate for post in analysed), analyser))
    analysed = [post for post in analysed if post.candidate in wanted]
    _remove(connection, dataset, [post.candidate.key for post in analysed])
    rows = [
        {
            "key": candidate.key,
            "dataset_id": dataset.id,
            "author": candidate.author,
            "wording": candidate.wording,
            "revision": candidate.revision,
            "created_at": candidate.created_at,
            "analyser": analyser if candidate.text else NO_ANALYSER,
        }
        for candidate in wanted
    ]
    insert_rows(connection, posts, rows)
    _save_mentions(connection, dataset, analysed)
    if text_expires_at:
        _save_evidence(connection, dataset, analysed, text_expires_at)


def analyser_spans(
    connection: Connection, dataset: Dataset
) -> dict[str, tuple[datetime, datetime]]:
    """The times of the first and the last post that each analyser version has stored."""
    spans = {}
    analyser, here = NO_ANALYSER, posts.c.dataset_id == dataset.id
    # A few steps along the index, where GROUP BY would read all of it.
    while analyser := connection.scalar(
        select(func.min(posts.c.analyser)).where(here, posts.c.analyser > analyser)
    ):
        first, last = (
            connection.execute(
                select(end(posts.c.created_at)).where(here, posts.c.analyser == analyser)
            ).scalar_one()
            for end in (func.min, func.max)
        )
        spans[analyser] = first, last
    return spans


def _remove(connection: Connection, dataset: Dataset, keys: Collection[int]) -> None:
    stored = [key for (key,) in select_among(connection, select(posts.c.key), posts.c.key, keys)]
    counted = select(mentions.c.series_id, mentions.c.hour)
    _mark_stale(connection, dataset, select_among(connection, counted, mentions.c.post_key, stored))
    for column in (mentions.c.post_key, evidence.c.post_key, posts.c.key):
        delete_among(connection, column, stored)


def _save_mentions(
    connection: Connection, dataset: Dataset, analysed: Sequence[AnalysedPost]
) -> None:
    subjects = {mention.subject for post in analysed for mention in post.mentions}
    series_ids = _series_ids(connection, dataset, subjects)
    rows = [
        {
            "series_id": series_ids[mention.subject.kind, mention.subject.concept],
            "hour": floor(post.candidate.created_at, HOUR),
            "post_key": post.candidate.key,
            "author": post.candidate.author,
            "wording": post.candidate.wording,
            "report": mention.report,
            "serious": mention.serious,
        }
        for post in analysed
        for mention in post.mentions
    ]
    insert_rows(connection, mentions, rows)
    _mark_stale(connection, dataset, ((row["series_id"], row["hour"]) for row in rows))


def _save_evidence(
    connection: Connection, dataset: Dataset, analysed: Sequence[AnalysedPost], expires_at: datetime
) -> None:
    rows = [
        {
            "post_key": post.candidate.key,
            "dataset_id": dataset.id,
            "hour": floor(post.candidate.created_at, HOUR),
            "analysis": msgspec.json.encode(post.analysis).decode(),
            "link": post.candidate.link,
            "expires_at": expires_at,
        }
        for post in analysed
        if post.candidate.text
    ]
    insert_rows(connection, evidence, rows)


def _series_ids(
    connection: Connection, dataset: Dataset, subjects: Collection[Subject]
) -> dict[tuple[str, str], int]:
    def look_up(wanted: Iterable[Subject]) -> dict[tuple[str, str], int]:
        query = select(series.c.kind, series.c.concept, series.c.id)
        query = query.where(series.c.dataset_id == dataset.id)
        found = select_among(connection, query, series.c.concept, {s.concept for s in wanted})
        return {(kind, concept): series_id for kind, concept, series_id in found}

    known = look_up(subjects)
    new = [subject for subject in subjects if (subject.kind, subject.concept) not in known]
    rows = [{"dataset_id": dataset.id, **msgspec.structs.asdict(subject)} for subject in new]
    insert_missing(connection, series, rows)
    return known | look_up(new)


def _mark_stale(
    connection: Connection, dataset: Dataset, hours: Iterable[Sequence[object]]
) -> None:
    rows = [
        {"dataset_id": dataset.id, "series_id": series_id, "hour": hour}
        for series_id, hour in set(map(tuple, hours))
    ]
    insert_missing(connection, stale_counts, rows)
