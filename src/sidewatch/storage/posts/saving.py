"""Keep the standing version of each post, with its mentions and evidence.

Whatever order posts, edits and deletions come in, the same rows remain. Callers of the functions
that write hold the dataset's lock.
"""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Connection, select

from sidewatch.buckets import HOUR, floor, hour_number
from sidewatch.records import AnalysedPost, Candidate
from sidewatch.storage.counts.stale import Change, CountedPost, log_change
from sidewatch.storage.db.bulk import delete_among, insert_rows, select_among, upsert_rows
from sidewatch.storage.db.datasets import Dataset, update_dataset
from sidewatch.storage.db.erasure import note_erasure
from sidewatch.storage.db.schema import epochs, evidence, posts, tombstones
from sidewatch.storage.posts import mentions
from sidewatch.storage.posts.counted import counted_posts
from sidewatch.storage.posts.epochs import Epoch, epoch_id
from sidewatch.storage.posts.packing import pack, pack_mentions
from sidewatch.storage.posts.threads import queue_replies
from sidewatch.text.groupings import Groupings

_WITH_EPOCHS = posts.join(epochs, epochs.c.id == posts.c.epoch_id)
_GIVEN = ("platform", "community", "thread", "country", "about")


class Keeping(Struct, frozen=True):
    """For how long a post's text is kept."""

    stored_at: datetime
    expires_at: datetime


class _Entry(Struct, frozen=True):
    post: AnalysedPost
    epoch: Epoch
    keeping: Keeping | None


def worth_storing(
    connection: Connection, candidates: Iterable[Candidate], analyser: str
) -> list[Candidate]:
    """Drop the deleted, the outdated, and those that this analyser has already seen as they are."""
    ranked = sorted(candidates, key=lambda c: (c.revision, _known(attrgetter(*_GIVEN)(c.context))))
    newest = {candidate.key: candidate for candidate in ranked}
    keys = {*newest, *(candidate.author for candidate in newest.values())}
    buried = select(*tombstones.c["key", "revision"])
    gone = dict(select_among(connection, buried, tombstones.c.key, keys))
    stored = select(epochs.c.analyser, *posts.c["key", "revision", "thread_about", *_GIVEN])
    for stored_by, key, revision, about, *context in select_among(
        connection, stored.select_from(_WITH_EPOCHS), posts.c.key, list(newest)
    ):
        offered = newest[key]
        gain = _known(attrgetter(*_GIVEN)(offered.context)) - _known(context)
        same_way = (stored_by, about) == (analyser, offered.context.thread_about)
        # Of two copies the one with more context stands, unless another analyser stored that.
        no_better = (same_way and gain == 0) or (stored_by == analyser and gain < 0)
        if offered.revision < revision or (offered.revision == revision and no_better):
            del newest[key]

    def is_refused(key: int, candidate: Candidate) -> bool:
        return key in gone and (gone[key] is None or candidate.revision <= gone[key])

    return [c for c in newest.values() if not (is_refused(c.key, c) or is_refused(c.author, c))]


def erase(
    connection: Connection,
    dataset: Dataset,
    keys: Collection[int],
    authors: Collection[int],
    until: datetime | None,
) -> set[int]:
    """Delete these posts and all by these authors, and refuse them until then or for ever.

    It returns the keys of the posts.
    """
    theirs = select_among(connection, select(posts.c.key), posts.c.author, authors)
    doomed = {*keys, *(key for (key,) in theirs)}
    _bury(connection, dataset, dict.fromkeys([*doomed, *authors]), until)
    _replace(connection, dataset, doomed)
    return doomed


def withdraw(
    connection: Connection, dataset: Dataset, edits: Collection[Candidate], until: datetime | None
) -> None:
    """Edits that left nothing medical displace their posts, and only their revisions are kept."""
    _bury(connection, dataset, {edit.key: edit.revision for edit in edits}, until)
    _replace(connection, dataset, [edit.key for edit in edits])


def save(
    connection: Connection,
    dataset: Dataset,
    analysed: Sequence[AnalysedPost],
    epoch: Epoch,
    groupings: Groupings,
    keeping: Keeping | None,
) -> None:
    """Store posts that are `worth_storing` in place of their earlier versions."""
    entries = [_Entry(post, epoch, keeping) for post in analysed]
    _replace(connection, dataset, [post.candidate.key for post in analysed], (entries, groupings))


