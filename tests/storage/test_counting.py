"""Counts that were adjusted change by change equal a plain recount of the posts that stand."""

from collections import defaultdict
from itertools import count, permutations

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from sqlalchemy import event, func, select

from sidewatch.buckets import DAY, HOUR, floor
from sidewatch.pipeline.intake.regroup import regroup_for_reading
from sidewatch.pipeline.judging import recount, reporters
from sidewatch.pipeline.judging.reporters import count_reporters
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.settings import Settings
from sidewatch.storage.counts import reading
from sidewatch.storage.counts.subjects import find_series
from sidewatch.storage.db import schema
from sidewatch.storage.db.retention import expire_history
from sidewatch.storage.posts import regrouping
from sidewatch.storage.posts.mentions import count_by_country
from sidewatch.storage.signals.pairs import count_reports
from sidewatch.storage.signals.reporters import read_totals
from tests.storage.shelf import NOON, Shelf, post

TEXTS = [
    "I get nausea from semaglutide",
    "I get nausea from semaglutide and liraglutide, in hospital",
    "I take liraglutide",
    "I get nausea from sertraline",
    "semaglutide and measles in the news",
    "",
]
GLP1 = "class:glp-1-agonists"
_datasets = count(1)
_few = st.integers(1, 3)
_version = st.tuples(
    st.sampled_from(TEXTS),
    st.sampled_from([0, 0, 1, 12]),
    _few,
    st.none() | _few,
    st.none() | _few,
    st.sampled_from([None, "ES"]),
)
_step = st.tuples(st.integers(1, 12), _version | _version | st.none(), st.booleans())


def independent(pairs):
    """The rule as the manual words it, from each post's source and wording."""
    sharing = defaultdict(set)
    for who, wording in pairs:
        sharing[wording].add(who)
    voices = {("copy", w) if len(sharing[w]) > 1 else who for who, w in pairs}
    return min(len(voices), len({who for who, _ in pairs}))


def plain_recount(posts, words, width):
    buckets = defaultdict(list)
    for candidate in posts:
        if any(word in candidate.text for word in words):
            buckets[floor(candidate.created_at, width)].append(candidate)

    def saying(its, *words):
        return independent([(c.author, c.wording) for c in its if all(w in c.text for w in words)])

    return {
        bucket: (
            len(its),
            saying(its, "I "),
            saying(its, "I ", "hospital"),
            saying(its, "I ", "nausea"),
            independent([(c.context.thread or c.key, c.wording) for c in its]),
        )
        for bucket, its in buckets.items()
    }


def stored(shelf, concept, span, country=None):
    counts = shelf.counts(concept, bucket=span, country=country)
    return {
        c.bucket: (c.posts, c.reports, c.serious, c.reactions, c.conversations)
        for c in counts
        if c.concept == concept
    }


def running_totals(shelf):
    count_reporters(shelf.store, shelf.name)
    dataset = shelf.dataset
    with shelf.store.read() as connection:
        return read_totals(connection, dataset)


def reports_of_all_time(shelf):
    dataset = shelf.dataset
    with shelf.store.read() as connection:
        return count_reports(connection, dataset, None, None)


@pytest.mark.parametrize("small_passes", [False, True])
@settings(
    max_examples=15,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(_step, min_size=12, max_size=24))
