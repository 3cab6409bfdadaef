"""People call a COVID-19 vaccine by its maker's name, and business news means the maker."""

import re
from functools import lru_cache

from sidewatch.text.vocabulary import normal_form

_MAKERS = frozenset(
    {"astrazeneca", "biontech", "janssen", "j j", "johnson johnson", "johnson and johnson"}
    | {"moderna", "novavax", "pfizer", "sinopharm", "sinovac"}
)
_OF_VACCINATION = re.compile(r"vacc|vax|\b(jab|shot|dose|booster|arm|side effect|clot)s?\b", re.I)
_OF_BUSINESS = re.compile(
    r"\b(stocks?|shares|share price|shareholders?|earnings|profits?|dividends?|invest(ors?|ed|ing)?"
    r"|portfolio|ceo|layoffs?|merger|takeover|job|interview|work(s|ed|ing)? (at|for))\b",
    re.I,
)
_OF_A_PATIENT = re.compile(r"covid|\b(i|me|my|gave|got)\b", re.I)


@lru_cache(maxsize=10_000)
def _is_a_maker(phrase: str) -> bool:
    return normal_form(phrase) in _MAKERS


def means_the_maker(phrase: str, post: str) -> bool:
    if not _is_a_maker(phrase) or _OF_VACCINATION.search(post):
        return False
    return bool(_OF_BUSINESS.search(post)) or not _OF_A_PATIENT.search(post)
