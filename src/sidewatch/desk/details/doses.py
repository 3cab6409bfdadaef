"""The dose of one drug, in a post that may name several."""

import re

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
_NAME_AFTER = re.compile(rf"\.?(?: {_FORM})*(?: of| on)?(?: the| my)? \(?{_A_DRUG}")
_NAME_JUST_BEFORE = re.compile(rf"{_A_DRUG}(?: {_FORM})?(?: at| @|:| -)? ?\(?$")
_LAST_NAME = re.compile(rf"{_A_DRUG}[^{DRUG}{OTHER_DRUG}]*$")
_OF_SOMETHING_ELSE = re.compile(
    r" of (?!it\b|this|these|that)| (?:protein|carbs?|sugar|fib[er]+|fat)\b"
)
_ANOTHER_DRUG_SOON = re.compile(rf" (?:(?!and|with|to|for)[\w-]+ ){{1,2}}{OTHER_DRUG}")
_NO_DOSE_AFTER = re.compile(r"\b(?:by|every|another|extra|contains?|looking for|recommended\b.*) $")
_MOST_DOSES = 4


def dose_in(passage: Passage) -> str | None:
    """Such as "50 mg". Where the post tells of a changing dose, each one: "25 mg, 50 mg"."""
    if not passage.has_drug:
        return None
    doses: list[str] = []
    for found in _DOSE.finditer(passage.text):
        before, after = passage.around(found)
        is_some = found["number"].strip("0.,")
        if is_some and _owner(passage, before, after) == DRUG and _was_taken(before):
            doses += _in_words(found)
    doses = list(dict.fromkeys(doses))
    return ", ".join(doses) if 0 < len(doses) <= _MOST_DOSES else None


def _owner(passage: Passage, before: str, after: str) -> str | None:
    """The mark of the drug whose dose lies between these words, if that can be told."""
    following, preceding = _NAME_AFTER.match(after), _NAME_JUST_BEFORE.search(before)
    if following and (" of " in following[0] or not preceding):
        return following["drug"]
    if preceding:
        return preceding["drug"]
    if _OF_SOMETHING_ELSE.match(after):
        return None
    if OTHER_DRUG not in passage.text:
        return DRUG
    if _ANOTHER_DRUG_SOON.match(after):
        return None
    earlier = _LAST_NAME.search(before)
    return earlier["drug"] if earlier else None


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
