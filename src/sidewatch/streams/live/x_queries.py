"""Turn a watch list into X's queries. The stream and the search use the same ones."""

import re
from collections.abc import Iterable, Set

from more_itertools import constrained_batches

from sidewatch.errors import SidewatchError
from sidewatch.settings import Settings
from sidewatch.text.names import load_names
from sidewatch.text.vocabulary import Concept, normal_form
from sidewatch.text.watch_list import read_watch_list

# The search's limit. A stream rule may be longer, but then a gap would be filled by other queries.
LONGEST_QUERY = 512

# Every post costs money, so reposts are left out, and languages that give no reactions.
_QUERY = "({}) lang:en -is:retweet"
_OR = " OR "
_PLAIN_PHRASE = re.compile(r"[\w' -]+")


def watched_terms(settings: Settings) -> dict[str, set[str]]:
    """The words to ask for, by the id of each watched concept, class, group or syndrome."""
    names = load_names(settings)
    subjects = [names.find(name) for name in settings.track.split(",") if name.strip()]
    if settings.watch_list:
        subjects += read_watch_list(settings.watch_list, names)
    if not subjects:
        raise SidewatchError("X needs a watch list. Give --track NAME or --watch-list CSV.")
    watched: dict[str, set[str]] = {}
    for subject in subjects:
        if subject.kind == "situation":
            raise SidewatchError(f"X cannot be asked for {subject.name}. Track the drugs instead.")
        # Every post of a pair names its drug.
        concept = subject.drug or subject.concept
        members = {m.id: terms for m in names.members(concept) if (terms := terms_for(m))}
        if not members:
            raise SidewatchError(f"Every name of {subject.name} is an everyday word. Leave it out.")
        watched |= members | {concept: set().union(*members.values())}
    return watched


def queries_for(watched: Iterable[Set[str]]) -> list[str]:
    """As few as hold every name. The same terms, in any order, give the same queries."""
    room = LONGEST_QUERY - len(_QUERY.format("")) + len(_OR)
    terms = sorted(set[str]().union(*watched))
    fitting = (term for term in terms if len(term + _OR) <= room)
    groups = constrained_batches(fitting, room, get_len=lambda term: len(term + _OR))
    return [_QUERY.format(_OR.join(group)) for group in groups]


def terms_for(concept: Concept) -> set[str]:
    names = {name for name in concept.names if name not in concept.everyday}
    # Normal forms have lost their apostrophes and accents, which X does not overlook.
    if normal_form(concept.name) in names and _PLAIN_PHRASE.fullmatch(concept.name):
        names.add(concept.name.lower().replace("-", " "))
    return {name if name.isalnum() else f'"{name}"' for name in names}
