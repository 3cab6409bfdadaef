"""Find listed names among a text's words."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct

from sidewatch.text.vocabulary import unaccented

_Meaning = TypeVar("_Meaning")

_WORD = re.compile(r"[\w\u0300-\u036f]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})|(?<=[a-z]{3})(?=\d)")
_LINK_OR_HANDLE = re.compile(r"(?:https?://|www\.)\S+|@\w+")
_WITHIN_A_NAME = re.compile(r"[ \t\xa0]*[-–'’.]?[ \t\xa0]*")


class Word(Struct, gc=False):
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
    if "@" in text or "://" in text or "www." in text:
        text = _LINK_OR_HANDLE.sub(lambda match: "\n" * len(match[0]), text)
    words = []
    for match in _WORD.finditer(text.replace("_", " ")):
        written, (start, end) = match[0], match.span()
        if written.isascii() and text[start - 1] != "#":
            words.append(Word(start, end, written.lower()))
            continue
        for part in _HUMP.split(written) if text[start - 1] == "#" else (written,):
            words.append(Word(start, start + len(part), unaccented(part).casefold()))
            start += len(part)
    return words


class Phrases(Generic[_Meaning]):
    """Names are plain words parted by single spaces."""

    def __init__(self, meanings: Mapping[str, _Meaning]) -> None:
        self._meanings = meanings
        self._beginnings = set()
        for name in meanings:
            while name := name.rpartition(" ")[0]:
                self._beginnings.add(name)

    def found_in(self, text: str, words: list[Word]) -> Iterator[Phrase[_Meaning]]:
        """From left to right, the longest at each place, and never overlapping."""
        meanings, beginnings, taken = self._meanings, self._beginnings, 0
        for first, word in enumerate(words):
            name, stop = word.plain, first + 1
            longest = Phrase(first, stop, meanings[name]) if name in meanings else None
            while name in beginnings and stop < len(words):
                name, stop = f"{name} {words[stop].plain}", stop + 1
                if name in meanings and _run_together(text, words[first:stop]):
                    longest = Phrase(first, stop, meanings[name])
            if longest and first >= taken:
                taken = longest.stop
                yield longest


def phrase_key(name: str) -> str:
    """A name as `Phrases` wants it. Unlike `normal_form`, it parts words at an apostrophe."""
    return " ".join(word.plain for word in words_of(name))


def _run_together(text: str, words: list[Word]) -> bool:
    return all(_WITHIN_A_NAME.fullmatch(text, a.end, b.start) for a, b in pairwise(words))
