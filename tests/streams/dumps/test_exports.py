"""What other people's tools write: every post is read, with its own time, author and words."""

import gzip
import json
from datetime import datetime
from pathlib import Path

import pytest

from sidewatch.errors import SidewatchError
from sidewatch.pipeline.intake.screening import Screen
from sidewatch.records import Notice, Post, Rejection, Repost
from sidewatch.settings import Settings
from sidewatch.streams.dumps import guesses, json_values
from sidewatch.streams.dumps.plain import plain_record
from tests.streams.dumps.helpers import ISO, TIME, causes, lines, read, record, texts

EXPORTS = Path(__file__).with_name("exports")
CASES = json.loads((EXPORTS / "expected.json").read_text("utf-8"))
SECONDS = int(TIME.timestamp())
SICK = "Zoloft made me sick"


@pytest.fixture(autouse=True)
def nothing_told_yet(monkeypatch):
    monkeypatch.setattr(guesses, "_told", set())


@pytest.fixture(scope="module")
def screen():
    return Screen(Settings(key="test"), "exports", live=False)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_an_export_gives_its_values(case):
    *_, option, column = case["command_args"]
    posts = read(EXPORTS / case["file"], text_column=column if option == "--text-column" else None)
    expected = case["expected"]

    assert [type(post) for post in posts] == [Post] * expected["posts"]
    assert posts[0].created_at == datetime.fromisoformat(expected["created_at"])
    assert (posts[0].text, posts[0].author) == (expected["text"], expected["author"])
    assert posts[0].id == expected.get("id", posts[0].id)


@pytest.mark.parametrize(
    ("file", "thread", "about"),
    [
        ("container-as-post-a.json", "vid1", "A year of tablets"),
        ("thread-time-author-a.csv", "p1", "How is it going?"),
        ("title-on-replies-a.csv", "Zoloft gave me hives", "Zoloft gave me hives"),
        ("drug-column-a.csv", None, "Amitriptyline"),
    ],
)
def test_what_a_post_was_written_under_is_its_context(file, thread, about):
    assert {(post.thread, post.about) for post in read(EXPORTS / file)} == {(thread, about)}


def test_two_chats_messages_stay_apart_also_once_filtered(saved, screen):
    posts = read(EXPORTS / "chat-ids-collide-a")
    again = read(saved("\n".join(json.dumps(plain_record(post), default=str) for post in posts)))

    assert again == posts
    assert len({candidate.key for candidate in screen(posts).candidates}) == 4


def chat(*messages, kind="public_supergroup"):
    usual = {"type": "message", "date_unixtime": str(SECONDS), "from_id": "u", "text": SICK}
    numbered = [usual | {"id": n} | message for n, message in enumerate(messages, 1)]
    return {"name": "Zoloft", "type": kind, "id": 9, "messages": numbered}


def test_a_telegram_chat_has_threads_forwards_and_notices(saved):
    replies = {"reply_to_message_id": 1}, {"reply_to_message_id": 2}
    group = chat({}, *replies, {"forwarded_from": "News"}, {"type": "service"})
    export = {"about": "Your data", "chats": {"list": [group, chat({}, kind="personal_chat")]}}
    events = read(saved([export]))

    assert list(map(type, events)) == [Post, Post, Post, Repost, Notice, Post]
    assert {(post.thread, post.community, post.about) for post in events[:3]} == {
        ("1", "Zoloft", None)
    }
    assert events[-1].community is None  # It is a person's name.


@pytest.mark.parametrize("indent", [None, 1])
def test_an_envelope_too_large_to_hold_is_read_as_a_small_one_is(saved, monkeypatch, indent):
    video = {"id": "v", "title": "Zoloft", "comments": [record(n) for n in range(300)]}
    export = {"chats": {"list": [chat(*[{}] * 300), chat({})]}, "n": 12, "videos": [video]}
    path = saved(json.dumps(export, indent=indent))
    whole = read(path)
    monkeypatch.setattr(json_values, "MAX_RECORD", 2_000)
    monkeypatch.setattr(json_values, "_WINDOW", 500)

    assert len(whole) == 601
    assert read(path) == whole