def test_class_counts_equal_a_plain_recount(store, monkeypatch, small_passes, steps):
    if small_passes:
        for limit in ("MOST_POSTS_TO_ADJUST", "SERIES_PER_PASS", "MENTIONS_PER_PASS"):
            monkeypatch.setattr(recount, f"_{limit}", 3)
        monkeypatch.setattr(reporters, "_AUTHORS_PER_PASS", 1)
    base = next(_datasets) * 1_000
    shelf, standing, deleted = Shelf(store, f"dataset {base}"), {}, set()
    for edit, (number, version, rolled_up) in enumerate(steps):
        key = base + number
        if version:
            text, hours, author, wording, thread, country = version
            ties = {
                "author": base + 100 + author,
                "wording": base + 200 + wording if wording else key,
            }
            context = {"thread": thread and base + thread, "country": country}
            standing[key] = post(text, key, hours=hours, edit=edit, **ties, **context)
            shelf.add(standing[key])
        else:
            deleted.add(key)
            shelf.add(deleted_posts=(key,))
        if rolled_up:
            roll_up(store, shelf.name)
            count_reporters(store, shelf.name)

    posts = [standing[key] for key in standing.keys() - deleted]
    spanish = [candidate for candidate in posts if candidate.context.country]
    members = "semaglutide", "liraglutide"
    for span, width in (("hour", HOUR), ("day", DAY)):
        assert stored(shelf, GLP1, span) == plain_recount(posts, members, width)
        assert stored(shelf, GLP1, span, "ES") == plain_recount(spanish, members, width)
        assert stored(shelf, "disease:measles", span, "ES") == plain_recount(
            spanish, ["measles"], width
        )
    with store.read() as connection:
        relevant = select(func.sum(schema.daily_posts.c.posts)).filter_by(
            dataset_id=shelf.dataset.id
        )
        assert (connection.scalar(relevant) or 0) == sum(bool(c.text) for c in posts)
    assert running_totals(shelf) == reports_of_all_time(shelf)


@pytest.mark.parametrize("catch_up", [roll_up, count_reporters])
def test_a_post_in_a_busy_series_is_counted_without_reading_the_rest(file_shelf, catch_up):
    def steps_to_count_one_more():
        catch_up(file_shelf.store, "replay")
        file_shelf.add(post())
        steps.clear()
        catch_up(file_shelf.store, "replay")
        return len(steps)

    steps = []
    event.listen(
        file_shelf.store.engine,
        "checkout",
        lambda connection, *_: connection.set_progress_handler(lambda: steps.append(1), 10),
    )
    file_shelf.add(*(post() for _ in range(10)))
    in_a_quiet_one = steps_to_count_one_more()
    file_shelf.add(*(post() for _ in range(1_000)))

    assert steps_to_count_one_more() < 1.5 * in_a_quiet_one
    assert file_shelf.posts()["semaglutide"] == 1_012


def test_a_copied_report_is_one_reporters_until_the_copy_is_deleted(shelf):
    shelf.add(post(author=1, wording=7), post(author=1, hours=48))
    assert running_totals(shelf).by_drug["drug:semaglutide"] == 1

    shelf.add(post(key=20, author=2, wording=7, hours=24), post(key=30, author=3, wording=7))
    assert running_totals(shelf).by_drug["drug:semaglutide"] == 2

    shelf.add(deleted_posts=(20, 30))
    assert running_totals(shelf).by_drug["drug:semaglutide"] == 1


def test_expired_days_leave_the_totals_and_the_mentions(shelf):
    shelf.add(post(), post("I get nausea from sertraline", hours=48))
    assert "drug:semaglutide" in running_totals(shelf).by_drug

    assert expire_history(shelf.store, shelf.dataset, floor(NOON + DAY, DAY))

    assert "drug:semaglutide" not in running_totals(shelf).by_drug
    assert running_totals(shelf).by_drug["drug:sertraline"] == 1
    with shelf.store.read() as connection:
        assert connection.scalar(select(func.min(schema.mention_rows.c.hour))) == NOON + 2 * DAY


def test_a_count_of_reporters_that_is_overtaken_stores_nothing_stale(shelf, monkeypatch):
    shelf.add(post(key=1, author=5))
    read = reporters._pairs_now

    def overtaken(*arguments):
        monkeypatch.undo()
        stale = read(*arguments)
        count_reporters(shelf.store, "replay")
        shelf.add(deleted_posts=(1,))
        return stale

    monkeypatch.setattr(reporters, "_pairs_now", overtaken)

    assert running_totals(shelf) == ({}, {})


def test_two_roll_ups_of_one_change_count_it_once(shelf, monkeypatch):
    shelf.add(post())
    roll_up(shelf.store, "replay")
    shelf.add(post())
    begin = recount.Recount.__init__

    def overtaken(*arguments):
        begin(*arguments)
        monkeypatch.undo()
        roll_up(shelf.store, "replay")
        shelf.add(post())

    monkeypatch.setattr(recount.Recount, "__init__", overtaken)

    assert shelf.posts()["semaglutide"] == 3
    with shelf.store.read() as connection:
        assert connection.scalar(select(schema.daily_posts.c.posts)) == 3


