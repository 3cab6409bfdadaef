"""Turn a post into the plain words that a model reads, without losing where they came from."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import lru_cache
from importlib.resources import files
from operator import attrgetter
from string import ascii_lowercase, digits

from ahocorasick_rs import BytesAhoCorasick, Implementation
from msgspec import Struct

from sidewatch.text.patterns import EMAIL, HANDLE, LINK, MASKED_BARE_LINK

VERSION = 2
"""Part of the analyser's version: raise it when a text would be cleaned differently."""

_SLANG: dict[str, str] = json.loads(files(__package__).joinpath("data/slang.json").read_bytes())
_PICTOGRAPH = r"\u2300-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff"
_REPEATABLE = "!?.*_~=-"
_ACCENT = r"\u0300-\u036f\u0483-\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f"
_NOISE = re.compile(
    rf"(?P<link>{LINK})|(?P<handles>{HANDLE}(?: +{HANDLE})*|{EMAIL})"
    rf"|(?P<bare_link>{MASKED_BARE_LINK})"
    r"|(?P<hashtag>#[^\W\d_]\w*)"
    r"|(?P<word>[A-Za-z0-9]+)"
    r"|(?P<apostrophe>[‘’`´])"
    rf"|(?P<emoji>[{_PICTOGRAPH}][{_PICTOGRAPH}\ufe0f\u200d]*)"
    r"|(?P<invisible>[\x00-\x08\x0e-\x1f\u200b-\u200f\ufe0f\ufeff\ud800-\udfff]+)"
    rf"|(?P<repeat>(?P<mark>[{_REPEATABLE}])(?P=mark){{3,}}+|[{_ACCENT}]{{4,}}+)"
)
# Nothing in `_NOISE` holds a space, except for a row of handles.
_UP_TO_A_SPACE = re.compile(r"[^ ]*+(?: ++(?=@|/?u/)[^ ]*+)*+")
_STRETCH = re.compile(r"([A-Za-z])\1{2,}")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])|_+")
_MOST_EMOJI_IN_A_ROW = 3
_MOST_EMOJI_LOOKED_AT = 200
_LONGEST_REMEMBERED = 80


def _outlined(character: str) -> str:
    """An outline keeps words, and has "?" for whatever may begin noise, as for all but ASCII."""
    if character.isalnum():
        return character.lower()
    if character in "?@#/`" or not (character.isprintable() or character in "\t\n\r"):
        return "?"
    return "!" if character in _REPEATABLE else " "


_OUTLINE = "".join(_outlined(chr(code)) for code in range(128)).encode().ljust(256)
_CLUES = BytesAhoCorasick(
    [
        clue.encode()
        for clue in (
            "!!!!",
            *(f"?{after}" for after in f" !{ascii_lowercase}{digits}"),  # The last of a row.
            *(letter * 3 for letter in ascii_lowercase),  # Also finds "www".
            *(before + word + after for word in _SLANG for before in " !" for after in " !"),
        )
    ],
    implementation=Implementation.DFA,
)


class Rewrite(Struct, frozen=True, gc=False):
    """`original[start:end]` became `view.text[view_start:view_end]`."""

    start: int
    end: int
    view_start: int
    view_end: int


_Side = tuple[Callable[[Rewrite], int], Callable[[Rewrite], int]]
_IN_THE_ORIGINAL: _Side = attrgetter("start"), attrgetter("end")
_IN_THE_VIEW: _Side = attrgetter("view_start"), attrgetter("view_end")


class View(Struct, frozen=True, gc=False):
    """Cleaned text and its map to the original. A span that touches a rewrite takes all of it."""

    text: str
    rewrites: tuple[Rewrite, ...] = ()

    def to_original(self, start: int, end: int) -> tuple[int, int]:
        return _carry(self.rewrites, start, end, _IN_THE_VIEW, _IN_THE_ORIGINAL)

    def from_original(self, start: int, end: int) -> tuple[int, int]:
        return _carry(self.rewrites, start, end, _IN_THE_ORIGINAL, _IN_THE_VIEW)


