"""Long texts, such as case reports: a file each, or a row, a line or an article each."""

import os
import sys
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sidewatch.errors import SidewatchError
from sidewatch.files.grids import table_encoding
from sidewatch.files.tables import read_table
from sidewatch.literature.articles import parse_articles
from sidewatch.literature.document import Document as Document

MOST_CHARACTERS = 5_000_000
_TEXT_COLUMNS = ("abstract", "report", "note", "body", "narrative", "question", "content")
_TABLES = (".csv", ".tsv", ".xlsx")
_IN_FOLDERS = (".pdf", ".txt", ".xml", ".nxml", ".jsonl", *_TABLES)


class _Line(Struct):
    text: str
    id: str | int | None = None
    title: str | None = None


def is_document(path: Path) -> bool:
    """Whether it is a file that no reader of posts would understand."""
    return path.suffix.lower() == ".pdf"


def read_document(path: Path) -> Document:
    """A PDF or a plain text file."""
    if is_document(path):
        from sidewatch.literature.pdf import read_pdf

        text, places = read_pdf(path)
        pages = tuple(bisect_left(places, (page,)) for page in range(places[-1][0] + 1))
        return _bounded(Document(path.name, text, pages=pages))
    return _bounded(Document(path.name, read_text(path)))


def read_documents(
    locations: Iterable[str | os.PathLike[str]], text_column: str | None = None
) -> Iterator[Document]:
    """From files and folders, or from standard input for `-`."""
    paths = list(map(Path, locations))
    for path in paths:
        if not path.exists() and str(path) != "-":
            raise SidewatchError(f"No such file or folder: {path}")
    for path in paths:
        if str(path) == "-":
            yield _bounded(Document("-", _decoded(sys.stdin.buffer.read(), "Standard input")))
        elif path.is_dir():
            yield from _read_folder(path, text_column)
        else:
            yield from map(_bounded, _read_file(path, path.name, text_column))


def read_text(path: Path) -> str:
    """With its line ends as they are, since offsets may count them."""
    return _decoded(path.read_bytes(), str(path))


def _read_folder(folder: Path, text_column: str | None) -> Iterator[Document]:
    names = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    wanted = [
        name
        for name in names
        if name.suffix.lower() in _IN_FOLDERS
        and not any(part.startswith((".", "~$")) for part in name.parts)
    ]
    if not wanted:
        raise SidewatchError(f"{folder} holds no file that ends in {', '.join(_IN_FOLDERS)}.")
    for name in wanted:
        yield from map(_bounded, _read_file(folder / name, name.as_posix(), text_column))


def _read_file(path: Path, name: str, text_column: str | None) -> Iterator[Document]:
    """A document with no id of its own takes one from `name`."""
    suffix = path.suffix.lower()
    if suffix in _TABLES:
        column = text_column or "text"
        columns = {column: () if text_column else _TEXT_COLUMNS, "id": ("pmid",), "title": ()}
        for row in read_table(path, columns, required=[column]):
            if row.optional(column):
                key = row.optional("id") or f"{name}:{row.line}"
                yield Document(key, row[column], row.optional("title"))
    elif suffix in (".xml", ".nxml"):
        yield from parse_articles(path.read_bytes(), str(path))
    elif suffix == ".jsonl":
        yield from _read_lines(path, name)
    else:
        yield replace(read_document(path), id=name)


def _read_lines(path: Path, name: str) -> Iterator[Document]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            try:
                found = msgspec.json.decode(line, type=_Line)
            except msgspec.DecodeError as error:
                raise SidewatchError(f"{path}, line {number}: {error}") from None
            key = f"{name}:{number}" if found.id is None else str(found.id)
            yield Document(key, found.text, found.title or "")


def _decoded(data: bytes, source: str) -> str:
    text = data.decode(table_encoding(data), "replace").removeprefix("\ufeff")
    if "\0" in text or "\ufffd" in text.replace("\ufffd", "", data.count("\ufffd".encode())):
        raise SidewatchError(f"{source} is not plain text. Save it as UTF-8 text or as a PDF.")
    return text


def _bounded(document: Document) -> Document:
    if len(document.text) > MOST_CHARACTERS:
        raise SidewatchError(f"{document.id} has over {MOST_CHARACTERS:,} characters. Split it.")
    return document