TWEET = {"full_text": SICK, "created_at": "Thu Mar 04 15:30:00 +0000 2021", "user_id_str": "u"}
YOUTUBE = {"textOriginal": SICK, "publishedAt": ISO, "authorChannelId": {"value": "u"}}


@pytest.mark.parametrize(
    "export",
    [
        {"cid": "1", "text": SICK, "time": "2 years ago", "author": "u", "time_parsed": SECONDS},
        {"items": [{"id": "1", "snippet": {"topLevelComment": {"snippet": YOUTUBE}}}]},
        {"id": "1", "text": SICK, "createTimeISO": ISO, "authorMeta": {"id": "u"}},
        {"id": "1", "caption": SICK, "timestamp": ISO, "ownerId": "u", "latestComments": []},
        {"source_platform": "x.com", "data": {"rest_id": "1", "legacy": TWEET}},
        {
            "source_platform": "instagram.com",
            "data": {
                "id": "1",
                "caption": {"text": SICK},
                "taken_at": SECONDS,
                "user": {"pk": "u"},
            },
        },
        {"message": "ok", "data": [record(text=SICK, id="1", author="u")]},
        {"edges": [{"node": record(text=SICK, id="1", author="u")}]},
        record(text=SICK, id="1", author="u", created_at="2021-03-04 18:30", timestamp=SECONDS),
    ],
)
def test_a_collectors_record_gives_its_id_author_and_time(saved, export):
    (post,) = read(saved([export]))

    assert (post.id, post.text, post.created_at, post.author) == ("1", SICK, TIME, "u")


def test_a_unix_time_far_from_the_date_is_of_something_else(saved):
    path = saved([record(created_at="2021-03-04 15:30", timestamp=SECONDS + 10**6)])

    assert read(path)[0].created_at == TIME


def test_facebooks_download_gives_the_words_and_not_the_title(saved):
    entry = {"timestamp": SECONDS, "title": "Mira updated her status."}
    comment = {"timestamp": SECONDS, "comment": "didn\u00e2\u0080\u0099t", "author": "Mira"}
    post = entry | {"data": [{"post": SICK}, {"update_timestamp": 1}]}
    export = [post, {"comments_v2": [entry | {"data": [{"comment": comment}]}]}]

    assert texts(saved(export)) == [SICK, "didn’t"]


def test_a_post_and_its_replies_at_any_depth_are_one_thread(saved):
    thread = record(1, title="Zoloft", comments=[record(2, replies=[record(3)]), record(4)])
    posts = read(saved([thread]))

    assert [post.id for post in posts] == ["p1", "p2", "p3", "p4"]
    assert {(post.thread or post.id, post.about) for post in posts} == {("p1", "Zoloft")}


def test_one_authors_comments_are_not_one_thread(saved):
    profile = {"id": "u", "comments": [record(1), record(2)]}

    assert [post.thread for post in read(saved([profile]))] == [None, None]


def test_reviews_take_the_drug_that_they_are_listed_under(saved):
    assert read(saved([{"drug": "Zoloft", "reviews": [record()]}]))[0].about == "Zoloft"


def test_a_full_key_path_works_in_every_option(saved):
    inner = {"a": SICK, "b": ISO, "c": "u", "d": "t", "e": "Zoloft"}
    names = {"text": "data.a", "time": "data.b", "author": "data.c", "thread": "data.d"}
    names |= {"drug": "data.e", "id": "number"}
    options = {f"{column}_column": name for column, name in names.items()}

    assert read(saved([{"number": 1, "data": inner}]), **options) == [
        Post("1", SICK, TIME, "u", thread="t", about="Zoloft")
    ]


