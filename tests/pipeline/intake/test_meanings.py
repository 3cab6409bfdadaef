"""What `posts` and `reports` count."""

from datetime import date, datetime, timedelta

import pytest

from sidewatch import Deletion, Post, SidewatchError
from sidewatch.records import Repost
from tests.pipeline.intake.posts import NOON, PAIR, REACTION, post, totals


def test_brands_count_as_their_ingredient_and_a_reaction_as_a_pair(monitor):
    monitor.ingest([post("Ozempic gave me nausea"), post("wegovy made me so nauseous")])

    assert totals(monitor) == {"semaglutide": (2, 2), "nausea": (2, 2), PAIR: (2, 2)}


def test_news_is_a_post_but_no_report(monitor):
    monitor.ingest([post("Health officials confirm a measles outbreak in two counties")])

    assert totals(monitor) == {"measles": (1, 0)}


def test_one_author_makes_one_report_a_day(monitor):
    monitor.ingest([post(author="ann"), post(author="ann", hours=3), post(author="bob")])

    assert totals(monitor)[PAIR] == (3, 2)


def test_copies_of_a_long_text_are_one_report(monitor):
    text = "I took Ozempic for three whole weeks and it gave me nausea every single day"
    monitor.ingest([post(f"@to_{n} {text} https://t.co/{n}", author=f"bot {n}") for n in range(5)])

    assert totals(monitor)[PAIR] == (5, 1)


def test_reposts_quotes_and_other_languages_are_only_tallied(monitor):
    events = [Repost("1", REACTION, NOON), post(f"> {REACTION}\nwow"), post(language="de")]

    tally = monitor.ingest(events)

    assert (tally.posts, tally.reposts, tally.other_language) == (2, 1, 1)
    assert totals(monitor) == {}


def test_an_edit_that_says_nothing_medical_takes_the_post_out(monitor):
    monitor.ingest([post(id="a")])
    assert totals(monitor)

    monitor.ingest([post("never mind", id="a", edited_at=NOON + timedelta(minutes=5))])

    assert totals(monitor) == {}


def test_redelivery_does_not_revive_a_deleted_post(monitor):
    report = post()
    monitor.ingest([report])

    monitor.ingest([Deletion(report.id)])
    monitor.ingest([report])

    assert totals(monitor) == {}


def test_counts_are_selected_by_any_name_and_by_period(monitor):
    monitor.ingest([post(), post(hours=24), post("sertraline made me dizzy")])

    assert set(totals(monitor, kind="drug")) == {"semaglutide", "sertraline"}
    found = monitor.counts("Wegovy", since=date(2024, 3, 2))
    assert [(c.bucket.day, c.name) for c in found] == [(2, "semaglutide"), (2, PAIR)]
    with pytest.raises(SidewatchError, match="Did you mean wegovy"):
        monitor.counts("wegovi")


def test_a_time_without_a_zone_is_refused(monitor):
    with pytest.raises(SidewatchError, match="time zone"):
        monitor.ingest([Post("1", REACTION, datetime.fromisoformat("2024-03-01T12:00"))])


@pytest.mark.parametrize(
    "field", ["author", "thread", "about", "community", "language", "country", "location"]
)
def test_a_data_frames_gap_is_refused_in_any_field(monitor, field):
    with pytest.raises(SidewatchError, match=f"{field} must be a string or None, not float"):
        monitor.ingest([Post("1", REACTION, NOON, **{field: float("nan")})])