def test_a_changed_class_table_applies_to_stored_posts_without_their_text(
    store, tmp_path, monkeypatch
):
    monkeypatch.setattr(regrouping, "_POSTS_PER_TRANSACTION", 2)
    shelf = Shelf(store, evidence_days=0)
    shelf.add(*(post(f"I take {drug}") for drug in ("semaglutide", "sertraline", "sertraline")))
    table = tmp_path / "groups.csv"

    def ours(members):
        table.write_text(f'group,members\nours,"{members}"\n')
        regroup_for_reading(store, "replay", Settings(groups=str(table)))
        return shelf.posts("class:ours")

    assert ours("semaglutide, sertraline") == {"ours": 3}
    assert ours("semaglutide") == {"ours": 1}
    regroup_for_reading(store, "replay", Settings())
    assert shelf.posts("class:ours") == {"ours": 1}


def test_classes_are_listed_only_when_asked_for(shelf):
    shelf.add(post())

    assert shelf.posts().keys() == {"semaglutide", "nausea", "semaglutide → nausea"}
    assert shelf.posts(GLP1).keys() == {"GLP-1 agonists", "GLP-1 agonists → nausea"}
    assert "GLP-1 agonists" in shelf.posts(kind="class")


def test_a_drug_gets_slices_back_to_its_start_once_somebody_wants_them(shelf):
    def slice_in_spain():
        regroup_for_reading(shelf.store, "replay", shelf.settings)
        dataset = shelf.dataset
        with shelf.store.read() as connection:
            return find_series(connection, dataset, "drug:semaglutide|symptom:nausea", "ES")

    shelf.add(post(country="ES"), post(country="FR"), post())
    assert not slice_in_spain()

    with shelf.store.write() as connection:
        count_by_country(connection, "drug:semaglutide")

    series_id, _ = slice_in_spain()
    assert shelf.posts("drug:semaglutide", country="ES") == {
        "semaglutide": 1,
        "semaglutide → nausea": 1,
    }
    assert shelf.posts("drug:semaglutide")["semaglutide"] == 3
    with shelf.store.read() as connection:
        assert (
            connection.scalar(select(schema.daily_counts.c.posts).filter_by(series_id=series_id))
            == 1
        )


def test_counts_are_the_same_when_read_in_pages(shelf, monkeypatch):
    shelf.add(*(post(hours=hours) for hours in range(7)))
    whole = shelf.counts(bucket="hour")

    monkeypatch.setattr(reading, "_ROWS_PER_PAGE", 4)

    assert shelf.counts(bucket="hour") == whole
    assert len(whole) == 21


def test_a_reply_is_about_its_threads_drug_whichever_came_first(store):
    for number, order in enumerate(permutations(range(3))):
        key = 10 * number + 1
        opening = post("sertraline, week 1", key, thread=key, about="drug:sertraline")
        community = {"about": "drug:liraglutide", "about_from_community": True}
        posts = [
            opening,
            post("I get nausea", thread=key, **community),
            replace(
                opening,
                revision=b"\1",
                text="semaglutide, week 1",
                context=replace(opening.context, about="drug:semaglutide"),
            ),
        ]
        shelf = Shelf(store, f"order {number}")
        for position in order:
            shelf.add(posts[position])
        assert shelf.posts(kind="pair") == {"semaglutide → nausea": 1}

        shelf.add(deleted_posts=(key,))
        assert shelf.posts(kind="pair") == {"liraglutide → nausea": 1}


def test_a_replys_own_subject_comes_before_its_threads(shelf):
    shelf.add(post("I get nausea", thread=1, about="drug:liraglutide"))
    shelf.add(post("sertraline, week 1", 1, about="drug:sertraline"))

    assert shelf.posts(kind="pair") == {"liraglutide → nausea": 1}


def test_of_two_copies_of_a_post_the_one_with_more_context_stands(store):
    for key, step in ((1, 1), (2, -1)):
        shelf = Shelf(store, f"order {key}")
        for copy in [post("I get nausea", key), post("I get nausea", key, about="drug:sertraline")][
            ::step
        ]:
            shelf.add(copy)

        assert shelf.posts(kind="pair") == {"sertraline → nausea": 1}
