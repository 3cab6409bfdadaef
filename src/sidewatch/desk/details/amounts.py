"""Numbers with units, as people write them."""

import re
from typing import Self

from msgspec import Struct

_NUMBER_WORDS = [
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
]
_NUMBERS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS, 1)}
_NUMBERS |= {"fifteen": "15", "twenty": "20", "thirty": "30", "a": "1", "an": "1"}
_TIME_UNITS = {"s": "second", "mi": "minute", "h": "hour", "d": "day", "n": "day", "w": "week"}
_TIME_UNITS |= {"mo": "month", "y": "year"}

_ONE = rf"(?:\d{{1,3}}(?:\.\d)?|{'|'.join(_NUMBERS)})"
_VAGUE = r"(?:an? )?(?:few|couple|several)(?: of)?"
SEVERAL = rf"{_VAGUE}|{_ONE}|week|month"
DURATION = (
    rf"(?<![\w./:-])(?P<count>half an?|{_VAGUE}|{_ONE}(?: ?(?:-|to|or) ?{_ONE})?"
    r"|(?=\w+s\b)|(?<=first ))"
    r"(?:ish)?(?P<half> 1/2| and a half)?[ -]?"
    # Only in the plural, since "a second dose" is no time.
    r"(?P<unit>seconds|min(?:ute)?s?|hours?|hrs?|days?|nights?|weeks?|wks?|months?|years?|yrs?)\b"
    r"(?P<and_a_half> and a half)?"
)
"""Such as "3 days", "two or three wks", "a few hours" or just "minutes"."""


class Amount(Struct, frozen=True):
    value: float
    unit: str

    @classmethod
    def parse(cls, detail: str) -> Self | None:
        """A dose or an onset that is one exact amount, and not a range, a limit or a list."""
        found = re.fullmatch(r"(\d+(?:\.\d+)?) ([A-Za-z]+?)s?", detail)
        return cls(float(found[1]), found[2]) if found else None


def duration_in_words(found: re.Match[str]) -> str:
    """From a match of `DURATION`: "3 days", "2-3 weeks", "a few hours"."""
    unit = _TIME_UNITS.get(found["unit"][:2]) or _TIME_UNITS[found["unit"][0]]
    count = found["count"] or ("" if found["unit"].endswith("s") else "1")
    if not count or re.fullmatch(_VAGUE, count):
        return f"a few {unit}s"
    if count.startswith("half"):
        return "30 minutes" if unit == "hour" else f"0.5 {unit}s"
    count = "-".join(_NUMBERS.get(n, n) for n in re.split(r" ?(?:-|to|or) ?", count))
    if count.isdigit() and (found["half"] or found["and_a_half"]):
        count += ".5"
    return f"{count} {unit}{'s' * (count != '1')}"
