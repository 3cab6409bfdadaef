"""Keep Sidewatch's rules on X's filtered stream. Other rules of the app are left alone."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

import requests
import tweepy
from more_itertools import chunked
from msgspec import Struct

from sidewatch.errors import SidewatchError
from sidewatch.streams.live.http import Problem, patiently
from sidewatch.streams.live.source import Feed

log = logging.getLogger(__name__)

TAG = "sidewatch"
MOST_RULES = 1_000

_RULES_PER_REQUEST = 100


class Rule(Struct):
    id: str | int
    value: str = ""
    tag: str | None = None


class _Rules(Struct):
    data: list[Rule] = []
    errors: list[Problem] = []


def sync_rules(client: tweepy.StreamingClient, queries: Sequence[str], feed: Feed) -> set[str]:
    """Make the rules match the queries, and return the ids of the rules that hold them."""
    rules = patiently(feed, client.get_rules, _Rules).data
    # X refuses a second copy of a rule, so one of the user's own may stand in for ours.
    serving = {rule.value: rule for rule in rules if rule.value in queries}
    others = [rule for rule in rules if rule.value not in serving and rule.tag != TAG]
    stale = [rule.id for rule in rules if rule.value not in serving and rule.tag == TAG]
    if len(others) + len(queries) > MOST_RULES:
        raise SidewatchError(
            f"The watch list needs {len(queries):,} rules, the app has {len(others):,} others, "
            f"and X allows {MOST_RULES:,}. Shorten the list."
        )
    if others:
        log.warning(
            "The app has other rules. Their posts use up the cap, and are not counted",
            extra={"source": feed.name, "rules": len(others)},
        )
    for ids in chunked(stale, _RULES_PER_REQUEST):
        _change(feed, partial(client.delete_rules, ids))
    missing = (tweepy.StreamRule(query, TAG) for query in queries if query not in serving)
    for new in chunked(list(missing), _RULES_PER_REQUEST):
        serving |= {rule.value: rule for rule in _change(feed, partial(client.add_rules, new))}
    return {str(rule.id) for rule in serving.values()}


def _change(feed: Feed, request: Callable[[], requests.Response]) -> list[Rule]:
    answer = patiently(feed, request, _Rules)
    if answer.errors:  # They come with a successful status.
        raise SidewatchError(f"X refused a rule for the watch list: {answer.errors[0].reason}.")
    return answer.data
