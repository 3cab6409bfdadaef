"""The dose of one drug, in a post that may name several."""

import re
from collections import defaultdict

from sidewatch.desk.details.passage import DRUG, OTHER_DRUG, Passage, is_stated

_UNITS = {"mc": "mcg", "mi": "mcg", "ug": "mcg", "µg": "mcg", "μg": "mcg", "mg": "mg", "ml": "ml"}
_UNITS |= {"iu": "IU", "un": "units", "g": "g", "gr": "g", "gm": "g"}
_NUMBER = r"(?:\d{1,3}(?:,\d{3})+|\d{1,6}(?:[.,]\d{1,3})?|\.\d{1,3})"
_DOSE = re.compile(
    rf"(?<![\d.,/])(?:(?P<first>{_NUMBER}) ?(?P<joint>-|to|->|/) ?)?(?P<number>{_NUMBER})[ -]?"
    r"(?P<unit>mgs?|milligrams?|mcgs?|micrograms?|[uµμ]g|ml|iu|units|g|gms?|grams?)\b"
    r"(?! ?/ ?(?:dl|l|ml|kg)\b)"  # A blood level, or a dose by weight
)
_A_DRUG = f"(?P<drug>[{DRUG}{OTHER_DRUG}])"
_FORM = r"(?:xl|xr|sr|er|ir|hcl|daily|a day|per day|dose|dosage|tablets?|pills?|capsules?|generic)"
# "50 mg XR of Zoloft", and then "Zoloft (50 mg"
_NAME_AFTER = re.compile(rf"\.?(?: {_FORM})*(?: of(?: \w+)??| on)?(?: the| my)? \(?{_A_DRUG}")
_NAME_JUST_BEFORE = re.compile(rf"{_A_DRUG}(?: {_FORM})?(?: at| @|:| -)? ?\(?$")
_LAST_NAME = re.compile(rf"{_A_DRUG}[^{DRUG}{OTHER_DRUG}]*$")
_OF_SOMETHING_ELSE = re.compile(
    r" of (?!\d|it\b|this|these|that)| (?:protein|carbs?|sugar|fib[er]+|fat)\b"
)
# Words that follow a dose and cannot be a drug's name
_NO_NAME_AFTER = re.compile(
    rf"\s*(?:$|[^\w\s]|\d)| (?:{_FORM}|an?|and|or|but|so|then|to|for|of|in|on|at|from|after|before"
    r"|since|until|when|which|that|this|i|it|is|was|has|had|now|again|last|about|as|by|because|once"
    r"|twice|each|every|per|x ?\d*|\w+ly|\w+day|tonight|caps|tabs|prescription|extended"
    r"|with (?:no|food))\b"
)
# "Went up by 25 mg" is a step, and "contains 5 mg" a label.
_NO_DOSE_AFTER = re.compile(r"\b(?:by|every|another|extra|contains?|looking for|recommended\b.*) $")
_MOST_DOSES = 4


def dose_in(passage: Passage) -> str | None:
    """Such as "50 mg". Where the post tells of a changing dose, each one: "25 mg, 50 mg"."""
    if not passage.has_drug:
        return None
    by_owner: defaultdict[str | None, list[str]] = defaultdict(list)
    for found in _DOSE.finditer(passage.text):
        before, after = passage.around(found)
        if found["number"].strip("0.,") and _was_taken(before):
            by_owner[_owner(passage, found, before, after)] += _in_words(found)
    doses = list(dict.fromkeys(by_owner[DRUG]))
    # A dose that cannot be placed may be this drug's too, and the very one that did the harm.
    is_whole = {*doses} >= {*by_owner[None]}
    return ", ".join(doses) if is_whole and 0 < len(doses) <= _MOST_DOSES else None


def _owner(passage: Passage, dose: re.Match[str], before: str, after: str) -> str | None:
    """The mark of the drug whose dose lies between these words, if that can be told."""
    following, preceding = _NAME_AFTER.match(after), _NAME_JUST_BEFORE.search(before)
    if following and (" of " in following[0] or not preceding):
        return following["drug"]
    if preceding:
        return preceding["drug"]
    if _OF_SOMETHING_ELSE.match(after):
        return OTHER_DRUG
    if not _NO_NAME_AFTER.match(after):
        return None  # It may be followed by a name that the model missed.
    if not passage.has_other_drug:
        return DRUG
    earlier = _LAST_NAME.search(before)
    if earlier:
        return earlier["drug"]
    number = passage.sentence_number(dose.start())
    named = {DRUG, OTHER_DRUG} & {*passage.sentence(number - 1), *after}
    return named.pop() if len(named) == 1 else None


def _was_taken(before: str) -> bool:
    return is_stated(before[-60:]) and not _NO_DOSE_AFTER.search(before)


def _in_words(found: re.Match[str]) -> list[str]:
    unit = "mg" if found["unit"].startswith("mil") else _UNITS[found["unit"][:2]]
    first, number = (found[part] and _plain(found[part]) for part in ("first", "number"))
    if not first:
        return [f"{number} {unit}"]
    if found["joint"] in "-/":
        return [f"{first}{found['joint']}{number} {unit}"]
    return [f"{first} {unit}", f"{number} {unit}"]


def _plain(number: str) -> str:
    """A comma parts thousands in "1,000", and is a decimal point in "0,25" and "0,125"."""
    thousands = re.fullmatch(r"[1-9]\d{0,2}(?:,\d{3})+", number)
    return f"{float(number.replace(',', '' if thousands else '.')):.10g}"
