"""Two entities in their sentence, written as `[aspirin] gave her {a rash}`."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple, Protocol

from sidewatch.models.research.passages import Passage, sentences

HEAD = re.compile(r"\[[^\[\]{}]+\]")
TAIL = re.compile(r"\{[^\[\]{}]+\}")
_UNMARKED = str.maketrans("[]{}", "()()")
_NO_MARKS = str.maketrans("", "", "[]{}")
_SWAPPED = str.maketrans("[]{}", "{}[]")
_CONTEXT_WORDS = 14


class Typed(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def type(self) -> str: ...


class Pair(NamedTuple):
    """`head` and `tail` index a text's entities."""

    head: int
    tail: int
    types: tuple[str, str]
    marked: str


def pairs(
    text: str, entities: Sequence[Typed], admitted: Container[tuple[str, str]], reach: int
) -> Iterator[Pair]:
    """Those of the admitted types that share a sentence, and lie within `reach` words."""
    parts = sentences(text)
    starts = [part.words[0][0] for part in parts]
    members = defaultdict(list)
    for index, entity in sorted(enumerate(entities), key=lambda item: item[1].start):
        members[max(bisect_right(starts, entity.start) - 1, 0)].append(index)
    for number, indices in members.items():
        for place, first in enumerate(indices):
            for second in indices[place + 1 : place + 1 + reach]:
                for head, tail in ((first, second), (second, first)):
                    types = entities[head].type, entities[tail].type
                    if types in admitted and (
                        marked := _mark(parts[number], entities[head], entities[tail], reach)
                    ):
                        yield Pair(head, tail, types, marked)


def unmarked(marked: str) -> str:
    return marked.translate(_NO_MARKS)


def swapped(marked: str) -> str:
    """With the head as the tail, and the tail as the head."""
    return marked.translate(_SWAPPED)


def _mark(sentence: Passage, head: Typed, tail: Typed, reach: int) -> str | None:
    (left, one), (right, other) = sorted([(head, "[]"), (tail, "{}")], key=lambda x: x[0].start)
    words = sentence.words
    first, last = bisect_left(words, (left.start,)), bisect_left(words, (right.end,))
    if left.end > right.start or last - first > reach:
        return None
    start = min(words[max(first - _CONTEXT_WORDS, 0)][0], left.start)
    end = max(words[min(last + _CONTEXT_WORDS, len(words)) - 1][1], right.end)
    cuts = start, left.start, left.end, right.start, right.end, end
    pieces = (sentence.text[cuts[i] : cuts[i + 1]].translate(_UNMARKED) for i in range(5))
    return "".join(piece + mark for piece, mark in zip(pieces, [*one, *other, ""], strict=True))
