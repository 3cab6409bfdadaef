"""Twitter (X) API v2: pages of a search, lines of a stream, and tweets that twarc flattened.

X is renaming "tweet" to "post" in its fields. The stream and search differ, so both are read.
"""

from functools import cached_property

from msgspec import Struct

from sidewatch.records import Event, Repost
from sidewatch.streams.platforms.times import exact_time
from sidewatch.streams.platforms.twitter import PLATFORM, REPOST_PREFIX, time_of, tweet, unescape


class _Note(Struct, gc=False):
    text: str | None = None


class _Referenced(Struct, gc=False):
    """A tweet that another refers to. Unless it was flattened in, it has no text."""

    id: str | int
    type: str | None = None
    text: str | None = None
    note_tweet: _Note | None = None
    note_post: _Note | None = None

    @property
    def whole_text(self) -> str | None:
        note = self.note_tweet or self.note_post
        return (note.text if note else None) or self.text


class _Author(Struct, gc=False):
    id: str | int | None = None
    location: str | None = None


class _Place(Struct, gc=False):
    id: str | None = None
    place_id: str | None = None
    country_code: str | None = None


class Includes(Struct, dict=True):
    """What the tweets of one response refer to. None of it is counted."""

    tweets: list[_Referenced] = []
    posts: list[_Referenced] = []
    users: list[_Author] = []
    places: list[_Place] = []

    @cached_property
    def texts(self) -> dict[str | int, str | None]:
        return {other.id: other.whole_text for other in (*self.tweets, *self.posts)}

    @cached_property
    def locations(self) -> dict[str | int | None, str | None]:
        return {user.id: user.location for user in self.users}

    @cached_property
    def countries(self) -> dict[str | None, str | None]:
        return {place.id: place.country_code for place in self.places}


_NOTHING_INCLUDED = Includes()


class Tweet(_Referenced, gc=False):
    created_at: str | int | None = None
    author_id: str | int | None = None
    author: _Author | str | None = None
    lang: str | None = None
    conversation_id: str | int | None = None
    geo: _Place | str | None = None
    referenced_tweets: list[_Referenced] | None = None
    referenced_posts: list[_Referenced] | None = None
    edit_history_tweet_ids: list[str] | None = None
    edit_history_post_ids: list[str] | None = None

    def events(self, includes: Includes | None = None) -> list[Event]:
        tweet_id, text, includes = str(self.id), self.whole_text, includes or _NOTHING_INCLUDED
        if text is None:
            raise ValueError("it has no text")
        time = exact_time(self.created_at) if self.created_at else time_of(tweet_id)
        thread, referenced = self.conversation_id, self.referenced_tweets or self.referenced_posts
        for other in referenced or ():
            if other.type == "retweeted":
                original = includes.texts.get(other.id) or other.whole_text
                return [Repost(tweet_id, unescape(original or text), time, PLATFORM)]
            if other.type == "replied_to":
                thread = thread or other.id
        if not referenced and text.startswith(REPOST_PREFIX):
            return [Repost(tweet_id, unescape(text), time, PLATFORM)]

        versions = self.edit_history_tweet_ids or self.edit_history_post_ids
        first_id = versions[0] if versions else None
        author = self.author if isinstance(self.author, _Author) else _Author(self.author)
        author_id, country = self.author_id or author.id, None
        if isinstance(self.geo, _Place):
            country = self.geo.country_code or includes.countries.get(self.geo.place_id)
        context = thread, country, author.location or includes.locations.get(author_id)
        return [tweet(tweet_id, text, time, author_id, self.lang, first_id, *context)]


class Page(Struct):
    """One response."""

    data: list[Tweet] | Tweet
    includes: Includes | None = None
    meta: dict[str, object] | None = None
    matching_rules: list[object] | None = None

    def events(self) -> list[Event]:
        tweets = self.data if isinstance(self.data, list) else [self.data]
        return [event for one in tweets for event in one.events(self.includes)]
