"""What a set of posts counts for. Stored counts and the detectors both follow these rules."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

Row = tuple[int, int, bool, bool, bool, int]
"""A post's author and wording; whether it is a report, serious and a reaction; its conversation."""


class Figures(NamedTuple):
    posts: int
    """Original posts that mention the subject, not negated."""
    texts: int
    """The same, with copies of one long text counted once."""
    authors: int
    """Distinct authors of those texts."""
    reports: int
    """Distinct authors of the personal ones."""
    serious: int
    """Distinct authors of the personal ones that tell of serious harm."""
    reactions: int
    """Distinct authors who report an adverse reaction."""
    conversations: int
    """Distinct threads that the texts are in. A post outside any thread is its own."""


class Terms(NamedTuple):
    """What `Figures` are made of, in a form that can be added to and taken from.

    Each figure from `authors` on is the smaller of two counts. `distinct` is the plain count, which
    a thousand accounts posting one text would inflate. `voices` takes those accounts as one, but
    two accounts that share fifty texts would inflate it.
    """

    posts: int = 0
    texts: int = 0
    distinct: tuple[int, ...] = (0, 0, 0, 0, 0)
    voices: tuple[int, ...] = (0, 0, 0, 0, 0)

    @property
    def figures(self) -> Figures:
        return Figures(self.posts, self.texts, *map(min, self.distinct, self.voices))

    @property
    def surplus(self) -> list[int] | None:
        """All that the figures leave out, which without copies is nothing."""
        if self.distinct == self.voices:
            return None
        return [v - d for d, v in zip(self.distinct, self.voices, strict=True)]

    @classmethod
    def of(cls, figures: Figures, surplus: Sequence[int] | None) -> "Terms":
        posts, texts, *smaller = figures
        if not surplus:
            return cls(posts, texts, tuple(smaller), tuple(smaller))
        pairs = list(zip(smaller, surplus, strict=True))
        distinct = tuple(figure - min(extra, 0) for figure, extra in pairs)
        return cls(posts, texts, distinct, tuple(figure + max(extra, 0) for figure, extra in pairs))

    def replacing(self, before: "Terms", after: "Terms") -> "Terms":
        """The whole, once a part of it has changed.

        The part must hold every post that shares a wording with a changed post, every post by the
        authors or in the conversations of those, and every post that shares a wording with these.
        """

        def moved(whole: int, old: int, new: int) -> int:
            return whole - old + new

        return Terms(
            moved(self.posts, before.posts, after.posts),
            moved(self.texts, before.texts, after.texts),
            tuple(map(moved, self.distinct, before.distinct, after.distinct)),
            tuple(map(moved, self.voices, before.voices, after.voices)),
        )

    def merging_copies(self, tied: Sequence[Row]) -> "Terms":
        """Plain counts, with the voices that copies leave them.

        `tied` must hold every copy, and every post by their authors or in their conversations.
        """
        part = count_terms(tied)
        return self.replacing(part._replace(voices=part.distinct), part)


def count_figures(rows: Sequence[Row]) -> Figures:
    return count_terms(rows).figures


def count_terms(rows: Sequence[Row]) -> Terms:
    if not rows:
        return Terms()
    if len(rows) == 1:  # Most buckets of most series.
        _, _, report, serious, reaction, _ = rows[0]
        ones = 1, int(report), int(serious), int(report and reaction), 1
        return Terms(1, 1, ones, ones)
    texts = len({row[1] for row in rows})
    groups = (
        [(author, wording) for author, wording, _, _, _, _ in rows],
        [(author, wording) for author, wording, report, _, _, _ in rows if report],
        [(author, wording) for author, wording, _, serious, _, _ in rows if serious],
        [(author, wording) for author, wording, told, _, reaction, _ in rows if told and reaction],
        [(conversation, wording) for _, wording, _, _, _, conversation in rows],
    )
    distinct = tuple(len({who for who, _ in group}) for group in groups)
    if texts == len(rows):
        return Terms(texts, texts, distinct, distinct)
    merged = tuple(len(set(voices(group).values())) for group in groups)
    return Terms(len(rows), texts, distinct, merged)


def voices(posts: Sequence[tuple[int, int]]) -> dict[int, int]:
    """Who said each wording, taking everyone who posted the same long text as a single author."""
    authors_of: defaultdict[int, set[int]] = defaultdict(set)
    for author, wording in posts:
        authors_of[wording].add(author)
    return {wording: wording if len(who) > 1 else min(who) for wording, who in authors_of.items()}
