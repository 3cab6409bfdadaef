"""Find the addresses that no prefix announces: links without a scheme, and phone numbers.

The model reads the masked text, so to take a word or a dose for an address is as bad as a miss.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from linkify_it import LinkifyIt

Span = tuple[int, int]

# "Sick.no sleep" only lacks a space, though .no is a domain. So a link needs either a path or one
# of these endings, which are no words.
_SURE_ENDING = (
    "com|org|net|edu|gov|info|biz|io|co|app|dev|xyz|blog|social|online|site|link"
    "|uk|ca|au|nz|eu|de|fr|nl|es|se|ch|ru|jp|cn|br|mx|za|gg|ly"
)
_UNIT = r"(?i:m[cµu]?g|[µu]g|g|gr|grams?|ml|cc|iu|units?|kg|lbs?|pounds|k?cals?|calories|steps)\b"
_LINK_ENDING = re.compile(
    rf"\.(?<=[^\W_]\.)(?=[A-Za-z]{{2}})(?:(?i:{_SURE_ENDING})(?![\w'’-])|(?!{_UNIT})[A-Za-z]++/\w)"
)
_HOST_BEFORE = re.compile(r"(?:[\w-]++\.)*[\w-]++")
_LONGEST_HOST = 253
_UP_TO_A_SPACE = re.compile(r"\S{0,2000}")

_MANY_DIGITS = re.compile(r"[0-9](?:[ ().-]{0,2}[0-9]){8}")
_PHONE = re.compile(
    r"(?<![\w/+])(?<!\d[.,:-])(?:"
    # +44 20 7946 0958
    r"(?:\+|00)[1-9]\d{0,2}[ .-]?(?:\(\d{1,4}\)[ .-]?)?\d(?:[ .-]?\d\d\d?){3,5}"
    r"|(?:1[ .-]?)?(?:\(\d{3}\)|\d{3})[ .-]?\d{3}[ .-]?\d{4}"  # (555) 123-4567
    r"|(?!\d\d[.-]\d\d[.-](?:19|20)\d\d)\(?0[1-9]\)?(?:\)?[ .-]?\d){8,10}"  # 07700 900123
    r"|[6-9]\d{4}[ -]\d{5}"  # 98765 43210
    rf")(?![\w/%]|[.,:]\d| ?{_UNIT})"
)
_NUMBER = re.compile(r"\d+")


def bare_links(text: str) -> Iterator[Span]:
    """As in "bsky.app/profile/ann". The link finder is slow, so it sees only likely words."""
    done = 0
    while ending := _LINK_ENDING.search(text, done):
        before = text[max(ending.start() - _LONGEST_HOST, done) : ending.start()]
        host, rest = _HOST_BEFORE.match(before[::-1]), _UP_TO_A_SPACE.match(text, ending.start())
        assert rest  # It may match nothing.
        start, done = ending.start() - (host.end() if host else 0), rest.end()
        # To the finder an underscore is no part of a host, but people's names have them.
        for link in _link_finder().match(text[start:done].replace("_", "x")) or ():
            yield start + link.index, start + link.last_index


def phone_numbers(text: str) -> Iterator[Span]:
    if _MANY_DIGITS.search(text):
        yield from (found.span() for found in _PHONE.finditer(text) if not _is_doses(found[0]))


def _is_doses(digits: str) -> bool:
    """Round numbers that rise, as in "250-500-1000"."""
    numbers = list(map(int, _NUMBER.findall(digits)))
    rising = len(numbers) > 2 and numbers == sorted(numbers)
    return rising and all(number % 5 == 0 for number in numbers)


@cache
def _link_finder() -> "LinkifyIt":
    from linkify_it import LinkifyIt
    from linkify_it.tlds import TLDS

    return LinkifyIt({"fuzzy_link": True, "fuzzy_email": False}).tlds(TLDS)
