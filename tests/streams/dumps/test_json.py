import json

import pytest

from sidewatch.errors import SidewatchError
from sidewatch.records import AccountRemoval, Deletion, Notice, Post, Rejection, Repost
from sidewatch.streams.dumps.plain import plain_record
from tests.streams.dumps.helpers import ISO, TIME, TWITTER_TIME, lines, read, record, texts

BIG_ID = 1367497600000000001


def v1(**more):
    user = {"id_str": "7"}
    return {"id_str": str(BIG_ID), "text": "cut…", "created_at": TWITTER_TIME, "user": user} | more


def v2(**more):
    return {"id": str(BIG_ID), "text": "cut…", "created_at": ISO, "author_id": "7"} | more


def activity(**more):
    tag, actor = f"tag:search.twitter.com,2005:{BIG_ID}", {"id": "id:twitter.com:7"}
    return {"id": tag, "verb": "post", "postedTime": ISO, "actor": actor, "body": "cut…"} | more


@pytest.mark.parametrize(
    "tweet",
    [
        v1(full_text="whole &amp;amp; &lt;3"),
        v1(extended_tweet={"full_text": "whole &amp;amp; &lt;3"}),
        v1(full_text="whole &amp;amp; &lt;3", created_at="2021-03-04 15:30:00"),
        v1(full_text="whole &amp;amp; &lt;3", id=1.3674976e18),
        v1(full_text="whole &amp;amp; &lt;3", id={"$numberLong": "1"}, created_at={"$date": ISO}),
        v2(note_tweet={"text": "whole &amp;amp; &lt;3"}),
        {"data": v2(text="whole &amp;amp; &lt;3"), "matching_rules": []},
        {"_source": v1(text="whole &amp;amp; &lt;3")},
        json.dumps(v1(text="whole &amp;amp; &lt;3")),
        activity(long_object={"body": "whole &amp;amp; &lt;3"}),
    ],
)
def test_a_tweet_gives_its_whole_text_decoded_once_and_its_exact_id(saved, tweet):
    for post in read(saved([tweet, tweet])):
        assert (post.id, post.text) == (str(BIG_ID), "whole &amp; <3")
        assert (post.created_at, post.author, post.platform) == (TIME, "7", "twitter")


@pytest.mark.parametrize(
    "tweet",
    [
        v1(retweeted_status={"text": "cut…", "extended_tweet": {"full_text": "whole"}}),
        v2(referenced_tweets=[{"type": "retweeted", "id": "1", "text": "whole"}]),
        {
            "data": [v2(referenced_tweets=[{"type": "retweeted", "id": "1"}])],
            "includes": {"tweets": [{"id": "1", "text": "whole"}]},
        },
        activity(verb="share", object={"body": "whole"}),
    ],
)
def test_a_repost_has_its_own_id_and_the_text_of_the_original(saved, tweet):
    assert read(saved([tweet])) == [Repost(str(BIG_ID), "whole", TIME, "twitter")]


def test_an_edit_takes_the_id_of_the_first_version(saved):
    first = str(BIG_ID - (60_000 << 22))
    (post,) = read(saved([v2(edit_history_tweet_ids=[first, str(BIG_ID)])]))
    assert (post.id, post.edited_at) == (first, TIME)


def test_a_tweet_without_a_time_has_one_in_its_id(saved):
    page = {"data": [{"id": "1377650529766154240", "text": "hi"}], "meta": {"result_count": 1}}
    assert read(saved([page]))[0].created_at.isoformat() == "2021-04-01T15:54:16+00:00"


def test_deletions_limits_and_keep_alives_of_a_stream(saved):
    stream = [
        v1(),
        {"delete": {"status": {"id": 5, "id_str": "5", "user_id": 7}}},
        {"limit": {"track": 12}},
        {"user_delete": {"id": 7}},
        {"meta": {"result_count": 0}},
    ]
    events = read(saved("\r\n\r\n".join(map(json.dumps, stream))))
    assert events[1:] == [
        Deletion("5", "twitter"),
        Notice(),
        AccountRemoval("7", "twitter"),
        Notice(),
    ]