def rewrite(
    connection: Connection,
    dataset: Dataset,
    analysed: Sequence[AnalysedPost],
    groupings: Groupings,
    analyser: str | None = None,
) -> None:
    """Give stored posts another analysis. Their text is kept no longer than it would have been.

    They keep their analyser unless one is named. A post since edited or deleted is left alone.
    """
    by_key = {post.candidate.key: post for post in analysed}
    times = select(*evidence.c["post_key", "stored_at", "expires_at"])
    kept = {
        row[0]: Keeping(*row[1:])
        for row in select_among(connection, times, times.selected_columns[0], by_key)
    }
    stored = select(*posts.c["key", "revision"], *epochs.c["analyser", "gate"])
    entries = [
        _Entry(by_key[key], Epoch(analyser or stored_by, gate), kept.get(key))
        for key, revision, stored_by, gate in select_among(
            connection, stored.select_from(_WITH_EPOCHS), posts.c.key, by_key
        )
        if revision == by_key[key].candidate.revision
    ]
    keys = [entry.post.candidate.key for entry in entries]
    _replace(connection, dataset, keys, (entries, groupings))
    if keys and not dataset.follows(groupings.version):
        # The next process that has the dataset's own classes puts these posts back in them.
        update_dataset(connection, dataset, regrouped_to=-1)


def _known(context: Iterable[object]) -> int:
    return sum(part is not None for part in context)


def _bury(
    connection: Connection,
    dataset: Dataset,
    revisions: dict[int, bytes | None],
    until: datetime | None,
) -> None:
    rows = [
        {"key": key, "expires_at": until, "dataset_id": dataset.id, "revision": revisions[key]}
        for key in sorted(revisions)
    ]
    upsert_rows(connection, tombstones, rows)


def _replace(
    connection: Connection,
    dataset: Dataset,
    keys: Collection[int],
    successors: tuple[Sequence[_Entry], Groupings] | None = None,
) -> None:
    if not keys:
        return
    was_about = dict(select_among(connection, select(*posts.c["key", "about"]), posts.c.key, keys))
    removed = counted_posts(connection, was_about)
    mentions.delete_mentions(connection, removed)
    for column in (evidence.c.post_key, posts.c.key):
        delete_among(connection, column, was_about)
    if was_about:
        note_erasure(connection)
    added = _insert(connection, dataset, *successors) if successors else []
    log_change(connection, dataset, Change(removed, added))

    saved = [entry.post.candidate for entry in successors[0]] if successors else []
    is_about = {candidate.key: candidate.context.about for candidate in saved}
    openings = [key for key in keys if was_about.get(key) != is_about.get(key)]
    queue_replies(connection, dataset, openings, saved)


def _insert(
    connection: Connection, dataset: Dataset, entries: Sequence[_Entry], groupings: Groupings
) -> list[CountedPost]:
    ids = {epoch: epoch_id(connection, dataset, epoch) for epoch in {e.epoch for e in entries}}
    counted = [(_counted(e.post.candidate, ids[e.epoch]), e.post.mentions) for e in entries]
    placed = mentions.place_mentions(connection, dataset, groupings, counted)
    rows = [_post_row(dataset, e.post.candidate, p) for e, p in zip(entries, placed, strict=True)]
    insert_rows(connection, posts, rows)
    texts = [_evidence_row(dataset, e.post, e.keeping) for e in entries if e.keeping]
    insert_rows(connection, evidence, texts)
    mentions.insert_mentions(connection, placed)
    return placed


def _post_row(dataset: Dataset, candidate: Candidate, counted: CountedPost) -> dict[str, Any]:
    return asdict(candidate.context) | {
        "key": candidate.key,
        "author": candidate.author,
        "wording": None if candidate.wording == candidate.key else candidate.wording,
        "created_at": candidate.created_at,
        "dataset_id": dataset.id,
        "epoch_id": counted.epoch,
        "revision": candidate.revision,
        "mentions": pack_mentions(counted.mentions, counted.own),
    }


def _evidence_row(dataset: Dataset, post: AnalysedPost, keeping: Keeping) -> dict[str, Any]:
    text, analysis = pack(post.analysis)
    return asdict(keeping) | {
        "post_key": post.candidate.key,
        "hour": floor(post.candidate.created_at, HOUR),
        "dataset_id": dataset.id,
        "text": text,
        "analysis": analysis,
        "link": post.candidate.link,
    }


def _counted(candidate: Candidate, epoch: int) -> CountedPost:
    context = candidate.context
    return CountedPost(
        key=candidate.key,
        hour=hour_number(candidate.created_at),
        author=candidate.author,
        wording=candidate.wording,
        conversation=context.thread or candidate.key,
        country=context.country or "",
        platform=context.platform or "",
        epoch=epoch,
        mentions=[],
        own=0,
    )
