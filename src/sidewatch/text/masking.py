"""Hide parts of a post, character for character, so that offsets into it still hold."""

import re
from collections.abc import Callable, Iterable

from sidewatch.text.addresses import Span, bare_links, phone_numbers
from sidewatch.text.patterns import AT_HANDLE, EMAIL, LINK_REST, LINK_START, MASK, REDDIT_HANDLE

_LINK = re.compile(f"({LINK_START})({LINK_REST})")
_EMAIL = re.compile(EMAIL)
_AT_WITHIN_A_WORD = re.compile(r"@(?<=\S@)")
_AT_HANDLE = re.compile(AT_HANDLE)
_REDDIT_HANDLE = re.compile(REDDIT_HANDLE)
# A phone writes "U/ann_b" at the start of a sentence. After a number, it is a dose in units.
_CAPITAL_REDDIT_PREFIX = re.compile(r"U(?<![\w/]U)(?<!\d U)(?=/[\w-]{3})")
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_ALL_BUT_PUNCTUATION = bytes(byte if byte in b"@." else ord("?") for byte in range(256))

# Markdown's quoted lines, but not its >!spoilers!<, nor a ">" that means "more than". That one
# touches its number, or else opens a post of one line, which leaves no room for a reply.
_QUOTED_LINE = re.compile(
    r"^(?!\A *> \d.*+\s*+\Z)[ \t]*+>(?![!.<_:]|=? ?[~$£€]\d|= ?\d|\d++(?![.)] )).*", re.MULTILINE
)
_HAND_MADE_RETWEET = re.compile(r"\b[RM]T:? @.*", re.DOTALL)
_WORD = re.compile(r"\w+")


def mask(text: str, links: Iterable[Span] = ()) -> str:
    """'thanks @ann_b' becomes 'thanks @•••••'. The cleaner reads both alike.

    `links` are the places that the platform itself marks as links.
    """
    if "\0" in text or not text.isascii():
        text = _UNSTORABLE.sub("\ufffd", text).replace("\N{FULLWIDTH COMMERCIAL AT}", "@")
    if "U/" in text:
        text = _CAPITAL_REDDIT_PREFIX.sub("u", text)
    text = _replace_marked(text, _hidden)
    for start, end in (*links, *bare_links(text), *phone_numbers(text)):
        hidden = _hidden("", text[start:end])
        text = text[:start] + hidden + text[start + len(hidden) :]
    return text


def own_words(text: str) -> str:
    """Blank out what the author only quotes."""
    if "T @" in text or "T: @" in text:
        text = _HAND_MADE_RETWEET.sub(_blanks, text)
    return _QUOTED_LINE.sub(_blanks, text) if ">" in text else text


def bare_words(masked: str) -> list[str]:
    """The words that stay the same when a text is copied, whoever it is sent to."""
    return _WORD.findall(_replace_marked(masked, lambda _prefix, _name: " ").casefold())


def _replace_marked(text: str, replace: Callable[[str, str], str]) -> str:
    """Replace each link, address and handle, given the prefix that marks it and the rest.

    The tests for single characters spare most posts the searches.
    """
    if "/" in text or "w." in text or "W." in text:
        text = _LINK.sub(lambda found: replace(found[1], found[2]), text)
    if "@" in text:
        if _AT_WITHIN_A_WORD.search(text):
            text = _EMAIL.sub(lambda found: replace("", found[0]), text)
        text = _AT_HANDLE.sub(lambda found: replace("", found[0]), text)
    if "u/" in text:
        text = _REDDIT_HANDLE.sub(lambda found: replace(*_reddit_parts(found[0])), text)
    return text


def _reddit_parts(handle: str) -> tuple[str, str]:
    before, prefix, name = handle.partition("u/")
    return before + prefix, name


def _hidden(prefix: str, name: str) -> str:
    marks = name.encode("ascii", "replace").translate(_ALL_BUT_PUNCTUATION)
    return prefix + marks.decode().replace("?", MASK)


def _blanks(found: re.Match[str]) -> str:
    return " " * len(found[0])
