"""Keep cases in step with their posts, in the transaction that saves or erases those.

Callers hold the dataset's lock.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import asdict
from sqlalchemy import Connection, select

from sidewatch.records import AnalysedPost, Analysis, Candidate, Mention
from sidewatch.storage.cases import reviews
from sidewatch.storage.cases.findings import Finding, findings_in
from sidewatch.storage.cases.reviews import Review, ReviewedPost
from sidewatch.storage.cases.tables import (
    Status,
    findings,
    reviewed_posts,
    unannounced_cases,
)
from sidewatch.storage.db.bulk import Rows, delete_among, insert_missing, insert_rows, select_among
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.schema import posts
from sidewatch.storage.db.types import hashed_key

MentionsOf = Callable[[Analysis], Sequence[Mention]]

_SIDEWATCH = "Sidewatch"


def save_cases(
    connection: Connection,
    dataset: Dataset,
    analysed: Sequence[AnalysedPost],
    mentions_of: MentionsOf,
    now: datetime,
    *,
    live: bool,
) -> list[AnalysedPost]:
    """Call it just before the posts are saved, and save those that it returns.

    They are the same posts, with reviewers' decisions in place of the model's. A review is of one
    revision of a post, so an edit reopens its case. Subscribers hear only of `live` posts, and not
    of an archive's that a live dataset takes as its baseline.
    """
    stored = _stored_revisions(connection, analysed)
    changed = {
        p.candidate.key for p in analysed if stored.get(p.candidate.key) != p.candidate.revision
    }
    _reopen(connection, changed.intersection(stored), now)
    standing, rows = _with_reviews(connection, dataset, analysed, stored, mentions_of)
    if live:
        # What a new model finds in an old post is not news.
        _mark_unannounced(
            connection, dataset, [row for row in rows if row["post_key"] in changed], stored
        )
    _replace_rows(connection, stored, rows)
    return standing


def rewrite_cases(
    connection: Connection,
    dataset: Dataset,
    analysed: Sequence[AnalysedPost],
    mentions_of: MentionsOf,
    *,
    announce: bool,
) -> list[AnalysedPost]:
    """The same for stored posts that were analysed again, less any since edited or deleted."""
    stored = _stored_revisions(connection, analysed)
    current = [p for p in analysed if stored.get(p.candidate.key) == p.candidate.revision]
    keys = [post.candidate.key for post in current]
    standing, rows = _with_reviews(connection, dataset, current, keys, mentions_of)
    if announce:
        _mark_unannounced(connection, dataset, rows, keys)
    _replace_rows(connection, keys, rows)
    return standing


def as_reviewed(
    post: AnalysedPost, reviewed: ReviewedPost, mentions_of: MentionsOf
) -> AnalysedPost:
    """A rejected case counts only under classifiers' labels, which no review is about."""
    candidate = post.candidate
    analysis = reviews.with_words(reviewed.analysis, candidate.text)
    counted = () if reviewed.status == "rejected" else mentions_of(analysis)
    labels = (mention for mention in post.mentions if mention.subject.kind == "label")
    return AnalysedPost(candidate, analysis, (*counted, *labels))


def replace_findings(
    connection: Connection, dataset: Dataset, post: AnalysedPost, status: Status
) -> None:
    rows = finding_rows(dataset.id, post.candidate, findings_in(post.analysis), status)
    _replace_rows(connection, [post.candidate.key], list(rows))


def erase_cases(connection: Connection, keys: Collection[int], now: datetime) -> None:
    """Of a deleted post's case, only the trail is left."""
    deleted = Review("deleted", _SIDEWATCH, now, "The post or its author's account was deleted.")
    trails = reviews.read_trails(connection, keys)
    reviews.end_reviews(
        connection, [k for k in trails if trails[k][-1].action != "deleted"], deleted
    )
    _replace_rows(connection, keys, [])


def withdraw_cases(connection: Connection, keys: Collection[int], now: datetime) -> None:
    """These posts were edited, and nothing medical is left in them."""
    _reopen(connection, keys, now)
    _replace_rows(connection, keys, [])


def expire_cases(connection: Connection, dataset: Dataset, before: datetime) -> None:
    """They go with the dataset's posts from before that time. Their trails stay."""
    old = reviewed_posts.c.dataset_id == dataset.id, reviewed_posts.c.created_at < before
    forgotten = reviewed_posts.delete().where(*old).returning(reviewed_posts.c.post_key)
    reviews.drop_kept_texts(connection, connection.scalars(forgotten).all())
    connection.execute(
        findings.delete().where(
            findings.c.dataset_id == dataset.id,
            findings.c.case_is_serious.in_([False, True]),  # Lets the index find the times.
            findings.c.created_at < before,
        )
    )


def finding_rows(
    dataset_id: int, candidate: Candidate, found: Sequence[Finding], status: str
) -> Iterator[dict[str, Any]]:
    for position, finding in enumerate(found):
        yield asdict(finding) | {
            "post_key": candidate.key,
            "position": position,
            "dataset_id": dataset_id,
            "created_at": candidate.created_at,
            "status": status,
            "case_is_serious": any(other.serious for other in found),
            "country": candidate.context.country,
            "wording": candidate.wording if candidate.wording != candidate.key else None,
            "retelling": _retelling(candidate.author, finding),
        }


def _stored_revisions(connection: Connection, analysed: Sequence[AnalysedPost]) -> dict[int, bytes]:
    keys = (post.candidate.key for post in analysed)
    return dict(select_among(connection, select(*posts.c["key", "revision"]), posts.c.key, keys))


def _with_reviews(
    connection: Connection,
    dataset: Dataset,
    analysed: Sequence[AnalysedPost],
    stored: Collection[int],
    mentions_of: MentionsOf,
) -> tuple[list[AnalysedPost], list[dict[str, Any]]]:
    """The posts as reviewers left them, and the rows of their findings."""
    reviewed = reviews.read_reviewed(connection, stored)
    standing = []
    rows: list[dict[str, Any]] = []
    for post in analysed:
        if review := reviewed.get(post.candidate.key):
            post = as_reviewed(post, review, mentions_of)
        standing.append(post)
        status = review.status if review else "new"
        rows.extend(finding_rows(dataset.id, post.candidate, findings_in(post.analysis), status))
    return standing, rows


def _replace_rows(connection: Connection, keys: Collection[int], rows: Rows) -> None:
    delete_among(connection, findings.c.post_key, keys)
    insert_rows(connection, findings, rows)


def _reopen(connection: Connection, keys: Collection[int], now: datetime) -> None:
    reopened = Review("reopened", _SIDEWATCH, now, "The post was edited.")
    reviews.end_reviews(connection, reviews.read_reviewed(connection, keys), reopened)


def _retelling(author: int, finding: Finding) -> int | None:
    if not (finding.drug and (finding.effect or finding.situation)):
        return None
    report = f"{author} {finding.drug} {finding.effect} {finding.situation} {finding.serious}"
    return hashed_key(report.encode())


def _mark_unannounced(
    connection: Connection, dataset: Dataset, rows: Rows, stored: Collection[int]
) -> None:
    """A stored post is announced only for what it did not report before."""
    report = "post_key", "drug", "effect", "situation", "serious"
    before = select_among(connection, select(*findings.c[report]), findings.c.post_key, stored)
    urgent = {tuple(row[c] for c in report) for row in rows if row["serious"] or row["situation"]}
    keys = sorted({key for key, *_ in urgent - set(map(tuple, before))})
    marks = [{"post_key": key, "dataset_id": dataset.id} for key in keys]
    insert_missing(connection, unannounced_cases, marks)
