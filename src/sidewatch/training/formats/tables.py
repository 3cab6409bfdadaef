"""Labels in a table: a row for each text, or a row for each word."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from more_itertools import split_when
from msgspec.structs import asdict

from sidewatch.errors import SidewatchError
from sidewatch.files.spreadsheets import write_csv
from sidewatch.files.tables import Row, read_table
from sidewatch.models.research.passages import sentences
from sidewatch.training.examples import Example
from sidewatch.training.formats.conll import from_tags
from sidewatch.training.posts.label_files import yes_or_no
from sidewatch.training.research.tags import gold_tags

_COLUMNS = {
    "id": ("tweet id",),
    "text": ("word", "token", "tweet", "question", "post"),
    "label": ("class", "category", "disease", "specialty"),
    "adr": ("adr label",),
    "sentence": ("sentence id",),
    "tag": (),
    "start": (),
    "end": (),
}


def read(path: Path) -> list[Example]:
    rows = [
        row
        for row in read_table(path, _COLUMNS, ["text"], warn_of_others=True)
        if any(row.values.values())
    ]
    columns = rows[0].values.keys() if rows else set()
    if {"sentence", "tag"} <= columns:
        return [
            from_tags(((row.where, row["text"], row["tag"]) for row in words), words[0]["id"])
            for words in _sentences(rows)
        ]
    if not {"label", "adr"} & columns:
        raise SidewatchError(
            f"{path} needs rows under `text` and `label` or `adr`, or `sentence`, `word` and `tag`."
        )
    texts = (_text(row) for row in rows if row["text"])
    return [example for example in texts if example.label or example.adr is not None]


def write(examples: Sequence[Example], path: Path) -> None:
    """A row for each word if there are entities, and otherwise for each text."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        if any(example.entities is not None for example in examples):
            write_csv(_words(examples), ["id", "sentence", "word", "tag", "start", "end"], file)
        else:
            write_csv(map(asdict, examples), ["id", "text", "label", "adr"], file)


def _sentences(rows: Sequence[Row]) -> Iterator[list[Row]]:
    """Some tables name a sentence only at its first word."""
    return split_when(
        rows,
        lambda a, b: bool(b["sentence"]) and (a["id"], a["sentence"]) != (b["id"], b["sentence"]),
    )


def _text(row: Row) -> Example:
    label = row.optional("label") or None
    return Example(row["text"], row.optional("id") or None, label, yes_or_no(row, "adr"))


def _words(examples: Sequence[Example]) -> Iterator[dict[str, Any]]:
    types = sorted({mention.type for example in examples for mention in example.entities or ()})
    names = ["O", *(f"{place}-{name}" for name in types for place in "BI")]
    parts = ((example, part) for example in examples for part in sentences(example.text))
    for number, (example, part) in enumerate(parts, 1):
        for (start, end), tag in zip(part.words, gold_tags(part, example, types), strict=True):
            where = {"id": example.id, "sentence": number, "start": start, "end": end}
            yield where | {"word": example.text[start:end], "tag": names[tag]}
