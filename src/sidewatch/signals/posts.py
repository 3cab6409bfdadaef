"""The posts behind an alarm, and how much independent evidence they are."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from functools import cached_property
from typing import NamedTuple

from sidewatch.signals.counting import Figures, count_figures, voices


class SeriesPost(NamedTuple):
    """A post as one series counts it."""

    key: int
    author: int
    wording: int
    report: bool
    serious: bool
    reaction: bool
    conversation: int
    hour: int
    english: bool = True


class Posts:
    """One series' posts in a window. In a very large one, those of one author in `scale`."""

    def __init__(self, rows: Sequence[SeriesPost], scale: int = 1) -> None:
        self.rows = rows
        self.scale = scale

    @cached_property
    def keys(self) -> Set[int]:
        return {row.key for row in self.rows}

    @cached_property
    def figures(self) -> Figures:
        counted = count_figures([row[1:7] for row in self.rows])
        return Figures(*(figure * self.scale for figure in counted))

    @property
    def not_english(self) -> int:
        return sum(not row.english for row in self.rows) * self.scale

    def without(self, other: "Posts") -> "Posts":
        return Posts([row for row in self.rows if row.key not in other.keys], self.scale)

    def evidence(self, authors: int, conversations: int) -> tuple[int, int]:
        """What the posts count for, as reports and as posts, if a rise needs that many of each.

        No author counts for more than the least active of those that are needed, and nor does a
        conversation. So one thread among a few lone posts counts as one post.
        """
        if self.figures.authors < authors:
            return 0, 0
        reported = [row for row in self.rows if row.report]
        reports = _capped(_reporters_by_conversation(reported), conversations)
        by_author = Counter(voices([(row.author, row.wording) for row in self.rows]).values())
        texts = min(
            _capped(by_author.values(), authors),
            _capped(self._texts_by_conversation.values(), conversations),
        )
        return min(reports * self.scale, self.figures.reports), texts * self.scale

    def busiest_conversation(self) -> tuple[int, "Posts"]:
        _, busiest = max((texts, which) for which, texts in self._texts_by_conversation.items())
        return busiest, Posts([row for row in self.rows if row.conversation == busiest], self.scale)

    @cached_property
    def _texts_by_conversation(self) -> Counter[int]:
        return Counter(voices([(row.conversation, row.wording) for row in self.rows]).values())


def _reporters_by_conversation(rows: Sequence[SeriesPost]) -> Iterable[int]:
    told = [(row.author, row.wording) for row in rows]
    author, conversation = voices(told), voices([(row.conversation, row.wording) for row in rows])
    return Counter(where for where, _ in {(conversation[w], author[w]) for _, w in told}).values()


def _capped(sizes: Iterable[int], needed: int) -> int:
    """The sum, with each size cut down to that of the one in place `needed`; 0 without one."""
    ranked = sorted(sizes, reverse=True)
    if len(ranked) < needed:
        return 0
    return ranked[needed - 1] * needed + sum(ranked[needed:])
