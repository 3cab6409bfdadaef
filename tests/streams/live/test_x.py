import json
from datetime import UTC, datetime

import pytest
from sqlalchemy import select

from sidewatch.errors import SidewatchError
from sidewatch.settings import Settings
from sidewatch.storage.counts.scopes import ScopeChange, scope_changes
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.db.schema import evidence
from sidewatch.streams.live.x_queries import queries_for, terms_for, watched_terms
from sidewatch.text.vocabulary import load_vocabulary
from tests.streams.live.rig import REPORT, START, after


def flood(x, count):
    def stream():
        for _ in range(count):
            x.send(x.post(REPORT))

    return stream


def test_real_posts_count_once_however_often_they_come(rig, x, shared):
    posts = json.loads((shared / "formats/posts/twarc2-page.jsonl").read_text())["data"]
    rig.clock.time = max(datetime.fromisoformat(post["created_at"]) for post in posts)

    def stream():
        for post in posts:
            x.send(post)

    tally = x.run(stream, stream)

    assert (tally.posts, tally.reposts, tally.rejected) == (66, 134, 0)
    assert rig.volume() == 33


def test_no_text_or_link_is_stored(rig, x):
    x.run(flood(x, 1), keep_links=True)

    assert rig.mentions() == 1
    with rig.store.read() as connection:
        assert not connection.execute(select(evidence)).all()


def test_an_edit_replaces_its_first_version(rig, x):
    first = x.post(REPORT)
    edit = x.post("never mind")
    edit["edit_history_tweet_ids"].insert(0, first["id"])

    x.run(lambda: [x.send(post) for post in (first, edit, first)])

    assert (rig.mentions(), rig.volume()) == (0, 1)


@pytest.mark.parametrize(
    "last_words", ['{"errors": [{"title": "operational-disconnect"}]}', '{"data": {"id": "1']
)
def test_a_stream_that_says_it_is_broken_is_left(rig, x, last_words):
    def stream():
        x.write(last_words + "\r\n")
        x.stall()

    x.run(stream, flood(x, 1), stall_seconds=600)

    assert rig.mentions() == 1


def test_rules_follow_the_watch_list_and_spare_the_users_own(x):
    theirs = [x.add_rule("cats has:images", "pets"), x.add_rule("dogs")]

    x.run(track="wegovy")
    (ours,) = x.rules[2:]
    x.run(track="semaglutide")
    assert x.rules == [*theirs, ours]

    x.run(track="xanax")
    (changed,) = x.rules[2:]
    assert x.rules[:2] == theirs
    assert "ozempic" in ours["value"]
    assert "alprazolam" in changed["value"]


def test_a_changed_watch_list_is_noted_from_the_cursor_since_search_uses_it_too(rig, x):
    x.run(x.settle, track="wegovy")
    x.run(track="semaglutide")
    rig.clock.advance(days=2)
    x.run(track="ozempic,xanax")

    with rig.store.read() as connection:
        changes = scope_changes(connection, find_dataset(connection, "live"))
    assert changes == [ScopeChange(START, frozenset({"drug:semaglutide"}))]


def test_a_users_copy_of_our_rule_serves_and_stays(rig, x):
    (query,) = queries_for(watched_terms(Settings(track="ozempic")).values())
    theirs = x.add_rule(query, "mine")

    x.run(flood(x, 1))
    x.run(track="xanax")

    assert rig.mentions() == 1
    assert theirs in x.rules


def test_too_many_rules_are_refused_before_any_is_changed(x):
    rules = [x.add_rule(f"word{n}") for n in range(1000)] + [x.add_rule("old", "sidewatch")]

    with pytest.raises(SidewatchError, match="X allows 1,000"):
        x.run()
    assert x.rules == rules


def test_posts_for_other_rules_are_paid_for_but_not_counted(rig, x):
    theirs = x.add_rule("nausea")

    def stream():
        for rule in [theirs] * 8 + [None] * 5:
            x.send(x.post(REPORT), rule)

    x.run(stream, x_monthly_posts=10)

    assert rig.mentions() == 2


def test_the_cap_holds_across_restarts_and_datasets(rig, x):
    assert x.run(flood(x, 8), x_monthly_posts=20).posts == 8
    assert x.run(flood(x, 30), x_monthly_posts=20).posts == 12
    assert x.run(flood(x, 30), x_monthly_posts=20, dataset="other").posts == 0
    assert len(x.script) == 1


def test_posts_are_charged_even_if_they_cannot_be_stored(rig, x):
    def full_disk(batch):
        if batch.candidates:
            raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        x.run(lambda: (flood(x, 1)(), rig.stop.wait()), sink=full_disk, x_monthly_posts=10)

    assert x.run(flood(x, 30), x_monthly_posts=10).posts == 9


def test_search_keeps_to_the_cap_and_a_spent_month_stays_a_gap(rig, x):
    rig.clock.time = began = datetime(2026, 3, 29, tzinfo=UTC)
    x.run(flood(x, 1), x_monthly_posts=150)
    rig.clock.advance(hours=1)
    for _ in range(200):
        x.publish(REPORT)
    rig.clock.advance(hours=1)

    x.run(x_monthly_posts=150)
    assert x.found == 149
    assert rig.coverage() == [(began, began)]

    april = datetime(2026, 4, 1, tzinfo=UTC)
    rig.clock.time = april.replace(hour=2)
    x.run(x_monthly_posts=150)
    assert x.found == 149
    assert rig.coverage()[1][0] == april


