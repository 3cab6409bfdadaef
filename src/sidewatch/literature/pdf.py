"""The text of a PDF, and a copy of it with stretches of that text highlighted."""

import colorsys
import ctypes
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from more_itertools import map_reduce

from sidewatch.errors import SidewatchError, needs_extra
from sidewatch.records import Entity

with needs_extra("documents"):
    import pypdfium2 as pdfium
    from pypdfium2 import raw

MOST_PAGES = 2000
# PDFium's stand-ins for a hyphen that ends a line. It leaves out the line break after one.
_LINE_END_HYPHENS = "\x02\ufffe\u00ad"
_BROKEN_WORD = re.compile(r"(?<!\w)(\w*)\x02(?=(\w*))")
_COMPOUND_ENDS = {"induced", "related", "associated", "based", "like", "up", "old"}
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}


class PdfText(NamedTuple):
    text: str
    places: list[tuple[int, int]]
    """For each character of `text`: its page, from 0, and its number there."""


def read_pdf(path: Path) -> PdfText:
    with _opened(path) as pdf:
        return _text_of(pdf, path)


def highlight(path: Path, entities: Iterable[Entity], output: Path) -> None:
    """Each type has a colour, and each highlight a note of its type and confidence."""
    if output.exists() and output.samefile(path):
        raise SidewatchError(f"{output} is the original. Name another file for the copy.")
    copy = BytesIO()
    with _opened(path) as pdf:
        places = _text_of(pdf, path).places
        marks = (
            (page, entity, numbers)
            for entity in entities
            for page, numbers in map_reduce(
                places[entity.start : entity.end], lambda at: at[0], lambda at: at[1]
            ).items()
        )
        for number, on_page in map_reduce(marks, lambda mark: mark[0]).items():
            with closing(pdf[number]) as page, closing(page.get_textpage()) as letters:
                for _, entity, numbers in on_page:
                    count = letters.count_rects(numbers[0], numbers[-1] - numbers[0] + 1)
                    _annotate(page, [letters.get_rect(index) for index in range(count)], entity)
        pdf.save(copy)
    output.write_bytes(copy.getvalue())


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with closing(pdfium.PdfDocument(path.read_bytes())) as pdf:
            if len(pdf) > MOST_PAGES:
                raise SidewatchError(f"{path} has over {MOST_PAGES:,} pages. Split it.")
            yield pdf
    except pdfium.PdfiumError as error:
        locked = error.err_code == raw.FPDF_ERR_PASSWORD
        cause = "needs a password. Save a copy without one" if locked else "is not a sound PDF"
        raise SidewatchError(f"{path} {cause}.") from None


def _text_of(pdf: Any, path: Path) -> PdfText:
    letters, places = [], []
    for number in range(len(pdf)):
        with closing(pdf[number]) as page, closing(page.get_textpage()) as found:
            count = found.count_chars()
            for index in range(count):
                for letter in _letters(raw.FPDFText_GetUnicode(found.raw, index)):
                    letters.append(letter)
                    places.append((number, index))
        letters.append("\n")
        places.append((number, max(count - 1, 0)))
    text = "".join(letters)
    if not text.strip():
        raise SidewatchError(f"{path} holds no text. If it is a scan, run it through OCR first.")
    dropped = _needless_hyphens(text)
    return PdfText(
        "".join(c for at, c in enumerate(text) if at not in dropped).replace("\x02", "-"),
        [place for at, place in enumerate(places) if at not in dropped],
    )


def _letters(code: int) -> str:
    if code > 0x10FFFF or 0xD800 <= code < 0xE000 or code in (0, ord("\r")):
        return ""
    return "\x02" if chr(code) in _LINE_END_HYPHENS else _LIGATURES.get(code, chr(code))


def _needless_hyphens(text: str) -> set[int]:
    """Where a line's end broke a word. In "45-year-old" or "drug-induced" the hyphen belongs."""
    words = set(re.findall(r"\w+", _BROKEN_WORD.sub("_", text).lower()))

    def belongs(found: re.Match[str]) -> bool:
        left, right = found[1].lower(), found[2].lower()
        neighbours = text[found.start() - 1 : found.start()] + text[found.end(2) : found.end(2) + 1]
        compound = "-" in neighbours or not (left + right).isalpha() or {left, right} <= words
        return left + right not in words and (compound or right in _COMPOUND_ENDS)

    return {found.end() - 1 for found in _BROKEN_WORD.finditer(text) if not belongs(found)}


def _annotate(page: Any, boxes: list[tuple[float, float, float, float]], entity: Entity) -> None:
    if not boxes:
        return
    mark = raw.FPDFPage_CreateAnnot(page, raw.FPDF_ANNOT_HIGHLIGHT)
    hue = zlib.crc32(entity.type.encode()) % 360 / 360
    colour = (round(255 * part) for part in colorsys.hls_to_rgb(hue, 0.8, 1.0))
    raw.FPDFAnnot_SetColor(mark, raw.FPDFANNOT_COLORTYPE_Color, *colour, 255)
    for left, bottom, right, top in boxes:
        corners = raw.FS_QUADPOINTSF(
            left, top + 1, right, top + 1, left, bottom - 1, right, bottom - 1
        )
        raw.FPDFAnnot_AppendAttachmentPoints(mark, corners)
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    raw.FPDFAnnot_SetRect(
        mark, raw.FS_RECTF(min(lefts), max(tops) + 1, max(rights), min(bottoms) - 1)
    )
    note = f"{entity.type}{', negated' if entity.negated else ''} ({entity.score:.2f})\0"
    wide = ctypes.cast(ctypes.create_string_buffer(note.encode("utf-16-le")), raw.FPDF_WIDESTRING)
    raw.FPDFAnnot_SetStringValue(mark, b"Contents", wide)
    raw.FPDFAnnot_SetFlags(mark, raw.FPDF_ANNOT_FLAG_PRINT)
    raw.FPDFPage_CloseAnnot(mark)
