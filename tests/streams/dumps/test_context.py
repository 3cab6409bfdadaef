"""Each post's thread, subject, community, language and whereabouts, from every layout."""

import pytest

from sidewatch.records import Post
from sidewatch.streams.dumps.plain import plain_record
from tests.streams.dumps.helpers import ISO, TWITTER_TIME, read, record

V1 = {"id_str": "7", "text": "hi", "created_at": TWITTER_TIME, "user": {"id_str": "1"}}
V2 = {"id": "7", "text": "hi", "created_at": ISO, "author_id": "1", "edit_history_tweet_ids": ["7"]}
TOOT = {"id": "7", "content": "<p>hi</p>", "created_at": ISO, "account": {"id": "1"}}
REDDIT = {"id": "7", "created_utc": 1614871800, "subreddit": "zoloft"}


def skeet(**more):
    post = {"text": "hi", "createdAt": ISO, **more}
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "7"}
    return {"did": "d", "time_us": 1614871800000000, "commit": commit | {"record": post}}


@pytest.mark.parametrize(
    ("source", "context"),
    [
        (V1, {"thread": "7"}),
        (V1 | {"in_reply_to_status_id_str": "5"}, {"thread": "5"}),
        (
            V1 | {"place": {"country_code": "IE"}, "user": {"id": 1, "location": "Cork"}},
            {"country": "IE", "location": "Cork"},
        ),
        (V2 | {"conversation_id": "3"}, {"thread": "3"}),
        (V2 | {"referenced_posts": [{"type": "replied_to", "id": "5"}]}, {"thread": "5"}),
        (V2 | {"referenced_tweets": [{"type": "quoted", "id": "5"}]}, {"thread": "7"}),
        (
            {
                "data": [V2 | {"geo": {"place_id": "a"}}],
                "includes": {
                    "places": [{"id": "a", "country_code": "IE"}],
                    "users": [{"id": "1", "location": "Cork"}],
                },
            },
            {"country": "IE", "location": "Cork"},
        ),
        (skeet(langs=["en"]), {"thread": "at://d/app.bsky.feed.post/7", "language": "en"}),
        (skeet(reply={"root": {"uri": "at://r"}, "parent": {"uri": "p"}}), {"thread": "at://r"}),
        (TOOT, {"thread": "7"}),
        (TOOT | {"in_reply_to_id": "5"}, {"thread": "5"}),
        (REDDIT | {"title": "Week 1"}, {"thread": "7", "about": "Week 1", "community": "zoloft"}),
        (REDDIT | {"body": "hi", "link_id": "t3_5"}, {"thread": "5", "about": None}),
        (REDDIT | {"body": "hi", "subreddit": "u_mira"}, {"community": None}),
        (record(), {"thread": None}),
    ],
)
def test_a_platforms_record_gives_its_context(saved, source, context):
    (post,) = read(saved([source]))

    assert {name: getattr(post, name) for name in context} == context


@pytest.mark.parametrize(
    ("more", "text", "about"),
    [
        ({"spoiler_text": "Zoloft"}, "Zoloft\n\nhi", "Zoloft"),
        ({"spoiler_text": "Zoloft hives", "in_reply_to_id": "5"}, "hi", "Zoloft hives"),
        (
            {"content": "<p>It gave me</p><ul><li>nausea</li><li>headaches</li></ul><h2>ugh</h2>"},
            "It gave me\nnausea\nheadaches\nugh",
            None,
        ),
    ],
)
def test_a_status_is_read_with_its_warning_and_its_blocks_apart(saved, more, text, about):
    (post,) = read(saved([TOOT | more]))

    assert (post.text, post.about) == (text, about)


def test_the_plain_layout_keeps_the_context(saved):
    context = {"thread": "t", "about": "Zoloft", "community": "c", "language": "en"}
    context |= {"country": "IE", "location": "Cork"}
    (post,) = read(saved([record(**context)]))

    assert plain_record(post).items() >= context.items()


def test_a_tables_thread_and_drug_columns_may_be_named(saved):
    path = saved(f"text,date,topic,product\nso dizzy,{ISO},t9,Zoloft\n")
    (post,) = read(path, thread_column="topic", drug_column="product")

    assert (post.thread, post.about) == ("t9", "Zoloft")


def test_real_reddit_comments_fall_into_their_threads(shared):
    posts = [p for p in read(shared / "corpora/ozempic_threads") if isinstance(p, Post)]

    assert {post.thread for post in posts} == {post.id for post in posts if post.about}
    assert len({post.thread for post in posts}) == 51
