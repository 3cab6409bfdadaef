"""Pick the few phrases that set some posts apart from others."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

_WORD = re.compile(r"[^\W_]+(?:['-][^\W_]+)*")
_NOT_THE_AUTHORS = re.compile(r"(?:https?://|www\.|[@\[<])\S+|&\w+;")
_LONGEST = 3
# A phrase that only one or two people used could point to them.
_LEAST_POSTS = 3
_LEAST_SHARE = 0.1
_LEAST_RATIO = 3
_CANDIDATES = 200
_FILLERS = frozenset(
    """
    a about after all also am an and any are as at be because been before being but by can could
    did do does don't even for from gave get gets getting give given gives giving got had has
    have having he her here him his how i i'd i'll i'm i've if im in into is it it's its just
    like made make makes me more most much my no not now of off on one only or other our out
    over people really rt said says she since so some still take taken takes taking than that
    that's the their them then there these they this those to too took up us very via was we
    were what when which while who why will with would you your
    """.split()  # noqa: SIM905
)


def distinctive_phrases(
    posts: Iterable[str], others: Sequence[str], names: Collection[str], most: int = 4
) -> list[str]:
    """The most telling first. `names` are what the series is called, which all its posts share.

    A phrase scores p log(p / q), where p and q are the shares of `posts` and `others` that use it.
    """
    texts = {tuple(_words(text)) for text in posts}
    dull = _FILLERS.union(*map(_words, names))
    used = Counter(phrase for words in texts for phrase in _phrases(words, dull))
    background = [f" {' '.join(_words(text))} " for text in others]
    scores = {}
    for phrase, count in sorted(used.items(), key=lambda one: (-one[1], one[0]))[:_CANDIDATES]:
        share = count / len(texts)
        if count < _LEAST_POSTS or share < _LEAST_SHARE:
            break  # The rest are rarer still, and searching the others is the slow part.
        usual = (sum(f" {phrase} " in text for text in background) + 0.5) / (len(background) + 50)
        if share >= _LEAST_RATIO * usual:
            # A longer phrase says more, so it is preferred to a word of its own that scores alike.
            scores[phrase] = share * math.log(share / usual) * (1 + phrase.count(" ") / 3)
    chosen: list[str] = []
    for phrase in sorted(scores, key=lambda phrase: (-scores[phrase], phrase)):
        if all(set(phrase.split()) & set(other.split()) <= _FILLERS for other in chosen):
            chosen.append(phrase)
    return chosen[:most]


def _words(text: str) -> list[str]:
    return _WORD.findall(_NOT_THE_AUTHORS.sub(" ", text).lower().replace("\u2019", "'"))


def _phrases(words: Sequence[str], dull: Collection[str]) -> set[str]:
    telling = [word not in dull and len(word) > 1 for word in words]
    return {
        " ".join(words[first : last + 1])
        for first in range(len(words))
        for last in range(first, min(first + _LONGEST, len(words)))
        if telling[first] and telling[last]
    }
