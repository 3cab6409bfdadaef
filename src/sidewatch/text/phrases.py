"""Find listed names among a text's words."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

from sidewatch.text.vocabulary import unaccented

_Meaning = TypeVar("_Meaning")

_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f])+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})|(?<=[a-z]{3})(?=\d)")
_LINK_OR_HANDLE = re.compile(r"(?:https?://|www\.)\S+|@\w+")
_WITHIN_A_NAME = re.compile(r"[ \t\xa0]*[-–'’.]?[ \t\xa0]*")


class Word(NamedTuple):
    start: int
    end: int
    plain: str
    """In lower case, without accents."""


class Phrase(NamedTuple, Generic[_Meaning]):
    first: int
    stop: int
    """These two index the words."""
    meaning: _Meaning


def words_of(text: str) -> list[Word]:
    """Links and handles are left out, and a hashtag is cut at its capitals: "#PrayForNepal"."""
    text = _LINK_OR_HANDLE.sub(lambda match: "\n" * len(match[0]), text)
    words = []
    for match in _WORD.finditer(text):
        start = match.start()
        for part in _HUMP.split(match[0]) if text[start - 1 : start] == "#" else (match[0],):
            plain = part if part.isascii() else unaccented(part)
            words.append(Word(start, start + len(part), plain.casefold()))
            start += len(part)
    return words


class Phrases(Generic[_Meaning]):
    """Names are plain words parted by single spaces."""

    def __init__(self, meanings: Mapping[str, _Meaning]) -> None:
        self._meanings = meanings
        self._most_words: dict[str, int] = {}
        for name in meanings:
            first = name.partition(" ")[0]
            self._most_words[first] = max(self._most_words.get(first, 0), name.count(" ") + 1)

    def found_in(self, text: str, words: list[Word]) -> Iterator[Phrase[_Meaning]]:
        """From left to right, the longest at each place, and never overlapping."""
        taken = 0
        for first in [at for at, word in enumerate(words) if word.plain in self._most_words]:
            if first < taken:
                continue
            for stop in range(
                min(first + self._most_words[words[first].plain], len(words)), first, -1
            ):
                name = " ".join(word.plain for word in words[first:stop])
                if name in self._meanings and _run_together(text, words[first:stop]):
                    taken = stop
                    yield Phrase(first, stop, self._meanings[name])
                    break


def phrase_key(name: str) -> str:
    """A name as `Phrases` wants it. Unlike `normal_form`, it parts words at an apostrophe."""
    return " ".join(word.plain for word in words_of(name))


def _run_together(text: str, words: list[Word]) -> bool:
    return all(_WITHIN_A_NAME.fullmatch(text, a.end, b.start) for a, b in pairwise(words))
