"""The names that exports give to the parts of a post, whether as columns or as JSON keys."""

from functools import cache

from sidewatch.files.tables import Columns
from sidewatch.streams.dumps.options import ReadOptions

# Best first. Case and punctuation do not matter, and a nested key is joined to its parent's.
_NAMES = {
    "full_text": "extended_tweet.full_text note_tweet.text full_text",
    "extended": "extended_tweet",
    "text": """text tweet_text status_text raw_content content tweet message tweet_content
        original_tweet review review_text caption tweets record.text value.text""",
    "comment": "comment_text comment_body comment_content comment",
    "body": "body",
    "opening": "selftext post_text post_content post_body post",
    "title": "title",
    "time": """created_at created_utc tweet_created tweet_created_at created_time create_time
        post_created datetime timestamp timestamp_ms created date_created creation_date posted_at
        published_at post_date tweet_date date_posted tweet_at posted published date date_utc
        time_utc created_at_utc timestamp_utc record.created_at value.created_at tweet_time
        post_time posted_time comment_date comment_time review_date publish_date time""",
    "clock": "time tweet_time post_time comment_time",
    "offset": "timezone",
    "id": "id_str tweet_id status_id comment_id id post_id message_id uri",
    "author": """author_id user_id_str user.id_str user_id author.did user_did author.id author
        username user.screen_name screen_name author.username author_name user_handle user
        handle author_handle account.id account""",
    "language": "lang language tweet_language",
    "original": """referenced_tweets.retweeted.id retweeted_status.id_str retweeted_status.id
        retweet_id retweeted_id retweet_status_id retweeted_tweet.id retweeted_tweet reblog.id
        is_retweet retweeted_status""",
    "versions": "edit_history_tweet_ids",
    "subreddit": "subreddit",
    "thread": """thread_id thread conversation_id_str conversation_id link_id submission_id
        record.reply.root.uri in_reply_to_status_id_str in_reply_to_status_id in_reply_to_id
        referenced_tweets.replied_to.id reply_to_status_id""",
    "drug": "about drug_name url_drug_name drug medication medicine medicine_name",
    "thread_title": "thread_title link_title submission_title topic_title video_title",
    "community": "community forum forum_name group_name",
    "country": "country_code country place.country_code geo.country_code",
    "location": "location user_location author_location tweet_location",
    # Sidewatch's own layout, as `read` and `filter` write it.
    "kind": "kind",
    "notice": "notice",
    "platform": "platform",
    "edited_at": "edited_at",
    "link": "link",
    "link_spans": "link_spans",
}
FORMS_OF_A_TEXT = "full_text", "text", "comment", "body", "opening"
"""Best first. A table of a forum's threads fills now one, now another."""
TEXT_COLUMNS = frozenset({*FORMS_OF_A_TEXT, "title"})
OWN_COLUMNS = frozenset({"kind", "platform"})
"""A table that has these is in Sidewatch's own layout."""


@cache
def wanted_columns(options: ReadOptions) -> Columns:
    # A named column comes first, so that no other can claim it.
    columns = {column: [name] for column, name in options.named_columns.items()}
    for column, names in _NAMES.items():
        if not (options.text_column and column in {*TEXT_COLUMNS, "extended"}):
            columns.setdefault(column, names.split())
    return columns
