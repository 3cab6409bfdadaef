"""A post's words, out of the HTML or the separate fields that they came in."""

import html
import re

# Platforms sanitise a post to a few plain tags, which needs no HTML parser.
_BLOCK = r"</?(?:p|div|ul|ol|li|blockquote|pre|h[1-6]|table|tr|td|hr)\b[^<>]*+>"
_BETWEEN_BLOCKS = re.compile(rf"{_BLOCK}(?:\s*+{_BLOCK})*+", re.IGNORECASE)
_LINE_BREAK = re.compile(r"<br\b[^<>]*+>", re.IGNORECASE)
_TAG = re.compile(r"</?[A-Za-z][^<>]*+>")
# "<3", "BP <90 or >140" and "<sigh>" are words. Markup has a line break or closes what it opens.
_SURE_TAG = re.compile(r"<br ?/?>|</(?:p|div|span|a|b|i|em|strong|li|blockquote)>", re.IGNORECASE)


def is_markup(text: str) -> bool:
    return "<" in text and bool(_SURE_TAG.search(text))


def plain_text(content: str) -> str:
    """Paragraphs are a blank line apart, and other blocks a line."""

    def gap(blocks: re.Match[str]) -> str:
        if blocks.start() == 0 or blocks.end() == len(content):
            return ""
        return "\n\n" if "</p>" in blocks[0] and "<li" not in blocks[0] else "\n"

    return html.unescape(_TAG.sub("", _LINE_BREAK.sub("\n", _BETWEEN_BLOCKS.sub(gap, content))))


def titled(*parts: str | None) -> str:
    """A title and a body, or the several fields of a review, as one text."""
    return "\n\n".join(filter(None, parts))
