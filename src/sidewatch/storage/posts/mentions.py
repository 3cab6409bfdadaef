"""Store which series each post counts in, its classes and its country's slices included."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import asdict, replace
from sqlalchemy import Connection, select

from sidewatch.buckets import hour_start
from sidewatch.records import Mention, Subject
from sidewatch.storage.counts.stale import CountedPost
from sidewatch.storage.db.bulk import delete_among, insert_missing, insert_rows, select_among
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.db.schema import datasets, mention_rows, series, sliced_concepts
from sidewatch.storage.posts.counted import in_hours_of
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
) -> list[tuple[CountedPost, int]]:
    """Each post with all its mentions, and how many of them, at the front, are its own.

    Series that are new to the dataset are made.
    """
    if not posts:
        return []
    sliced = set(connection.scalars(select(sliced_concepts)))
    widened = [list(_widen(own, post.country, groupings, sliced)) for post, own in posts]
    ids = _series_ids(connection, dataset, {m.subject for its in widened for m in its})
    return [
        (
            replace(
                post, mentions=[(ids[m.subject], m.report, m.serious, m.reaction) for m in its]
            ),
            len({mention.subject.concept for mention in own}),
        )
        for (post, own), its in zip(posts, widened, strict=True)
    ]


def insert_mentions(connection: Connection, placed: Iterable[tuple[CountedPost, int]]) -> None:
    rows = [
        {
            "hour": hour,
            "post_key": post.key,
            "series_id": series_id,
            "report": report,
            "serious": serious,
            "reaction": reaction,
            "derived": position >= own,
        }
        for post, own in placed
        for hour in [hour_start(post.hour)]
        for position, (series_id, report, serious, reaction) in enumerate(post.mentions)
    ]
    insert_rows(connection, mention_rows, rows)


def delete_mentions(connection: Connection, posts: Collection[CountedPost]) -> None:
    keys = [post.key for post in posts]
    delete_among(connection, mention_rows.c.post_key, keys, *in_hours_of(posts))


def own_mentions(connection: Connection, keys: Iterable[int]) -> dict[int, list[Mention]]:
    """Those that the analyser found, from which the rest follow."""
    query = (
        select(*mention_rows.c["post_key", "report", "serious", "reaction"], *_SUBJECT)
        .join_from(mention_rows, series, series.c.id == mention_rows.c.series_id)
        .where(~mention_rows.c.derived)
    )
    found = defaultdict(list)
    for key, report, serious, reaction, *subject in select_among(
        connection, query, mention_rows.c.post_key, keys
    ):
        found[key].append(Mention(Subject(*subject), report, serious, reaction))
    return found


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