@pytest.mark.parametrize(
    "time",
    [
        *(1614871800, 1614871800.0, "1614871800", "1614871800.0", 1614871800000),
        *(1614871800 * 10**6, 1614871800 * 10**9, "2021-03-04T16:30:00+01:00", TWITTER_TIME),
        *("2021-03-04 15:30", "2021-03-04 03:30:00 PM", "Thu, 04 Mar 2021 15:30:00 GMT"),
        *("Thu Mar 04 07:30:00 PST 2021", "Thu Mar 04 2021 16:30:00 GMT+0100 (CET)"),
        *("Mar 4, 2021 · 3:30 PM UTC", "2021/03/04 15:30", "20210304153000"),
    ],
)
def test_spellings_of_a_time(saved, time):
    assert read(saved([record(created_at=time)]))[0].created_at == TIME


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ('{"id": "2", "text": null, "created_at": 1614871800}', "no text"),
        ('{"id": "2", "text": "secret"}', "no time"),
        ('{"id": "2", "text": "secret", "created_at": null}', "no time"),
        ('{"id": "2", "text": "secret", "created_at": "secret"}', "not readable"),
        ('{"id": "2", "text": "secret", "created_at": "March 2021"}', "lacks a day"),
        ('{"id": "2", "text": "secret", "created_at": "0001-01-01T00:00Z"}', "1980 to 2099"),
        ('{"id": "2", "text": "secret", "created_at": "Mar 4 2021 10:00 IST"}', "--timezone"),
        ('{"id": "2", "text": "secret', "cut off"),
        ("secret", "not JSON"),
        ("42", "not a JSON object"),
        pytest.param('{"a":' * 5_000 + "1" + "}" * 5_000, "nested deeper", id="deep"),
        pytest.param(json.dumps(record(text="x" * 100_001)), "100,000 characters", id="long"),
        pytest.param(json.dumps(record(text="x" * (17 << 20))), "16 MiB", id="huge"),
    ],
)
def test_a_broken_line_is_set_aside_and_reading_goes_on(saved, broken, cause):
    path = saved(lines(1) + broken.encode() + b"\n" + lines(1, first=3))
    before, rejection, after = read(path)
    assert (before.id, after.id) == ("p0", "p3")
    assert (rejection.source, rejection.line) == (str(path), 2)
    assert cause in rejection.cause and "secret" not in rejection.cause


def test_lines_are_numbered_through_the_whole_of_a_long_file(saved):
    events = read(saved(lines(3_000) + b"\n\n{oops\n" + lines(5) + b'{"id": "cut of'))
    assert [event.line for event in events if isinstance(event, Rejection)] == [3_003, 3_009]


def test_nul_half_an_emoji_and_nan_are_survived(saved):
    line = '{"id": "1", "text": "a\\u0000b \\ud83d c", "score": NaN, "created_at": 1614871800}\n'
    assert texts(saved(line)) == ["a\0b \ufffd c"]


def test_records_without_ids_are_told_apart_by_content(saved):
    same, other = record(id=None), record(id=None, text="something else")
    first, again, second = read(saved([same, same, other]))
    assert first.id == again.id != second.id


