"""Reddit's comments and submissions, as in the Pushshift dumps."""

from msgspec import Struct

from sidewatch.records import Event, Post
from sidewatch.streams.platforms.markup import titled
from sidewatch.streams.platforms.times import exact_time
from sidewatch.streams.platforms.twitter import unescape

PLATFORM = "reddit"
NOBODY = "[deleted]"


def thread_of(link_id: str) -> str:
    """A comment names its submission as t3_abc, while the submission calls itself abc."""
    return link_id.removeprefix("t3_")


def community_of(subreddit: str | None) -> str | None:
    """A user's own page is a subreddit too, and its name is theirs."""
    return None if not subreddit or subreddit.startswith(("u_", "u/")) else subreddit


class Thing(Struct, gc=False):
    id: str
    created_utc: int | float | str
    author: str | None = None
    body: str | None = None
    title: str | None = None
    selftext: str | None = None
    text: str | None = None
    """What scripts on Reddit's API often call the body."""
    subreddit: str | None = None
    link_id: str | None = None
    link_title: str | None = None

    def events(self) -> list[Event]:
        body = self.selftext or self.text or self.body
        if body is None and self.title is None:
            raise ValueError("it has no text")
        if self.title is None or self.link_id:
            text, title = body or "", self.link_title or self.title
            thread = thread_of(self.link_id) if self.link_id else None
            link = f"https://www.reddit.com/api/info?id=t1_{self.id}"
        else:
            text, title = titled(self.title, body), self.title
            thread, link = self.id, f"https://redd.it/{self.id}"
        post = Post(
            self.id,
            unescape(text),
            exact_time(self.created_utc),
            None if self.author == NOBODY else self.author,
            PLATFORM,
            link=link,
            thread=thread,
            about=unescape(title) if title else None,
            community=community_of(self.subreddit),
        )
        return [post]


class Childless(Thing, gc=False):
    """One that has no other posts nested in it, as those from the API may have."""

    replies: str | int | None = None
    comments: str | int | None = None
