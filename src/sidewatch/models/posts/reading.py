"""From posts to the windows of tokens that the network reads.

Words are found here and not by the tokenizer, so that any two encoders agree on them and one can
teach the other.
"""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import NamedTuple, Protocol

import numpy as np
from tokenizers import Tokenizer

from sidewatch.models.batching import Integers, ranges, starts_of
from sidewatch.models.windows import windows
from sidewatch.text.cleaning import View, clean

_OVERLAP = 16
_WORDS_REMEMBERED = 200_000
_MOST_TITLE_WORDS = 8
# Each word comes with the space before it. The lookbehind keeps a long blank tail linear.
# The first choice is a quicker way to what the second finds, for words that are all ASCII.
_WORD = re.compile(
    r"(?<!\s)\s*+(?:[A-Za-z0-9]{1,64}+(?![^\0-\x7f])"
    r"|[^\W_](?:[^\W_]|[\u0300-\u036f]){0,63}|'(?i:[stmd]|re|ve|ll)\b|\.{2,3}|\S)"
)


class Words(Protocol):
    @property
    def words(self) -> list[str]: ...

    @property
    def title(self) -> int: ...


@dataclass(slots=True)
class Reading:
    view: View
    words: list[str]
    title: int = 0
    """How many of the words are not the post's, but name the drug that it is about."""

    def ends(self) -> list[int]:
        """Where each word ends in the view."""
        return [0] * self.title + list(accumulate(map(len, self.words[self.title :])))

    def words_at(self, start: int, end: int) -> tuple[int, int]:
        """The words that this span of the original touches."""
        start, end = self.view.from_original(start, end)
        end = start + len(self.view.text[start:end].rstrip())
        ends = self.ends()
        return bisect_right(ends, start), min(bisect_left(ends, end) + 1, len(ends))


def read(text: str, about: str | None = None) -> Reading:
    """A post that is about a drug is read as "Drug: text"."""
    view = clean(text)
    words = _WORD.findall(view.text)
    if not (about and words):
        return Reading(view, words)
    title = [*_WORD.findall(about[0].upper() + about[1:])[:_MOST_TITLE_WORDS], ":"]
    return Reading(view, title + words, len(title))


class Tokens(NamedTuple):
    """A batch of posts, each with at least one word, laid end to end."""

    ids: Integers
    window_lengths: Integers
    windows: Integers
    """How many each post has."""
    rows: Integers
    """Where each word's first token lies among the `ids`."""
    words: Integers
    """How many each post has."""
    titles: Integers
    """How many of each post's words are its title."""

    def split(self) -> list[list[int]]:
        """The tokens of each window."""
        return [part.tolist() for part in np.split(self.ids, self.window_lengths.cumsum()[:-1])]


class TokenEncoder:
    def __init__(self, tokenizer: Tokenizer, positions: int) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.tokenizer = tokenizer
        self._marks = np.array(tokenizer.encode("").ids, np.int32).tobytes()
        self._size = positions - 2
        self._tokens = _TokensOfWords(tokenizer)

    def __reduce__(self) -> tuple[type["TokenEncoder"], tuple[Tokenizer, int]]:
        return TokenEncoder, (self.tokenizer, self._size + 2)

    def __call__(self, readings: Sequence[Words]) -> Tokens:
        """Each window is an opening mark, the title, a stretch of the post and a closing mark."""
        all_words = chain.from_iterable(reading.words for reading in readings)
        pieces = list(map(self._tokens.__getitem__, all_words))
        source = np.frombuffer(b"".join(pieces) + self._marks, np.int32)
        word_starts = np.fromiter(chain([0], map(len, pieces)), np.intp).cumsum() // source.itemsize
        words, titles = np.array([(len(one.words), one.title) for one in readings]).T.copy()
        first_words = starts_of(words)
        title_starts, starts, ends = (word_starts[first_words + n] for n in (0, titles, words))
        # A title of rare words must still leave room for the post.
        title_sizes = np.minimum(starts - title_starts, self._size // 4)

        table = [
            (post, *window)
            for post, (length, room) in enumerate(
                zip((ends - starts).tolist(), (self._size - title_sizes).tolist(), strict=True)
            )
            for window in windows(length, room, _OVERLAP)
        ]
        post, start, end, keep_start, keep_end = np.array(table).T
        one, title_size = np.ones_like(post), title_sizes[post]
        opening, closing = one * (len(source) - 2), one * (len(source) - 1)
        part_starts = np.stack([opening, title_starts[post], starts[post] + start, closing], axis=1)
        part_lengths = np.stack([one, title_size, end - start, one], axis=1)
        lengths = part_lengths.sum(axis=1)

        # Where each of the source's tokens is answered for: a title's, in the post's first window.
        opened = starts_of(lengths) + 1
        counts = np.bincount(post)
        kept = keep_end - keep_start
        places = np.repeat(opened[starts_of(counts)], ends - title_starts)
        places[ranges(title_starts, title_sizes)] += ranges(0 * title_sizes, title_sizes)
        places[ranges(starts, ends - starts)] = ranges(
            opened + title_size + keep_start - start, kept
        )

        ids = source[ranges(part_starts.ravel(), part_lengths.ravel())]
        return Tokens(ids, lengths, counts, places[word_starts[:-1]], words, titles)


class _TokensOfWords(dict[str, bytes]):
    """Packed as int32, so that a batch's tokens are one join away from an array."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer

    def __missing__(self, word: str) -> bytes:
        if len(self) > _WORDS_REMEMBERED:
            self.clear()
        spaced = f" {word.lstrip()}" if word[0].isspace() else word
        tokens = self._tokenizer.encode(spaced, add_special_tokens=False).ids
        self[word] = array("i", tokens).tobytes() or self["?"]
        return self[word]
