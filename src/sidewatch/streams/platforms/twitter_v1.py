"""Twitter API v1.1, and its kin: the personal archive, snscrape and Gnip's activities."""

from msgspec import Struct, field

from sidewatch.records import AccountRemoval, Deletion, Event, Notice, Repost
from sidewatch.streams.platforms.times import exact_time
from sidewatch.streams.platforms.twitter import PLATFORM, REPOST_PREFIX, tweet, unescape


class Identified(Struct, gc=False):
    id_str: str | None = None
    id: int | float | str | None = None

    @property
    def exact_id(self) -> str | None:
        """JavaScript and spreadsheets round the number, but leave the string alone."""
        return self.id_str or (None if self.id is None or type(self.id) is float else str(self.id))


class _User(Identified, gc=False):
    screen_name: str | None = None
    username: str | None = None
    location: str | None = None

    @property
    def identity(self) -> str | None:
        return self.exact_id or self.screen_name or self.username


class _Place(Struct, gc=False):
    country_code: str | None = None


class _Extended(Struct, gc=False):
    full_text: str | None = None


class _Worded(Identified, gc=False):
    text: str | None = None
    full_text: str | None = None
    extended_tweet: _Extended | None = None

    @property
    def whole_text(self) -> str | None:
        extended = self.extended_tweet.full_text if self.extended_tweet else None
        return extended or self.full_text or self.text


class _EditHistory(Struct, gc=False):
    initial_tweet_id: str | None = None


class _ArchivedEdit(Struct, gc=False, rename="camel"):
    initial_tweet_id: str | None = None


class _EditInfo(Struct, gc=False):
    edit: _ArchivedEdit | None = None


class Status(_Worded, kw_only=True, gc=False):
    created_at: str | int
    user: _User | None = None
    lang: str | None = None
    retweeted_status: _Worded | None = None
    edit_history: _EditHistory | None = None
    edit_info: _EditInfo | None = None
    conversation_id_str: str | None = None
    in_reply_to_status_id_str: str | None = None
    in_reply_to_status_id: int | float | str | None = None
    place: _Place | str | None = None

    def events(self) -> list[Event]:
        tweet_id, text, time = self.exact_id, self.whole_text, exact_time(self.created_at)
        if tweet_id is None or text is None:
            raise ValueError("it has no text" if tweet_id else "it has no id")
        if self.retweeted_status:
            return [
                Repost(tweet_id, unescape(self.retweeted_status.whole_text or text), time, PLATFORM)
            ]
        # A personal archive has no users and no originals, so only the prefix tells.
        if self.user is None and text.startswith(REPOST_PREFIX):
            return [Repost(tweet_id, unescape(text), time, PLATFORM)]
        history = self.edit_history or (self.edit_info.edit if self.edit_info else None)
        first_id = history.initial_tweet_id if history else None
        user = self.user or _User()
        thread = self.conversation_id_str or self.in_reply_to_status_id_str
        if not thread and self.in_reply_to_status_id:
            thread = Identified(id=self.in_reply_to_status_id).exact_id
        country = self.place.country_code if isinstance(self.place, _Place) else None
        context = thread, country, user.location
        return [tweet(tweet_id, text, time, user.identity, self.lang, first_id, *context)]


class _Deleted(Struct, gc=False):
    status: Identified | None = None
    tweet: Identified | None = None


class _DeletedUser(Identified, gc=False):
    user: Identified | None = None


class Compliance(Struct, gc=False):
    """Word that a post or an account is gone, as v1.1 and v2 streams send it."""

    delete: _Deleted | None = None
    user_delete: _DeletedUser | None = None

    def events(self) -> list[Event]:
        post = (self.delete.status or self.delete.tweet) if self.delete else None
        user = (self.user_delete.user or self.user_delete) if self.user_delete else None
        if post and post.exact_id:
            return [Deletion(post.exact_id, PLATFORM)]
        if user and user.exact_id:
            return [AccountRemoval(user.exact_id, PLATFORM)]
        raise ValueError("it is a deletion without an id")


class _ScrapedText(Struct, gc=False, rename="camel"):
    content: str | None = None
    raw_content: str | None = None


class _ScrapedPlace(Struct, gc=False, rename="camel"):
    country_code: str | None = None


class Scraped(_ScrapedText, kw_only=True, gc=False):
    """A tweet from snscrape, whose `content` became `rawContent` in 2022."""

    id: int | str
    date: str | int
    user: _User | None = None
    lang: str | None = None
    rendered_content: str | None = field(default=None, name="renderedContent")
    retweeted: _ScrapedText | None = field(default=None, name="retweetedTweet")
    conversation: int | float | str | None = field(default=None, name="conversationId")
    place: _ScrapedPlace | str | None = None

    def events(self) -> list[Event]:
        source = self.retweeted or self
        text, time = source.raw_content or source.content, exact_time(self.date)
        if text is None:
            raise ValueError("it has no text")
        if self.retweeted:
            return [Repost(str(self.id), unescape(text), time, PLATFORM)]
        user = self.user or _User()
        country = self.place.country_code if isinstance(self.place, _ScrapedPlace) else None
        context = Identified(id=self.conversation).exact_id, country, user.location
        return [tweet(str(self.id), text, time, user.identity, self.lang, None, *context)]


class _Tagged(Struct, gc=False):
    id: str = ""
    """As in "tag:search.twitter.com,2005:630768185558630400"."""

    @property
    def number(self) -> str:
        return self.id.rpartition(":")[2]


class _Located(Struct, gc=False):
    name: str | None = field(default=None, name="displayName")
    twitter_country_code: str | None = None


class _Actor(_Tagged, gc=False):
    location: _Located | None = None


class _Parent(Struct, gc=False):
    link: str = ""


class _Body(_Tagged, gc=False):
    body: str | None = None
    long_object: "_Body | None" = None

    @property
    def whole_text(self) -> str | None:
        return (self.long_object or self).body


class Activity(_Body, kw_only=True, gc=False):
    """A tweet as Gnip sold it."""

    verb: str
    posted: str = field(default="", name="postedTime")
    actor: _Actor | None = None
    object: _Body | None = None
    twitter_lang: str | None = None
    parent: _Parent | None = field(default=None, name="inReplyTo")
    location: _Located | None = None

    def events(self) -> list[Event]:
        if self.verb not in ("post", "share"):
            gone = self.verb == "delete" and self.object
            return [Deletion(gone.number, PLATFORM) if gone else Notice()]
        text, time = self.whole_text, exact_time(self.posted)
        if not self.id or text is None:
            raise ValueError("it has no text" if self.id else "it has no id")
        if self.verb == "share":
            return [
                Repost(
                    self.number, unescape((self.object or self).whole_text or text), time, PLATFORM
                )
            ]
        actor = self.actor or _Actor()
        thread = self.parent.link.rpartition("/")[2] if self.parent else None
        country = self.location.twitter_country_code if self.location else None
        context = thread, country, actor.location.name if actor.location else None
        return [tweet(self.number, text, time, actor.number, self.twitter_lang, None, *context)]
