"""Many new texts from a few real ones, for teachers to label. Nothing here needs to be right."""

import re
from collections.abc import Sequence
from itertools import accumulate
from random import Random
from typing import NamedTuple

from sidewatch.text.vocabulary import Vocabulary
from sidewatch.training.posts.joining import JOINTS

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_UNNAMED_DRUG = re.compile(
    r"\b(?:it|this (?:drug|pill|med\w*|stuff)|the (?:pill|med\w*|shot))\b", re.I
)
_SLOT = re.compile(r"<(drug|condition)>")
# Short remarks that turn on a word or two, which real posts have too few of.
_REMARKS = (
    "no <condition> though",
    "but no <condition> or <condition>",
    "never had <condition>",
    "didn't give me <condition>",
    "haven't had any <condition>",
    "without the <condition>",
    "not <condition>, just <condition>",
    "no side effects except <condition>",
    "<condition>: no. <condition>: yes",
    "never took <drug>",
    "not on <drug>",
    "<drug> never caused <condition>",
    "worried about <condition>",
    "I was warned about <condition>",
    "does <drug> cause <condition>?",
    "the <condition> is gone",
    "<drug> helps my <condition>",
    "<drug> did nothing for my <condition>",
    "<condition> from <drug>",
    "<drug> gave me <condition>",
    "<drug> made me <condition>",
    "I had <condition> before <drug>",
    "<condition> since stopping <drug>",
    "I also take <drug>",
)


class Passage(NamedTuple):
    text: str
    entities: list[tuple[int, int, str]]
    """The start, end and type of each."""
    weight: float
    """How often it is drawn."""


class Variants:
    def __init__(self, passages: Sequence[Passage], vocabulary: Vocabulary) -> None:
        self._passages = passages
        self._weights = list(accumulate(passage.weight for passage in passages))
        written: dict[str, list[str]] = {}
        for text, entities, _ in passages:
            for start, end, kind in entities:
                if kind != "drug" or vocabulary.lookup(text[start:end], kind):
                    written.setdefault(kind, []).append(text[start:end].lower())
        listed: dict[str, list[str]] = {}
        for concept in vocabulary.concepts:
            if concept.common:
                names = [name for name in concept.names if name not in concept.everyday]
                listed.setdefault(concept.type, []).extend(names)
        self._written = {kind: sorted(set(written.get(kind, listed[kind]))) for kind in listed}
        self._listed = listed

    def make(self, random: Random) -> str:
        text, chance = self._varied(random), random.random()
        if chance < 0.02:
            text = self._remark(random)
        elif chance < 0.1:
            text += random.choice(JOINTS) + self._remark(random)
        elif chance < 0.25:
            text += random.choice(JOINTS) + self._varied(random)
        titled = random.random() < 0.1
        return f"{self._phrase('drug', random).title()}: {text}" if titled else text

    def _varied(self, random: Random) -> str:
        """With other drugs and conditions, and sometimes cropped or garbled."""
        text, entities, _ = random.choices(self._passages, cum_weights=self._weights)[0]
        drugs: dict[str, str] = {}
        swaps_drugs = random.random() < 0.75
        for start, end, kind in reversed(entities):
            if kind == "drug" and swaps_drugs:
                other = drugs.setdefault(text[start:end].lower(), self._phrase(kind, random))
            elif kind != "drug" and random.random() < 0.3:
                other = self._phrase(kind, random)
            else:
                continue
            text = text[:start] + other + text[end:]
        if random.random() < 0.25:
            sentences = _SENTENCE_END.split(text)
            first = random.randrange(len(sentences))
            text = " ".join(sentences[first : first + random.randint(1, 2)])
        if random.random() < (0.1 if drugs else 0.35):
            text = _UNNAMED_DRUG.sub(lambda _: self._phrase("drug", random), text, count=1)
        return self._garbled(text, random) if random.random() < 0.25 else text

    def _garbled(self, text: str, random: Random) -> str:
        words = text.split(" ")
        for _ in range(random.randint(1, 1 + len(words) // 15) if len(words) > 5 else 0):
            others = random.choice(self._passages).text.split(" ")
            words[random.randrange(len(words))] = random.choice(("", random.choice(others)))
        return " ".join(filter(None, words))

    def _remark(self, random: Random) -> str:
        def filler(slot: re.Match[str]) -> str:
            kinds = ("drug",) if slot[1] == "drug" else ("symptom", "symptom", "disease")
            return self._phrase(random.choice(kinds), random)

        return _SLOT.sub(filler, random.choice(_REMARKS))

    def _phrase(self, kind: str, random: Random) -> str:
        phrase = random.choice((self._listed if random.random() < 0.35 else self._written)[kind])
        if kind != "drug":
            return phrase
        if len(phrase) > 6 and random.random() < 0.06:
            at = random.randrange(2, len(phrase) - 1)
            phrase = phrase[:at] + random.choice(("", *"aeioy")) + phrase[at + 1 :]
        return phrase.title() if random.random() < 0.4 else phrase
