"""Undo what scripts and spreadsheets do to a value when they save it in a table."""

import ast
import re
import warnings

from sidewatch.streams.dumps.repair import repaired

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_PYTHON_BYTES = re.compile(rf"b(?:{_QUOTED})")
_FULL_TEXT = re.compile(rf"\{{'full_text': ({_QUOTED})")
_ID_OF_AN_OBJECT = re.compile(r"""[{ ]['"]d?id['"]: ['"]?([\w:]+)""")
# R on Windows writes any character that its locale lacks in this way.
_R_CHARACTER = re.compile(r"<U\+((?!D[89A-F])[0-9A-F]{4}|000[1-9A-F][0-9A-F]{4})>")
# Ways to stop a spreadsheet from rounding a number. The x is rtweet's.
_GUARDED_NUMBER = re.compile(r"""(?:'|="|x+(?=\d{7}))(\d+)['"]?""")
_WHOLE_FLOAT = re.compile(r"(\d{1,30})\.0+")


def written_text(cell: str) -> str:
    """The post as its author wrote it."""
    if _PYTHON_BYTES.fullmatch(cell):  # b'caf\xc3\xa9' was meant to be café.
        cell = _evaluated(cell)
    if "<U+" in cell:
        cell = _R_CHARACTER.sub(lambda found: chr(int(found[1], 16)), cell)
    return repaired(cell)


def extended_text(cell: str) -> str:
    """The whole text in a tweet's `extended_tweet`, which pandas saves as a Python dict."""
    found = _FULL_TEXT.match(cell)
    return _evaluated(found[1]) if found else ""


def bare_id(cell: str) -> str:
    """The id itself, or "" if a float rounded it."""
    if cell.isdecimal():
        return cell
    if guarded := _GUARDED_NUMBER.fullmatch(cell):
        return guarded[1]
    if whole := _WHOLE_FLOAT.fullmatch(cell):
        return "" if float(cell) == int(whole[1]) >= 2**53 else whole[1]
    # A whole profile changes with each new follower, and would pass for a new author.
    within = _ID_OF_AN_OBJECT.search(cell) if "{" in cell else None
    return within[1] if within else cell


def _evaluated(literal: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):  # About unknown escapes.
            value = ast.literal_eval(literal)
    except (SyntaxError, ValueError):
        return literal
    data: bytes = value if isinstance(value, bytes) else value.encode(errors="replace")
    return data.decode(errors="replace")
