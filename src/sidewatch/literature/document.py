"""What every reader of long texts gives."""

from msgspec import Struct


class Document(Struct, frozen=True):
    id: str
    text: str
    title: str = ""
    pages: tuple[int, ...] = ()
    """Where in `text` each page of a PDF begins."""
