"""Record a decision on a case, and change its counts with it."""

from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace
from sqlalchemy import Connection

from sidewatch.desk.cases.corrections import (
    Correction,
    corrected,
    describe_change,
)
from sidewatch.desk.cases.rows import version_of
from sidewatch.desk.cases.textless import analysis_without_text, reindexed
from sidewatch.errors import SidewatchError
from sidewatch.pipeline.intake.mentions import mentions_in
from sidewatch.records import AnalysedPost
from sidewatch.settings import Settings
from sidewatch.storage.cases import reviews
from sidewatch.storage.cases.reading import StoredCase
from sidewatch.storage.cases.reviews import Review, ReviewedPost
from sidewatch.storage.cases.saving import as_reviewed, replace_findings
from sidewatch.storage.cases.tables import Status
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.posts.evidence import read_post
from sidewatch.storage.posts.saving import rewrite
from sidewatch.text.names import Names


class CaseChangedError(SidewatchError):
    """A colleague decided first, or the post was edited. Nothing was written."""


def record_review(
    connection: Connection,
    dataset: Dataset,
    case: StoredCase,
    review: Review,
    rows: Sequence[Correction],
    settings: Settings,
    names: Names,
) -> None:
    """Under the dataset's lock. Only a correction has `rows`."""
    stored = read_post(connection, case.key)
    assert stored  # A case goes in the same transaction as its post.
    candidate, _, mentions = stored
    candidate = replace(candidate, text=case.analysis.text if case.analysis else "", link=case.link)
    earlier = reviews.read_reviewed(connection, [case.key]).get(case.key)
    analysis, before = case.analysis, case.findings
    if analysis is None and earlier:
        analysis = earlier.analysis
    elif analysis is None:
        analysis = analysis_without_text(before, mentions)
        before = reindexed(before, analysis)

    status: Status
    if review.action == "corrected":
        original, analysis = analysis, corrected(analysis, before, rows, names)
        review = replace(review, change=describe_change(original, analysis))
        status = "confirmed" if case.status == "confirmed" else "new"
    else:
        status = "confirmed" if review.action == "confirmed" else "rejected"

    reviewed = ReviewedPost(status, case.corrected or review.action == "corrected", analysis)
    post = as_reviewed(AnalysedPost(candidate, analysis, tuple(mentions)), reviewed, mentions_in)
    reviews.add_to_trail(connection, dataset, case.key, review)
    reviews.save_reviewed(connection, dataset, candidate, reviewed)
    replace_findings(connection, dataset, post, status)
    # Confirming what is already counted must leave the counts exactly as they are.
    if review.action != "confirmed" or case.status == "rejected":
        rewrite(connection, dataset, [post], names.groupings)
    if status != "confirmed":
        reviews.drop_kept_texts(connection, [case.key])
    elif candidate.text and settings.confirmed_days:
        reviews.keep_text(connection, candidate, review.at + timedelta(settings.confirmed_days))


def refuse_if_changed(
    case: StoredCase, trail: Sequence[Review], seen: int | None, version: str | None
) -> None:
    if seen is not None and len(trail) > max(seen, 0):
        last = trail[-1]
        raise CaseChangedError(
            f"{last.who} {last.action} this case at {last.at:%Y-%m-%d %H:%M} UTC. "
            "Your decision was not saved. Read the case again, and then decide."
        )
    # Until someone has reviewed a case, nothing that happens to it is on a trail.
    if version and version != version_of(case):
        raise CaseChangedError(
            "This case's text or rows have changed since they were shown. "
            "Your decision was not saved. Read the case again, and then decide."
        )


def is_repeat(trail: Sequence[Review], review: Review) -> bool:
    """A button that is pressed twice writes once."""
    decided = bool(trail) and review.action != "corrected"
    return decided and replace(trail[-1], at=review.at) == review
