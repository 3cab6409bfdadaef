"""However events arrive, the counts are those of the posts that finally stand."""

from datetime import timedelta
from itertools import count

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from more_itertools import divide

from sidewatch import AccountRemoval, Deletion, Monitor, Post
from tests.pipeline.intake.posts import NOON, REACTION

TEXTS = [
    REACTION,
    "sertraline made me dizzy",
    "Measles outbreak closes two schools",
    "I took Ozempic for three whole weeks and it gave me nausea every single day",
    "lovely weather today",
]
ids = st.sampled_from("1234567")
authors = {id: f"author {int(id) % 4}" for id in "1234567"}
_datasets = count()


def version(id, text, edit):
    created_at = NOON + int(id) * timedelta(hours=4)
    edited_at = created_at + timedelta(minutes=edit) if edit else None
    return Post(id, text, created_at, authors[id], edited_at=edited_at)


versions = st.lists(
    st.builds(version, ids, st.sampled_from(TEXTS), st.integers(0, 2)),
    min_size=1,
    max_size=12,
    unique_by=lambda post: (post.id, post.edited_at),
)
erasures = st.lists(
    st.builds(Deletion, ids) | st.builds(AccountRemoval, ids.map(authors.get)), max_size=2
)


def standing(posts, erased):
    newest = {post.id: post for post in sorted(posts, key=lambda p: p.edited_at or p.created_at)}
    return [
        post
        for post in newest.values()
        if Deletion(post.id) not in erased and AccountRemoval(post.author) not in erased
    ]


def counted(url, runs):
    dataset = f"dataset {next(_datasets)}"
    for events in runs:
        with Monitor(url, dataset) as monitor:
            monitor.ingest([Deletion("none"), *events])
    with Monitor(url, dataset) as monitor:
        return monitor.counts(bucket="hour"), monitor.counts(bucket="day")


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(versions, erasures, st.data())
def test_shuffled_repeated_and_split_events_give_the_same_counts(store_url, posts, erased, data):
    events = posts + erased
    repeats = data.draw(st.lists(st.sampled_from(events), max_size=6))
    runs = divide(data.draw(st.integers(1, 4)), data.draw(st.permutations(events + repeats)))

    assert counted(store_url, runs) == counted(store_url, [standing(posts, erased)])
