"""A post made ready for patterns about one drug and one effect."""

import re
import string
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from sidewatch.records import Analysis, Entity
from sidewatch.storage.cases.findings import Finding
from sidewatch.text.masking import own_words

# Each letter of a name is replaced by a mark, so that a pattern can say "the drug" or "the effect".
DRUG, OTHER_DRUG, EFFECT, OTHER_CONDITION = "ΔΩΣΨ"

_PLAIN = str.maketrans(
    string.ascii_uppercase + "’‘–—\u00a0" + DRUG + OTHER_DRUG + EFFECT + OTHER_CONDITION,
    string.ascii_lowercase + "''-- " + "????",
)
_SENTENCE_END = re.compile(
    r"(?:[!?…\n]|(?<!prox)(?<!\bdr)(?<!\bhr)(?<![ap]\.m)\.(?!\d|m\b))[.!?…\s]*"
)
_LETTERS_READ = 20_000
_LONGEST_SENTENCE = 600
"""Longer ones are cut, so that a post with no punctuation cannot make the patterns slow."""
_A_PAIN = re.compile("pain|hurt|ache|aching|sore|cramp", re.IGNORECASE)
_NAME = re.compile(r"\D+")
_NOT_A_FACT = re.compile(
    r"\b(?:if|hop(?:e|es|ed|ing|efully)|wish|should|supposed|might|will|would|gonna|going to|unless"
    r"|whether|(?<!i )usually|typically|apparently|heard|read that|told|says?"
    r"|said|wants?|wanted|wonder\w*"
    r"|anyone|anybody|people|some folks|you|your|plan(?:ning)?|considering|thinking (?:of|about)"
    r"|wait(?:ing)? for|afraid|scared|worried|expect\w*|can(?!'| ?not)|(?<!in )may"
    r"|does (?:it|this|that))\b"
    r"|'ll\b"
)
_CLAUSE_START = re.compile(r".*(?:[;:(]|\bbut\b|\bhowever\b|\bthough\b)", re.DOTALL)


class Passage:
    """`text` is the author's own words in lower case, with marks for names. `plain` has none."""

    def __init__(self, analysis: Analysis, finding: Finding) -> None:
        self.plain = own_words(analysis.text[:_LETTERS_READ]).translate(_PLAIN)
        entities = analysis.entities
        drug = None if finding.drug_entity is None else entities[finding.drug_entity]
        effect = None if finding.effect_entity is None else entities[finding.effect_entity]
        self.has_drug = drug is not None
        letters = list(self.plain)
        for entity in (entity for entity in entities if entity.end <= len(letters)):
            end = entity.end
            if entity.type == "drug":
                mark = DRUG if _same(entity, drug) else OTHER_DRUG
                # A dose may have been taken for part of the name.
                if name := _NAME.match(self.plain, entity.start, end):
                    end = entity.start + len(name[0].rstrip(" (-"))
                else:
                    continue
            elif entity.type in ("symptom", "disease"):
                # Whatever hurt is afterwards just "the pain".
                is_the_pain = (
                    entity.text.lower() == "pain" and effect and _A_PAIN.search(effect.text)
                )
                mark = EFFECT if is_the_pain or _same(entity, effect) else OTHER_CONDITION
            else:
                continue
            letters[entity.start : end] = mark * (end - entity.start)
        self.text = "".join(letters)
        self.has_other_drug = OTHER_DRUG in self.text
        ends = [*(end.end() for end in _SENTENCE_END.finditer(self.text)), len(self.text)]
        self._starts = [
            at for start, end in pairwise([0, *ends]) for at in range(start, end, _LONGEST_SENTENCE)
        ]

    def sentence_number(self, position: int) -> int:
        return bisect_right(self._starts, position) - 1

    def sentence(self, number: int) -> str:
        """Empty before the first and after the last."""
        if number not in range(len(self._starts)):
            return ""
        end = self._starts[number + 1] if number + 1 < len(self._starts) else None
        return self.text[self._starts[number] : end]

    @property
    def sentence_count(self) -> int:
        return len(self._starts)

    def effect_sentences(self) -> Iterator[int]:
        """The numbers of those that name the effect, in order."""
        found = (
            self.sentence_number(name.start()) for name in re.finditer(f"{EFFECT}+", self.text)
        )
        return iter(dict.fromkeys(found))

    def around(self, found: re.Match[str], reach: int = 120) -> tuple[str, str]:
        """The words before and after a match in the text, within its sentence."""
        number = self.sentence_number(found.start())
        start = self._starts[number]
        end = start + len(self.sentence(number))
        before = self.text[max(start, found.start() - reach) : found.start()]
        return before, self.text[found.end() : min(end, found.end() + reach)]


def is_stated(before: str) -> bool:
    """Whether what follows these words is told as a fact, and not hoped, asked or passed on."""
    return not _NOT_A_FACT.search(_CLAUSE_START.sub("", before[-120:]))


def _same(entity: Entity, other: Entity | None) -> bool:
    if other is None:
        return False
    if other.concept:
        return entity.concept == other.concept
    return entity.text.casefold() == other.text.casefold()