def test_several_text_columns_are_joined_in_the_order_given(saved):
    table = saved(f"date,good,bad\n{ISO},I sleep,I sweat\n{ISO},,I itch\n", "a.csv")
    as_json = saved([{"date": ISO, "good": "I sleep", "bad": "I sweat"}], "a.json")

    assert texts(table, text_column=("bad", "good")) == ["I sweat\n\nI sleep", "I itch"]
    assert texts(as_json, text_column=("bad", "good")) == ["I sweat\n\nI sleep"]


@pytest.mark.parametrize(
    "content",
    [
        f"date,title,Inhalt\n{ISO},Week 1,{SICK}\n",
        [{"date": ISO, "title": "Week 1", "Inhalt": SICK}],
    ],
)
def test_a_text_under_an_unknown_name_is_found_and_named(saved, caplog, content):
    assert texts(saved(content)) == [f"Week 1\n\n{SICK}"]
    assert "'Inhalt'" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        f"date,title,eins,zwei\n{ISO},Week 1,{SICK},{SICK} again\n",
        [{"date": ISO, "title": "Week 1", "eins": SICK, "zwei": f"{SICK} again"}],
    ],
)
def test_two_plausible_texts_stop_the_reading(saved, content):
    with pytest.raises(SidewatchError, match="--text-column"):
        read(saved(content))


def test_a_count_of_comments_is_no_text(saved):
    assert texts(saved(f"date,title,comments\n{ISO},{SICK},12\n")) == [SICK]


def test_a_title_that_rows_share_is_their_threads(saved):
    posts = read(saved("date,title,text\n" + "".join(f"{ISO},{SICK},me {n}\n" for n in range(3))))

    assert [(post.text, post.about) for post in posts] == [(f"me {n}", SICK) for n in range(3)]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("no rash<br>no itch", "no rash\nno itch"),
        ("BP <90 or >140 <3", "BP <90 or >140 <3"),
        ("x.org/?a=1&copy=2", "x.org/?a=1&copy=2"),
        ("didnâ€™t", "didn’t"),
        ("didn‚Äôt", "didn’t"),
        ("my fiancé’s café…", "my fiancé’s café…"),
    ],
)
def test_damaged_text_is_repaired_and_sound_text_is_not(saved, cell, text):
    assert texts(saved(f"date,text\n{ISO},{cell}\n")) == [text]


def test_a_plain_record_with_an_escaped_apostrophe_is_not_plain(saved):
    assert texts(saved([record(text="I don&#39;t itch")])) == ["I don't itch"]


def test_a_post_of_unknown_origin_is_not_called_a_tweet_but_matches_its_copy(saved, screen):
    tweet = record(id="1367497600000000001", text=SICK)
    known, unknown = read(saved([tweet, tweet | {"created_at": "2022-01-01T00:00Z"}]))

    assert (known.platform, unknown.platform) == ("twitter", "unknown")
    assert len({candidate.key for candidate in screen([known, unknown]).candidates}) == 1


@pytest.mark.parametrize(
    ("start", "junk"),
    [
        (lines(2), b"x\n"),
        (lines(2), b"{}\n"),
        (f"date,text\n{ISO},a\n{ISO},b\n".encode(), b"x,y\n"),
    ],
)
def test_a_file_that_turns_to_junk_is_given_up(saved, caplog, start, junk):
    events = read(saved(gzip.compress(start + junk * 2_000_000, 1)))

    assert list(map(type, events[:3])) == [Post, Post, Rejection]
    assert len(events) < 25_000
    assert "nearly all broken records" in events[-1].cause
    assert "the rest was not read" in caplog.text


def test_a_bad_stretch_in_a_sound_file_costs_only_itself(saved):
    events = read(saved(lines(6_000) + b"x\n" * 3_000 + b"\n" * 100_000 + lines(10)))

    assert (len(events), len(causes(events))) == (9_010, 3_000)


def test_endless_blank_lines_are_given_up(saved):
    with pytest.raises(SidewatchError, match="nearly all blank lines"):
        read(saved(gzip.compress(b"\n" * 20_000_000, 1)))