def test_a_rate_limit_between_pages_buys_no_page_twice(rig, x):
    x.run(x.settle)
    for _ in range(120):
        x.publish(REPORT)
    rig.clock.time = after(minutes=5)
    limit = 429, {"x-rate-limit-reset": int(after(minutes=15).timestamp())}
    x.failures[x.SEARCH] = [None, limit]

    x.run()

    assert rig.mentions() == x.found == 120
    assert 600 in rig.clock.waits


def test_a_refusal_with_requests_to_spare_does_not_wait_for_the_window(rig, x, caplog):
    limit = {"x-rate-limit-remaining": 49, "x-rate-limit-reset": int(after(minutes=15).timestamp())}
    problem = {"title": "ConnectionException", "detail": "This stream is at its connection limit."}

    x.run((429, limit, problem), flood(x, 1))

    assert 60 <= rig.clock.waits[0] <= 72
    assert "at its connection limit" in caplog.records[0].cause


def test_search_is_read_under_its_new_names_too(rig, x):
    x.run(x.settle)
    x.search_renamed = True
    first = x.publish(REPORT)
    x.publish("Ozempic, a long story", edit_history_tweet_ids=[first["id"], "2"])
    x.publish("Ozempic, cut", note_tweet={"text": REPORT})
    rig.clock.advance(hours=1)

    x.run()

    assert (rig.mentions(), rig.mentions("symptom:nausea")) == (2, 1)
    assert len(rig.coverage()) == 1


@pytest.mark.parametrize("status", [400, 403])
def test_a_refused_search_is_a_gap_with_the_reason(rig, x, caplog, status):
    x.run(x.settle)
    rig.clock.time = after(hours=20)
    problem = {"title": "Client Forbidden", "detail": "The app is not enrolled."}
    x.failures[x.SEARCH] = [(status, {}, problem)] * 50

    x.run(lambda: (flood(x, 1)(), x.idle_until_observed(rig.clock.now())))

    assert rig.mentions() == 1
    assert rig.coverage() == [(START, START), (after(hours=20), rig.cursor("x"))]
    assert any("not enrolled" in getattr(record, "cause", "") for record in caplog.records)


def test_running_out_of_credit_is_named_and_waited_out(rig, x, caplog):
    x.run((402, {}), flood(x, 1))

    assert rig.mentions() == 1
    assert "out of credit" in caplog.records[0].cause


def test_queries_hold_every_name_within_the_limit():
    concepts = [c for c in load_vocabulary(Settings()).concepts if c.common and not c.everyday][
        :200
    ]

    queries = queries_for(map(terms_for, concepts))

    assert max(map(len, queries)) <= 512
    assert queries == queries_for(map(terms_for, reversed(concepts)))
    asked = {term.strip('"') for q in queries for term in q[1 : q.index(")")].split(" OR ")}
    assert asked >= {name for concept in concepts for name in concept.names}


def test_everyday_words_are_not_bought():
    (query,) = queries_for(watched_terms(Settings(track="xanax")).values())

    assert " xannies " in query
    assert "bars" not in query


def test_a_watch_list_is_read_as_spreadsheets_save_it(tmp_path):
    path = tmp_path / "list.csv"
    path.write_text(
        "Drug;Disease;Note\r\nOzempic;flu;new\r\n;;\r\nXANAX ;;\r\n", encoding="utf-8-sig"
    )

    concepts = watched_terms(Settings(watch_list=str(path), track="measles"))

    assert {c.partition(":")[2] for c in concepts} == {
        "measles",
        "semaglutide",
        "influenza",
        "alprazolam",
    }


def test_a_watch_lists_missing_values_are_no_names(tmp_path):
    path = tmp_path / "list.csv"
    path.write_text("drug,disease,class\nOzempic,NA,NA\n#N/A,flu,NA\nNA,NA,NA\n")

    assert {*watched_terms(Settings(watch_list=str(path)))} == {
        "drug:semaglutide",
        "disease:influenza",
    }


def test_a_class_is_watched_by_its_members_names_and_a_pair_by_its_drugs():
    watched = watched_terms(Settings(track="GLP-1, Zoloft nausea"))

    assert {"ozempic", "mounjaro", '"glp 1"'} <= watched["class:glp-1-agonists"]
    assert "zoloft" in watched["drug:sertraline"]
    assert "symptom:nausea" not in watched


def test_an_unknown_name_is_refused_with_its_line(tmp_path):
    path = tmp_path / "list.csv"
    path.write_text("name\nxanax\nsertralinne\n")

    with pytest.raises(SidewatchError, match=r"line 3.*Did you mean sertraline"):
        watched_terms(Settings(watch_list=str(path)))
    with pytest.raises(SidewatchError, match="needs a watch list"):
        watched_terms(Settings())


def test_a_stream_too_busy_for_heartbeats_is_still_observed(rig, x):
    theirs = x.add_rule("cats")

    def stream():
        x.settle()
        rig.clock.advance(minutes=1)
        x.send(x.post("cats"), theirs)

    x.run(stream)

    assert rig.cursor("x") == after(seconds=30)
