"""Apply changed classes, groups, syndromes and slices to stored posts. It needs no text."""

from sqlalchemy import Connection, bindparam, exists, func, literal, select

from sidewatch.storage.counts.stale import Change, log_change
from sidewatch.storage.db.datasets import Dataset, update_dataset
from sidewatch.storage.db.schema import posts, series
from sidewatch.storage.posts import mentions
from sidewatch.storage.posts.counted import counted_posts
from sidewatch.storage.posts.packing import pack_mentions
from sidewatch.text.groupings import Groupings
from sidewatch.text.names import series_subject

_POSTS_PER_TRANSACTION = 1_000


def has_posts(connection: Connection, dataset: Dataset) -> bool:
    return bool(connection.scalar(select(exists().where(posts.c.dataset_id == dataset.id))))


def rename_unspecified(connection: Connection, dataset: Dataset) -> None:
    """A store from before there were classes calls the posts that say only "my SSRI" SSRIs."""
    here = series.c.dataset_id == dataset.id
    drugs = select(series.c.concept, series.c.name).where(here, series.c.kind == "drug")
    for concept, old in connection.execute(drugs.distinct()).all():
        if (new := series_subject("drug", concept, old).name) != old:
            its = (series.c.concept == concept) | (series.c.drug == concept)
            name = literal(new).concat(func.substr(series.c.name, len(old) + 1))
            connection.execute(series.update().where(here, its).values(name=name))


def regroup_some(connection: Connection, dataset: Dataset, groupings: Groupings) -> bool:
    """Go on from where any process left off, under the dataset's lock. True if more remain."""
    if dataset.regrouped_to is None:
        return False
    following = select(posts.c.key).where(
        posts.c.dataset_id == dataset.id, posts.c.key > dataset.regrouped_to
    )
    keys = connection.scalars(following.order_by(posts.c.key).limit(_POSTS_PER_TRANSACTION)).all()
    stored = counted_posts(connection, keys)
    own = list(zip(stored, mentions.own_mentions(connection, stored), strict=True))
    placed = mentions.place_mentions(connection, dataset, groupings, own)
    change = Change()
    for old, new in zip(stored, placed, strict=True):
        if set(old.mentions) != set(new.mentions):
            change.removed.append(old)
            change.added.append(new)
    mentions.delete_mentions(connection, change.removed)
    mentions.insert_mentions(connection, change.added)
    if rows := [
        {"post": p.key, "mentions": pack_mentions(p.mentions, p.own)} for p in change.added
    ]:
        connection.execute(posts.update().where(posts.c.key == bindparam("post")), rows)
    log_change(connection, dataset, change)
    more = len(keys) == _POSTS_PER_TRANSACTION
    update_dataset(connection, dataset, regrouped_to=keys[-1] if more else None)
    return more
