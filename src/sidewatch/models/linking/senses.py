"""Some phrases mean one thing or another by the words around them: "numb", "cold", "died"."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Literal

import msgspec
from msgspec import Struct

from sidewatch.text.vocabulary import Concept, Vocabulary

_REACH = 1000
_SENTENCE_END = re.compile(r"[.!?\n]+(?!\d)")


class Sense(Struct, frozen=True, forbid_unknown_fields=True):
    at: Literal["phrase", "before", "after", "sentence", "post"]
    cue: str
    means: str | None = None


class Word(Struct, frozen=True, forbid_unknown_fields=True):
    linked: list[str]
    senses: list[Sense]
    phrase: str = ""


class Table(Struct, frozen=True):
    """senses.toml, which explains its fields."""

    patterns: dict[str, str]
    words: list[Word]


class Senses:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._concepts = vocabulary.by_id
        self._words = {linked: word for word in read_table().words for linked in word.linked}

    def settle(self, linked: Concept, phrase: str, post: str, start: int) -> Concept | None:
        """What the phrase means where it stands, at `start` in the post."""
        word = self._words.get(linked.id)
        if not word or not _found(word.phrase, phrase):
            return linked
        end = start + len(phrase)
        earlier, later = post[max(0, start - _REACH) : start], post[end : end + _REACH]
        before, after = _SENTENCE_END.split(earlier)[-1], _SENTENCE_END.split(later)[0]
        places = {
            "phrase": phrase,
            "before": before,
            "after": after,
            "sentence": before + phrase + after,
            "post": earlier + phrase + later,
        }
        for sense in word.senses:
            if _found(sense.cue, places[sense.at]):
                # A vocabulary of the user's own may lack the concept.
                return self._concepts.get(sense.means, linked) if sense.means else None
        return linked


@cache
def read_table() -> Table:
    written = files(__package__).joinpath("senses.toml").read_text("utf-8")
    return msgspec.convert(tomllib.loads(written), Table)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    whole = re.sub(r"<(\w+)>", lambda name: f"(?:{read_table().patterns[name[1]]})", pattern)
    return re.compile(rf"(?<![a-z])(?:{whole})")


def _found(pattern: str, text: str) -> bool:
    return bool(_compiled(pattern).search(text.lower().replace("’", "'")))
