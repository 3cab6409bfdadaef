"""The patient's age and sex, where the post says them outright."""

import re
from typing import Literal

from more_itertools import one

from sidewatch.desk.details.passage import DRUG, EFFECT, OTHER_DRUG, Passage

Sex = Literal["female", "male"]

_FEMALE = "female|woman|lady|girl|f"
_MALE = "male|man|guy|boy|m"
_SEX = f"(?P<sex>{_FEMALE}|{_MALE})"
_YEARS_OLD = r"(?P<age>\d{1,2})[ -]?(?:(?:years?|yrs?\.?)[ -]old|y/?o|y\.o\.?|years of age)(?!\w)"
_I_AM = r"\b(?:i'?m|i am|as)(?: an?)?(?: (?:now|only|just|very|healthy|active|fit|otherwise))* "
# A number that is followed by these is a weight, a dose or a time.
_NO_UNIT = r"(?![.,]\d| ?(?:%|lb|kg|p|m[cgl]|min|h(?:ou)?r|day|w(?:ee)?k|month|year(?!s?[ -]old)))"
_NO_MINUTES = r"(?!(?<=m) (?:after|later|before|ago|in)\b)"
_OWN = [
    re.compile(pattern)
    for pattern in (
        rf"{_I_AM}{_YEARS_OLD}(?:,?(?: \w+)?? {_SEX}\b)?",
        r"\b(?:i'?m|i am)(?: now| only)? (?P<age>[1-9]\d)(?: now)?"
        r"(?=[,.!)](?!\d)| and\b| with\b|$)",
        r"\b(?:i'?m|i am) an? (?:(?!new |changed |different )\w+ )?(?P<sex>female|woman|male|man)\b"
        rf"(?:,? (?:aged? )?(?P<age>[1-9]\d){_NO_UNIT}[,. ])?",
        rf"(?:^|[.!?\n] *){_YEARS_OLD},? {_SEX}\b",
        # Reddit's habit: "I (24F)", "F24 here"
        r"(?:^|[.!?\n] *|\bi(?:'?m| am)?(?: an?)? |\bme )[(\[]?(?P<age>[1-9]\d) ?/?(?P<sex>[fm])\b"
        + _NO_MINUTES,
        r"(?:^|[.!?\n] *|\bi(?:'?m| am)?(?: an?)? |\bme )[(\[]?(?P<sex>[fm]) ?/?(?P<age>[1-9]\d)\b",
    )
]
_RELATIVES: dict[str, Sex | None] = {
    **dict.fromkeys(
        ["daughter", "wife", "mom", "mum", "mother", "sister", "girlfriend", "gf", "grandma"],
        "female",
    ),
    **dict.fromkeys(
        ["son", "husband", "dad", "father", "brother", "boyfriend", "bf", "grandpa"], "male"
    ),
    **dict.fromkeys(
        ["child", "kid", "baby", "toddler", "teen", "friend", "partner", "patient", "dog", "cat"]
    ),
}
_RELATIVE = re.compile(
    rf"\b(?:my|our) (?:{_YEARS_OLD} )?(?P<who>{'|'.join(_RELATIVES)})\b"
    r"(?P<takes>[^.!?\n]{0,20}?\b(?:(?:is|was|been|currently) on|takes?|took|taking|started"
    r"|(?:was )?(?:prescribed|put on)|received)\b(?! (?:me|us|care)\b))?"
)
# A relative is the patient only if what they take, or have started, is the drug or its effect.
_TREATMENT = re.compile(
    rf" (?:(?!my |me )[\w']+ ){{0,2}}?"
    rf"(?:[{DRUG}{OTHER_DRUG}{EFFECT}\d]|(?:it|this|these|them)\b|med|drug|pill|dose|shot|vacc)"
)
_I_TAKE = re.compile(
    r"\bi(?:'?m|'?ve| am| was| have)?(?: been)? (?:on|take|took|taking|started|got)\b"
)


def patient_in(passage: Passage) -> tuple[int | None, Sex | None]:
    """Sex is never guessed from a name, a drug or a condition."""
    text = passage.plain
    relatives = list(_RELATIVE.finditer(text))
    if takers := [
        found for found in relatives if found["takes"] and not re.search(r"\bi\b", found["takes"])
    ]:
        if _I_TAKE.search(text) or len({found["who"] for found in takers}) > 1:
            return None, None  # Two people take something, and either may be the patient.
        if not any(_TREATMENT.match(passage.text, found.end()) for found in takers):
            return None, None
        return int(takers[0]["age"] or 0) or None, _RELATIVES[takers[0]["who"]]
    if relatives and not _I_TAKE.search(text) and re.search(r"\b(?:he|she)\b", text):
        return None, None
    told = [found.groupdict() for pattern in _OWN for found in pattern.finditer(text)]
    ages = {int(found["age"]) for found in told if found["age"]}
    sexes: set[Sex] = {
        "female" if found["sex"] in _FEMALE.split("|") else "male"
        for found in told
        if found.get("sex")
    }
    return one(ages) if len(ages) == 1 else None, one(sexes) if len(sexes) == 1 else None
