"""Undo the escaping and the wrong decoding that exports leave in a text. Both hide a "don't"."""

import html
import re

from sidewatch.streams.platforms import markup

# Only with its semicolon, or a link's "&copy=1" would be one too.
_ENTITY = re.compile(r"&#?\w{1,30};")
_ESCAPED_APOSTROPHE = re.compile(r"&(?<=\w&)(?:#0*39|#x27|#8217|apos|rsquo);\w")
# What UTF-8 looks like when it is taken for Latin-1, Windows-1252 or Mac Roman.
_TWICE_ENCODED = re.compile(r"[\xc2-\xf4][\x80-\xbf\u0152-\u02dc\u2013-\u2122]|‚Ä")


def repaired(text: str) -> str:
    """For a text that may have come from a web page."""
    if markup.is_markup(text):
        text = markup.plain_text(text)
    elif "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return _decoded_once(text)


def repaired_if_damaged(text: str) -> str:
    """For a text that should be plain, where "&amp;" is what its author wrote."""
    return repaired(text) if _ESCAPED_APOSTROPHE.search(text) else _decoded_once(text)


def _decoded_once(text: str) -> str:
    if text.isascii() or not _TWICE_ENCODED.search(text):
        return text
    import ftfy  # It takes a moment to load, and most files never need it.

    return ftfy.fix_encoding(text)