@pytest.mark.parametrize(
    "arrange",
    [
        json.dumps,
        lambda records: json.dumps(records, indent=2),
        lambda records: json.dumps({"results": records, "next": None}, indent=1),
        lambda records: json.dumps({str(n): r for n, r in enumerate(records)}),
        lambda records: "\n".join(json.dumps(r, indent=2) for r in records),
        lambda records: "".join(map(json.dumps, records)) + "\n",
        lambda records: ",\n".join(map(json.dumps, records)),
        lambda records: "\n".join(json.dumps([r]) for r in records),
        lambda records: "\r".join(map(json.dumps, records)),
        lambda records: f"Grailbird.data.tweets_2013_01 = \n{json.dumps(records)}",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_any_arrangement_of_records(saved, arrange, encoding):
    records = [record(n, f"post {n}") for n in range(3)]
    assert texts(saved(arrange(records), encoding=encoding)) == ["post 0", "post 1", "post 2"]


def test_an_array_loses_only_its_broken_element_and_its_cut_off_end(saved):
    text = json.dumps([record(n) for n in range(4)], indent=2).replace('"p1"', "p1")[:-30]
    assert list(map(type, read(saved(text)))) == [Post, Rejection, Post, Rejection]


@pytest.mark.parametrize("around", ["%s", '{"statuses": %s, "search_metadata": {}}'])
def test_an_array_far_larger_than_a_record_with_characters_across_every_read(saved, around):
    text = "😵" * 90_000
    path = saved(around % json.dumps([record(text=text, a="a" * 500_000)] * 30, ensure_ascii=False))
    assert texts(path) == [text] * 30


def test_reddit_as_scripts_on_its_api_save_it(saved):
    thing = {"id": "abc", "title": "Title", "text": "body", "created_utc": 1614871800.0}
    listing = {"kind": "Listing", "data": {"children": [{"kind": "t3", "data": thing}]}}
    assert texts(saved([thing, listing])) == ["Title\n\nbody"] * 2


def test_a_bluesky_record_of_a_foreign_shape_is_only_a_notice(saved):
    commit = {"operation": "create", "collection": "x.y", "rkey": "1", "record": {"text": [1]}}
    assert read(saved([{"did": "d", "time_us": 1614871800 * 10**6, "commit": commit}])) == [
        Notice()
    ]


def test_every_version_of_jetstream_gives_the_same_events(saved):
    key = {"collection": "app.bsky.feed.post", "rkey": "1"}
    post = {"record": {"text": "hello", "createdAt": ISO}}
    commits = [key | post | {"operation": "create"}, key | {"operation": "delete"}]
    usual = [{"did": "d", "time_us": 1614871800 * 10**6, "commit": commit} for commit in commits]
    oldest = [
        event | {"commit": commit}
        for event, commit in zip(
            usual, [key | post | {"type": "c"}, key | {"type": "d"}], strict=True
        )
    ]
    newest = [{"$type": "message", "payload": c | {"did": "d", "time": ISO}} for c in commits]
    events = read(saved(usual))
    assert list(map(type, events)) == [Post, Deletion]
    assert read(saved(oldest)) == read(saved(newest)) == events


def test_a_mastodon_export_gives_its_public_posts_alone(saved):
    def item(kind, to, note):
        return {"type": kind, "id": "a", "actor": "me", "published": ISO, "to": to, "object": note}

    public, context = ["https://www.w3.org/ns/activitystreams#Public"], {"@context": "", "id": "x"}
    items = [
        item("Create", public, {"id": "1", "content": "<p>one</p><p>two &amp; three</p>"}),
        item("Create", ["a friend"], {"id": "2", "content": "<p>private</p>"}),
        item("Announce", public, "https://example.org/3"),
    ]
    saved([context | {"name": "Me"}], "export/actor.json")
    saved([context | {"orderedItems": ["https://example.org/4"]}], "export/likes.json")
    events = read(saved([context | {"orderedItems": items}], "export/outbox.json").parent)
    assert list(map(type, events)) == [Notice, Notice, Post, Notice, Repost]
    assert events[2].text == "one\n\ntwo & three"


def test_options_name_keys_that_are_not_known(saved):
    path = saved([{"msg": {"words": "hello"}, "when": "04/03/2021 16:30", "nr": 9}])
    with pytest.raises(SidewatchError, match="--text-column"):
        read(path)
    columns = {"text_column": "msg.words", "time_column": "when", "id_column": "nr"}
    (post,) = read(path, **columns, timezone="Europe/Berlin", day_order="day-first")
    assert post == Post("9", "hello", TIME)


def test_undated_posts_need_to_be_given_a_time(saved):
    path = saved([{"text": "hello"}])
    with pytest.raises(SidewatchError, match="--assume-time"):
        read(path)
    assert read(path, assume_time=TIME)[0].created_at == TIME
    assert texts(path, text_only=True) == ["hello"]


def test_a_period_keeps_its_start_but_not_its_end_and_every_deletion(saved):
    hours = [record(n, created_at=f"2021-03-04T{n}:30Z") for n in (14, 15, 16)]
    path = saved([*hours, {"delete": {"status": {"id": 5}}}])
    events = read(path, since=TIME, until=TIME.replace(hour=16))
    assert [event.id for event in events] == ["p15", "5"]


def test_what_read_writes_reads_back_the_same(saved):
    events = [
        Post("1", "RT @a: a &amp; b", TIME, "me", "bluesky", TIME, "en", "https://example.org"),
        Repost("2", "", TIME, "mastodon"),
        Deletion("3", "reddit"),
        AccountRemoval("me", "bluesky"),
        Notice(),
    ]
    text = "\n".join(json.dumps(plain_record(event), default=str) for event in events)
    assert read(saved(text)) == events


def test_a_reddit_thread_gives_its_replies_at_any_depth(saved):
    def listing(*children):
        return {"kind": "Listing", "data": {"children": list(children)}}

    def comment(body, replies=""):
        thing = {"id": body, "body": body, "created_utc": 1614871800, "replies": replies}
        return {"kind": "t1", "data": thing}

    more = {"kind": "more", "data": {"id": "d", "children": ["d", "e"]}}
    thread = listing(comment("a", listing(comment("b", listing(comment("c"))), more)))
    assert texts(saved([thread])) == ["a", "b", "c", Notice()]
    things = [comment("a")["data"], comment("b", listing(comment("c")))["data"]]
    assert texts(saved(things)) == ["a", "b", "c"]


def test_every_list_of_posts_in_an_envelope_is_read(saved):
    envelope = {"status": {"code": 0}, "posts": [record(1, "a")], "comments": [record(2, "b")]}
    assert texts(saved([envelope])) == ["a", "b"]


@pytest.mark.parametrize(
    ("reshaped", "text"),
    [
        ({"id": 1, "date": ISO, "content": "a &amp; b", "username": "me"}, "a & b"),
        ({"data": record(text="a &amp; b"), "matching_rules": [{"id": "1"}]}, "a & b"),
        ({"created_at": ISO, "content": "<p>a &amp; <b>b</b></p>"}, "a & b"),
        ({"uri": "at://d/p/1", "created_at": ISO, "content": "a &amp; b"}, "a &amp; b"),
        (record(text="<p>a &amp; b</p>"), "<p>a &amp; b</p>"),
    ],
)
def test_markup_is_decoded_except_in_plain_records_and_bluesky(saved, reshaped, text):
    assert texts(saved([reshaped] * 2)) == [text] * 2


def test_an_id_in_json_is_taken_as_it_is_written(saved):
    ids = ["1", "1.0", "'1"]
    assert [post.id for post in read(saved([record(id=one) for one in ids]))] == ids


def test_a_table_that_pandas_saved_by_column(saved):
    columns = {"tweet": {"0": "a", "1": "b"}, "created_at": {"0": 1614871800000, "1": ISO}}
    assert texts(saved([columns])) == ["a", "b"]


def test_lines_of_a_log_above_the_records_cost_only_themselves(saved):
    events = read(saved(b"connecting\n" * 5 + lines(20)))
    assert list(map(type, events)) == [Rejection] * 5 + [Post] * 20
