"""A labelled text, and the JSON lines that hold them. `None` means unlabelled, never "no"."""

import gzip
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from sidewatch.errors import SidewatchError, needs_utf8
from sidewatch.records import Criterion, Situation

EITHER = "|"
"""Joins the values that a partial label leaves open, as in `symptom|disease`."""


class Mention(Struct, frozen=True, omit_defaults=True):
    """A discontinuous mention lists its `spans`, which `start` and `end` enclose."""

    start: int
    end: int
    type: str
    negated: bool | None = None
    concept: str | None = None
    concept_name: str | None = None
    spans: tuple[tuple[int, int], ...] = ()
    serious: Criterion | None = None
    """Of an adverse effect."""
    on_stopping: bool = False


class Link(Struct, frozen=True):
    """`head` and `tail` index the entities. In Sidewatch's own relations the head is the drug."""

    type: str
    head: int
    tail: int


class Example(Struct, frozen=True, omit_defaults=True):
    text: str
    id: str | None = None
    label: str | None = None
    adr: bool | None = None
    voice: str | None = None
    serious: bool | None = None
    entities: tuple[Mention, ...] | None = None
    relations: tuple[Link, ...] | None = None
    unmarked: tuple[str, ...] = ()
    """Entity types that may occur in the text without being marked."""
    situations: tuple[Situation, ...] | None = None
    """Labels that give these, if only as none, also say which effects came on stopping."""

    def __post_init__(self) -> None:
        entities = self.entities or ()
        if not all(0 <= entity.start < entity.end <= len(self.text) for entity in entities):
            raise ValueError("an entity's offsets lie outside the text")
        ends = [end for link in self.relations or () for end in (link.head, link.tail)]
        ends += (one.drug for one in self.situations or () if one.drug is not None)
        if not all(0 <= end < len(entities) for end in ends):
            raise ValueError("a relation or a situation names an entity that is not there")


def to_example(row: Any) -> Example:
    """From a corpus's row, or from a line of `sidewatch analyze` that someone has corrected."""
    if isinstance(row, dict):
        row = row | {key: str(row[key]) for key in ("id", "label") if row.get(key) is not None}
        with suppress(TypeError, LookupError, AttributeError):  # The conversion says what is wrong.
            _as_labels(row)
    return msgspec.convert(row, Example, strict=False)


def _as_labels(row: dict[str, Any]) -> None:
    """Labels name a relation's ends alike, qualify the effect, and have context in their text."""
    for link in row.get("relations") or ():
        if "drug" in link:
            link.update(head=link["drug"], tail=link.get("condition"))
        qualities = {key: link[key] for key in ("serious", "on_stopping") if link.get(key)}
        row["entities"][link["tail"]].update(qualities)
    for about in [one for one in row.get("entities") or () if one.get("from_context")][:1]:
        title = f"{about['name']}: "
        row["text"] = title + row["text"]
        for entity in row["entities"]:
            entity.update(start=entity["start"] + len(title), end=entity["end"] + len(title))
        about.update(start=0, end=len(about["name"]), text=about["name"])


def read_examples(path: Path) -> list[Example]:
    """Every line of a JSON lines file, gzipped or not."""
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with needs_utf8(path), opener(path, "rt", encoding="utf-8-sig") as file:
            return [_from_line(line, path, n) for n, line in enumerate(file, 1) if line.strip()]
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise SidewatchError(f"{path} is cut off or damaged ({error})") from None


def _from_line(line: str, path: Path, number: int) -> Example:
    try:
        row = msgspec.json.decode(line)
        example = to_example(row)
    except msgspec.DecodeError as error:
        hint = "" if line.lstrip().startswith("{") else ". Each line must be one object."
        raise SidewatchError(f"{path}, line {number}: {error}{hint}") from None
    # Editing the text of `analyze`'s output would otherwise shift its entities unseen.
    for given, entity in zip(row.get("entities") or (), example.entities or (), strict=True):
        found = example.text[entity.start : entity.end]
        if not entity.spans and given.get("text", found) != found:
            raise SidewatchError(
                f"{path}, line {number}: the offsets of {given['text']!r} point at {found!r}"
            )
    return example


def read_split(corpus: Path, split: str) -> list[Example]:
    """A corpus is a folder of `train`, `dev`, `test` or `unlabelled` JSON lines."""
    for path in (corpus / f"{split}.jsonl.gz", corpus / f"{split}.jsonl"):
        if path.is_file():
            return read_examples(path)
    raise SidewatchError(f"{corpus} has no {split}.jsonl or {split}.jsonl.gz")


def write_examples(examples: Iterable[Example], path: Path) -> None:
    path.write_bytes(msgspec.json.Encoder().encode_lines(examples))
