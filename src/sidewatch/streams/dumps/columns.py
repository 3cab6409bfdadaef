"""The names that exports give to the parts of a post, whether as columns or as JSON keys."""

from functools import lru_cache

from sidewatch.files.tables import Columns
from sidewatch.streams.dumps.options import MORE_TEXTS, ReadOptions

# Best first. Case and punctuation do not matter, and a nested key is joined to its parent's.
# A name goes to the first column that wants it.
_NAMES = {
    "full_text": """extended_tweet.full_text note_tweet.text note_post.text
        note_tweet.note_tweet_results.result.text full_text legacy.full_text""",
    "extended": "extended_tweet",
    "text": """text tweet_text status_text raw_content content tweet message tweet_content
        original_tweet review review_text caption tweets record.text value.text caption.text desc
        video_description text_original snippet.text_original text_display review_body reviews
        snippet.top_level_comment.snippet.text_original string_map_data.comment.value""",
    "comment": "comment_text comment_body comment_content comment",
    "body": "body",
    "opening": "selftext post_text post_content post_body post",
    "title": "title",
    "description": "description summary",
    # Review sites ask several questions, and listening tools quote a post in pieces.
    "benefits": "benefits_review",
    "effects": "side_effects_review side_effects",
    "remarks": "comments_review comments",
    "first_words": "opening_text",
    "excerpt": "hit_sentence snippet",
    "comment_time": """comment_created_utc comment_created_at comment_created comment_timestamp
        comment_published_at comment_datetime comment_date comment_time""",
    "time": """date_unixtime created_at created_utc tweet_created tweet_created_at created_time
        create_time post_created datetime timestamp timestamp_ms created date_created creation_date
        posted_at published_at post_date tweet_date date_posted tweet_at posted published date
        date_utc time_utc created_at_utc timestamp_utc record.created_at value.created_at tweet_time
        post_time posted_time review_date publish_date creation_time creation_timestamp time_parsed
        create_time_iso taken_at date_added legacy.created_at snippet.published_at
        snippet.top_level_comment.snippet.published_at string_map_data.time.timestamp time""",
    "unix_time": """created_utc timestamp timestamp_ms unix_time unix_timestamp epoch time_parsed
        create_time""",
    "clock": "time tweet_time post_time comment_time",
    "offset": "timezone",
    "id": """id_str tweet_id status_id comment_id id post_id message_id uri rest_id cid document_id
        resource_id""",
    "comment_author": """comment_author_id comment_user_id comment_author comment_author_name
        comment_username comment_user commenter_id commenter commenter_name""",
    "author": """author_id user_id_str user.id_str user_id author.did user_did author.id author
        username user.screen_name screen_name author.username author_name user_handle user
        handle author_handle account.id account from_id uid user.id user.uid user.pk user.username
        legacy.user_id_str author_meta.id author_meta.name author.unique_id author.name owner_id
        owner.id owner_username post_owner.id post_owner.username profile_id facebook_id from.id
        author_channel_id snippet.author_channel_id.value author_display_name
        snippet.top_level_comment.snippet.author_channel_id.value sender_id sender_name sender
        unique_id reviewer reviewer_name influencer""",
    "language": "lang language tweet_language legacy.lang",
    "original": """referenced_tweets.retweeted.id retweeted_status.id_str retweeted_status.id
        retweet_id retweeted_id retweet_status_id retweeted_tweet.id retweeted_tweet reblog.id
        is_retweet retweeted_status""",
    "entry_type": "thread_entry_type",
    "versions": "edit_history_tweet_ids edit_history_post_ids",
    "subreddit": "subreddit",
    "thread": """thread_id thread conversation_id_str conversation_id link_id submission_id
        legacy.conversation_id_str record.reply.root.uri in_reply_to_status_id_str
        in_reply_to_status_id in_reply_to_id referenced_tweets.replied_to.id reply_to_status_id
        reply_to_message_id""",
    # What a post that has an id of its own was written under.
    "page": "post_id video_id snippet.video_id aweme_id video_web_url video_url post_url",
    "other_id": "id",
    "drug": "about drug_name url_drug_name drug medication medicine medicine_name",
    "thread_title": "thread_title link_title submission_title topic_title video_title title",
    "community": "community community_name forum forum_name group_name",
    "country": "country_code country place.country_code geo.country_code",
    "location": "location user_location author_location tweet_location",
    # Sidewatch's own layout, as `read` and `filter` write it.
    "kind": "kind",
    "notice": "notice",
    "platform": "platform",
    "edited_at": "edited_at",
    "link": "link",
    "link_spans": "link_spans",
    "chat": "telegram_chat",
}
FORMS_OF_A_TEXT = "full_text", "text", "comment", "body", "opening"
"""Best first. A table of a forum's threads fills now one, now another."""
PIECES_OF_A_TEXT = "benefits", "effects", "remarks", "first_words", "excerpt"
"""Where a post has none of the forms, these together are its text."""
BODY_COLUMNS = frozenset({*FORMS_OF_A_TEXT, *PIECES_OF_A_TEXT, *MORE_TEXTS})
TEXT_COLUMNS = BODY_COLUMNS | {"title"}
WORDED_COLUMNS = TEXT_COLUMNS | {"description"}
"""A description is a post's text beside a title, and by itself more likely an account's."""
OWN_COLUMNS = frozenset({"kind", "platform"})
"""A table that has these is in Sidewatch's own layout."""


@lru_cache(256)
def wanted_columns(options: ReadOptions, path: tuple[str, ...] = ()) -> Columns:
    """For a record that lies under the keys of `path`."""
    # A named column comes first, so that no other can claim it.
    named = options.named_columns
    columns = {column: _from_within(name, path) for column, name in named.items()}
    outranked = {
        "text": {*WORDED_COLUMNS, "extended"},
        "time": {"comment_time", "unix_time"},
        "author": {"comment_author"},
    }
    unwanted = {column for given in named for column in outranked.get(given, ())}
    for column, names in _NAMES.items():
        if column not in unwanted:
            columns.setdefault(column, names.split())
    return columns


def _from_within(name: str, path: tuple[str, ...]) -> list[str]:
    """Under the key "data", the name "data.desc" means "desc"."""
    name = name.replace("[]", "")
    prefixes = (".".join(path[start:]) + "." for start in range(len(path)))
    return [name, *(name.removeprefix(prefix) for prefix in prefixes)]
