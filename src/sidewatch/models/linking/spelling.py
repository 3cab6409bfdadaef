"""Recognise a name through a slip of the fingers, and a drug's through its dose and form.

Drugs never link by meaning: a similar drug is a different drug.
"""

import re
from collections import defaultdict
from itertools import combinations, groupby

from rapidfuzz import process
from rapidfuzz.distance import OSA

from sidewatch.text.vocabulary import Concept, Vocabulary, normal_form

_DOSE_OR_FORM = re.compile(
    r"\b(\d+ ?(mgs?|mcg|ml|iu)|xr|xl|er|sr|cr|ir|hcl|generic|compound(ed)?|oral|tablets?|pills?"
    r"|capsules?|injections?|shots?|pens?|patch(es)?|cream|gel|spray|liquid|drops|childrens"
    r"|extra strength)\b"
)
_LENGTH_FOR_ONE_SLIP, _LENGTH_FOR_TWO = 5, 9
_LENGTH_FOR_SOUND, _LENGTH_FOR_JUMBLING = 7, 10
_MOST_WORDS = 12
# Letters that begin the same sound: "sitalopram", "xoloft", "clonopin".
_FIRST_SOUND = str.maketrans("kqszxy", "ccccci")
_SOFT_C = re.compile(r"c(?=[eiy])")
_SAME_CONSONANT = str.maketrans("cqz", "kks", "aeiouyh")


class Spelling:
    def __init__(self, vocabulary: Vocabulary, entity_type: str) -> None:
        self._vocabulary = vocabulary
        self._owners = {
            name: concept
            for name, concept in vocabulary.common_names(entity_type).items()
            if name not in concept.everyday
        }
        self._by_first_sound: defaultdict[str, list[str]] = defaultdict(list)
        for name in self._owners:
            if len(name) >= _LENGTH_FOR_ONE_SLIP:  # Anything is a slip away from an initialism.
                self._by_first_sound[name[0].translate(_FIRST_SOUND)].append(name)

    def link_drug(self, phrase: str) -> Concept | None:
        name = " ".join(_DOSE_OR_FORM.sub(" ", normal_form(phrase)).split())
        look_up = self._vocabulary.lookup
        return (
            look_up(name, "drug")
            or look_up(name.removesuffix("s"), "drug")
            or self.misspelt(name)
            or self.garbled(name)
            or self._named_within(name.split())
        )

    def misspelt(self, name: str, most_slips: int = 2) -> Concept | None:
        """The concept with the nearest name, unless another's is just as near."""
        # "Vitamin K" is one letter from "vitamin D", and "no sleet" is not "no sleep".
        if len(name) < _LENGTH_FOR_ONE_SLIP or not name.isalpha():
            return None
        if name in self._vocabulary.lookalikes:
            return None
        slips = 1 if len(name) < _LENGTH_FOR_TWO else most_slips
        names = self._by_first_sound.get(name[0].translate(_FIRST_SOUND), [])
        near = process.extract(name, names, scorer=OSA.distance, score_cutoff=slips, limit=9)
        return _only({self._owners[other] for other, apart, _ in near if apart == near[0][1]})

    def garbled(self, name: str) -> Concept | None:
        """People spell a drug as they heard it, so vowels change and syllables change places."""
        if len(name) < _LENGTH_FOR_SOUND or not name.isalpha():
            return None
        if name in self._vocabulary.lookalikes:
            return None
        names = self._by_first_sound.get(name[0].translate(_FIRST_SOUND), [])
        alike = (other for other in names if other[:2] == name[:2] and _is_garbled(name, other))
        return _only({self._owners[other] for other in alike})

    def _named_within(self, words: list[str]) -> Concept | None:
        """'Zyrtec allergy' is Zyrtec. A short last word, as in 'Zyrtec D', changes the drug."""
        if not words or len(words[-1]) <= 2 or len(words) > _MOST_WORDS:
            return None
        runs = (words[start:end] for start, end in combinations(range(len(words) + 1), 2))
        found = [(len(run), one) for run in runs if (one := self._named(" ".join(run)))]
        # A maker's vaccine says more than "COVID-19 vaccine", however many words that took.
        titles = [one.name for _, one in found]
        found = [
            (n, one) for n, one in found if not any(_is_a_kind_of(t, one.name) for t in titles)
        ]
        longest = max((length for length, _ in found), default=0)
        return _only({one for length, one in found if length == longest})

    def _named(self, name: str) -> Concept | None:
        concept = self._vocabulary.lookup(name, "drug")
        telling = concept and concept.common and name in concept.names
        return concept if concept and telling and name not in concept.everyday else None


def _is_a_kind_of(title: str, wider: str) -> bool:
    return (
        title != wider and " and " not in title and f" {wider.removesuffix('s')} " in f" {title} "
    )


def _is_garbled(written: str, name: str) -> bool:
    is_long = len(written) >= _LENGTH_FOR_JUMBLING
    if is_long and written[-2:] == name[-2:] and sorted(written) == sorted(name):
        return True
    slips = 3 if is_long else 2
    return OSA.distance(written, name) <= slips and _consonants(written) == _consonants(name)


def _consonants(name: str) -> list[str]:
    sounds = _SOFT_C.sub("s", name.replace("ph", "f")).translate(_SAME_CONSONANT)
    return [letter for letter, _ in groupby(sounds)]


def _only(concepts: set[Concept]) -> Concept | None:
    return concepts.pop() if len(concepts) == 1 else None
