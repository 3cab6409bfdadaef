"""Sort events into those that bear on the counts and those that are only tallied."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from sidewatch.records import (
    AccountRemoval,
    Deletion,
    Event,
    Observation,
    Post,
    Rejection,
    Repost,
    Tally,
)
from sidewatch.text.gate import Gate

# The rest are Twitter's codes for undetermined, and for posts of only hashtags, links or handles.
_MAYBE_ENGLISH = frozenset({"en", "und", "zxx", "qam", "qct", "qht", "qme", "qst"})


class Sifted(Struct, frozen=True):
    posts: list[Post]
    """All of them, medical or not."""
    kept: list[Post]
    """Those that pass the gate and, without their text, the edits that do not."""
    removals: list[Deletion | AccountRemoval]
    observations: list[Observation]
    rejections: list[Rejection]
    tally: Tally


def sift(events: Iterable[Event], gate: Gate) -> Sifted:
    posts: list[Post] = []
    others: list[Event] = []
    for event in events:
        if type(event) is Post:
            posts.append(event)
        else:
            others.append(event)

    kept = []
    relevant = other_language = 0
    for post, passes in zip(posts, gate.passing([post.text for post in posts]), strict=True):
        english = _may_be_english(post.language)
        other_language += not english
        if english and passes:
            relevant += 1
            kept.append(post)
        elif post.edited_at:
            # It says nothing medical now, but it must still displace the version that did.
            kept.append(replace(post, text=""))

    removals = [event for event in others if isinstance(event, Deletion | AccountRemoval)]
    observations = [event for event in others if isinstance(event, Observation)]
    rejections = [event for event in others if isinstance(event, Rejection)]
    reposts = sum(isinstance(event, Repost) for event in others)
    notices = len(others) - reposts - len(rejections) - len(observations)
    tally = Tally(len(posts), reposts, notices, len(rejections), relevant, other_language)
    return Sifted(posts, kept, removals, observations, rejections, tally)


def _may_be_english(language: str | None) -> bool:
    return not language or language == "en" or language.lower().partition("-")[0] in _MAYBE_ENGLISH