def clean(text: str) -> View:
    """Most words need no rewriting, so one quick search of the text tells which to look at."""
    outline = f" {text} ".encode("ascii", "replace").translate(_OUTLINE)
    pieces: list[str] = []
    rewrites: list[Rewrite] = []
    position = growth = 0
    done = -1
    for _, clue, _ in _CLUES.find_matches_as_indexes(outline, overlapping=True):
        if clue <= done:
            continue
        at = text.rfind(" ", 0, clue) + 1
        done = _UP_TO_A_SPACE.match(text, clue).end()  # type: ignore[union-attr]  # May be empty.
        find = _remembered_replacements if done - at <= _LONGEST_REMEMBERED else _replacements
        for offset, length, replacement in find(text[at:done]):
            start = at + offset
            pieces += text[position:start], replacement
            position, view_start = start + length, start + growth
            growth += len(replacement) - length
            rewrites.append(Rewrite(start, position, view_start, position + growth))
    return View("".join(pieces) + text[position:], tuple(rewrites)) if rewrites else View(text)


def _replacements(text: str) -> list[tuple[int, int, str]]:
    """Where each piece of noise starts, how long it is, and what takes its place."""
    replacements = []
    for match in _NOISE.finditer(text):
        kind, found = match.lastgroup, match[0]
        if kind == "hashtag":
            # The sign stays, since "#fail" is a comment on the sentence and "fail" is part of it.
            humps = _CAMEL_HUMP.finditer(text, *match.span())
            replacements += [(hump.start(), len(hump[0]), " ") for hump in humps]
        elif kind == "word":
            if (plain := _plain_word(found)) != found:
                replacements.append((match.start(), len(found), plain))
        elif kind == "emoji":
            words = _emoji_words(found[:_MOST_EMOJI_LOOKED_AT])
            replacements.append((match.start(), len(found), words))
        else:
            replacements.append((match.start(), len(found), _STAND_INS.get(kind, found[:3])))
    return replacements


_remembered_replacements = lru_cache(maxsize=20_000)(_replacements)
_STAND_INS: dict[str | None, str] = {
    "link": " link",
    "bare_link": " link",
    "handles": "@user",
    "apostrophe": "'",
    "invisible": " ",
}


def _plain_word(word: str) -> str:
    word = _STRETCH.sub(_unstretch, word)
    # Short capitals are more often abbreviations than slang: AF, RN, IM.
    if word.isupper() and len(word) <= 3:
        return word
    return _SLANG.get(word.lower(), word)


def _unstretch(run: re.Match[str]) -> str:
    """'sleeeep' keeps two letters and 'siiick' one, by which letters English doubles where."""
    if run[0] == run.string:  # "III", "zzz"
        return run[0][:3]
    doubled = "lsf" if run.end() == len(run.string) else "eolsftpzr"
    return run[1] * (2 if run.start() > 0 and run[1].lower() in doubled else 1)


@lru_cache(maxsize=5_000)
def _emoji_words(run: str) -> str:
    import emoji  # Its table takes a moment to load, and most posts never need it.

    names = dict.fromkeys(
        re.sub(r"_[a-z-]+_skin_tone", "", emoji.demojize(found["emoji"], delimiters=("", "")))
        for found in emoji.emoji_list(run)
    )
    words = [f"({name.replace('_', ' ')})" for name in names][:_MOST_EMOJI_IN_A_ROW]
    return f" {' '.join(words)} "


def _carry(
    rewrites: tuple[Rewrite, ...],
    start: int,
    end: int,
    source: _Side,
    target: _Side,
) -> tuple[int, int]:
    """Carry a span across the rewrites, from the `source` side of them to the `target` side."""
    (source_start, source_end), (target_start, target_end) = source, target
    if index := bisect_right(rewrites, start, key=source_start):
        last = rewrites[index - 1]
        beyond = start - source_end(last)
        start = target_start(last) if beyond < 0 else target_end(last) + beyond
    if index := bisect_left(rewrites, end, key=source_start):
        last = rewrites[index - 1]
        end = target_end(last) + max(end - source_end(last), 0)
    return start, end
