"""A cheap first look: might this post speak of a drug, a symptom or a disease?"""

import re
import string
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files

import msgspec
import numpy as np
from ahocorasick_rs import BytesAhoCorasick, Implementation
from numpy.typing import NDArray

from sidewatch.text.vocabulary import Vocabulary, unaccented

# No UTF-8 holds this byte, so it can end each text.
_END = b"\xff"
_KEPT = (string.ascii_letters + string.digits).encode() + _END
_LOWER_WORDS = bytes(byte if byte in _KEPT else ord(" ") for byte in range(256)).lower()
_STRETCH = re.compile(r"([a-z])\1\1+", re.IGNORECASE)

Bytes = NDArray[np.uint8]


class Cues(msgspec.Struct, frozen=True):
    """Talk of medicine that names no concept: "my meds", or a new drug ending in -glutide."""

    words: list[str]
    beginnings: list[str]
    endings: list[str]
    weak: list[str]
    """Common in everyday talk too, so it takes two of them: "sleepy", "my skin"."""


class Gate:
    def __init__(self, vocabulary: Vocabulary) -> None:
        cues = msgspec.json.decode(
            files(__package__).joinpath("data/cues.json").read_bytes(), type=Cues
        )
        names = set(cues.words)
        for concept in vocabulary.concepts:
            if concept.type in ("drug", "symptom", "disease"):
                telling = [name for name in concept.names if name not in concept.everyday]
                names.update(telling)
                if concept.common:
                    names.update(name.replace(" ", "") for name in telling)  # as in a hashtag
        names.difference_update(cues.weak, (name.replace(" ", "") for name in cues.weak))
        words = {name for name in names if " " not in name}
        needed = [name for name in names if name in words or words.isdisjoint(name.split())]
        patterns = [
            *(name + b" " for name in _joined(needed).tobytes().split(b" " + _END) if name.strip()),
            *(f" {beginning}".encode() for beginning in (*cues.beginnings, *vocabulary.stems)),
            *(f"{ending} ".encode() for ending in cues.endings),
        ]
        self._first_weak = len(patterns)
        patterns += [f" {words} ".encode() for words in cues.weak]
        self._patterns = BytesAhoCorasick(patterns, implementation=Implementation.ContiguousNFA)

    def passing(self, texts: Sequence[str]) -> list[bool]:
        """Many texts in one search, since a call for each would cost more than the search."""
        joined = _joined(texts)
        passed = self._matching(joined)
        # Few posts stretch a word, so only those pay for more looks: "siiick", "sleeeep".
        same = joined[1:] == joined[:-1]
        runs = np.flatnonzero(same[1:] & same[:-1] & (joined[2:] >= ord("a")))
        stretched = np.unique(_texts_at(joined, runs))
        for short in (r"\1", r"\1\1"):
            passed[stretched] |= self._matching(
                _joined([_STRETCH.sub(short, texts[at]) for at in stretched])
            )
        answers: list[bool] = passed.tolist()
        return answers

    def _matching(self, joined: Bytes) -> NDArray[np.bool_]:
        found = self._patterns.find_matches_as_indexes(joined.tobytes(), overlapping=True)
        patterns, starts, _ = np.array(found, np.intp).reshape(-1, 3).T
        texts, weak = _texts_at(joined, starts), patterns >= self._first_weak
        matched = np.zeros(np.count_nonzero(joined == _END[0]), np.bool_)
        matched[texts[~weak]] = True
        for text, cues in Counter(
            text for text, _ in set(zip(texts[weak], patterns[weak], strict=True))
        ).items():
            matched[text] |= cues > 1
        return matched


def _joined(texts: Sequence[str]) -> Bytes:
    """Each text as its lower-case ASCII words, with one space around each, and then `_END`."""
    encoded = [(t if t.isascii() else unaccented(t)).encode(errors="replace") for t in texts]
    words = (b" " + (b" " + _END + b" ").join([*encoded, b""])).translate(_LOWER_WORDS, b"'`")
    joined = np.frombuffer(words, np.uint8)
    blank = joined == ord(" ")
    return np.compress(~(blank[:-1] & blank[1:]), joined[:-1])


def _texts_at(joined: Bytes, places: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.searchsorted(np.flatnonzero(joined == _END[0]), places)
