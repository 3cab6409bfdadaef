"""Store which series each post counts in, its classes and its country's slices included."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import asdict, replace
from sqlalchemy import Connection, select

from sidewatch.buckets import HOUR, hour_start
from sidewatch.records import Mention, Subject
from sidewatch.storage.counts.stale import CountedPost
from sidewatch.storage.db.bulk import delete_by_key, insert_missing, insert_rows, select_among
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.filters import within
from sidewatch.storage.db.schema import datasets, mention_rows, series, sliced_concepts
from sidewatch.text.groupings import Groupings, merge_mentions

ALWAYS_SLICED = ("disease", "syndrome")
_SUBJECT = series.c[Subject.__struct_fields__]


def count_by_country(connection: Connection, concept: str) -> None:
    """Keep slices of this series and of its pairs too, in every dataset and back to its start."""
    if not connection.scalar(select(sliced_concepts).filter_by(concept=concept)):
        connection.execute(datasets.update().values(regrouped_to=-1))
        insert_missing(connection, sliced_concepts, [{"concept": concept}])


def place_mentions(
    connection: Connection,
    dataset: Dataset,
    groupings: Groupings,
    posts: Sequence[tuple[CountedPost, Sequence[Mention]]],
) -> list[CountedPost]:
    """Each post with its own mentions, and all that follow from them. New series are made."""
    if not posts:
        return []
    sliced = set(connection.scalars(select(sliced_concepts)))
    widened = [list(_widen(own, post.country, groupings, sliced)) for post, own in posts]
    ids = _series_ids(connection, dataset, {m.subject for its in widened for m in its})
    return [
        replace(
            post,
            mentions=[(ids[m.subject], m.report, m.serious, m.reaction) for m in its],
            own=len({mention.subject.concept for mention in own}),
        )
        for (post, own), its in zip(posts, widened, strict=True)
    ]


def insert_mentions(connection: Connection, posts: Iterable[CountedPost]) -> None:
    insert_rows(connection, mention_rows, _rows(posts))


def delete_mentions(connection: Connection, posts: Collection[CountedPost]) -> None:
    if hours := [post.hour for post in posts]:
        # The period lets TimescaleDB skip the other chunks.
        period = within(mention_rows.c.hour, hour_start(min(hours)), hour_start(max(hours)) + HOUR)
        delete_by_key(connection, mention_rows, _rows(posts), *period)


def own_mentions(connection: Connection, posts: Collection[CountedPost]) -> list[list[Mention]]:
    """For each post, those that the analyser found."""
    own = [post.mentions[: post.own] for post in posts]
    ids = {mention[0] for its in own for mention in its}
    rows = select_among(connection, select(series.c.id, *_SUBJECT), series.c.id, ids)
    subjects = {series_id: Subject(*subject) for series_id, *subject in rows}
    return [[Mention(subjects[series_id], *flags) for series_id, *flags in its] for its in own]


def _rows(posts: Iterable[CountedPost]) -> list[dict[str, Any]]:
    return [
        {
            "hour": hour,
            "post_key": post.key,
            "series_id": series_id,
            "report": report,
            "serious": serious,
            "reaction": reaction,
        }
        for post in posts
        for hour in [hour_start(post.hour)]
        for series_id, report, serious, reaction in post.mentions
    ]


def _widen(
    own: Sequence[Mention], country: str, groupings: Groupings, sliced: set[str]
) -> Iterator[Mention]:
    everywhere = merge_mentions([*own, *groupings.expand(own)])
    yield from everywhere
    for mention in everywhere if country else ():
        subject = mention.subject
        if subject.kind in ALWAYS_SLICED or sliced & {
            subject.concept,
            subject.drug,
            subject.effect,
        }:
            yield replace(mention, subject=replace(subject, country=country))


def _series_ids(
    connection: Connection, dataset: Dataset, subjects: Collection[Subject]
) -> dict[Subject, int]:
    query = select(*series.c["kind", "concept", "country", "id"]).filter_by(dataset_id=dataset.id)

    def look_up(wanted: Collection[Subject]) -> dict[Subject, int]:
        rows = select_among(connection, query, series.c.concept, {s.concept for s in wanted})
        ids = {(kind, concept, country): found for kind, concept, country, found in rows}
        return {s: found for s in wanted if (found := ids.get((s.kind, s.concept, s.country)))}

    known = look_up(subjects)
    new = [subject for subject in subjects if subject not in known]
    insert_missing(connection, series, [{"dataset_id": dataset.id, **asdict(s)} for s in new])
    return known | look_up(new)
