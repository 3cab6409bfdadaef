"""A user's own labels: JSON lines, a table, or the inline notation."""

import warnings
from pathlib import Path
from typing import get_args

from msgspec.structs import asdict, replace

from sidewatch.errors import SidewatchError, SidewatchWarning
from sidewatch.files.spreadsheets import write_csv
from sidewatch.files.tables import Row, read_table
from sidewatch.models.posts import layout
from sidewatch.records import Voice
from sidewatch.training.examples import EITHER, Example, read_examples, write_examples
from sidewatch.training.posts.notation import (
    as_line,
    as_marked,
    as_situations,
    parse_marked,
    parse_situations,
    read_notation,
)

WRITABLE = (".csv", ".jsonl", ".txt")
_TABLES = (".csv", ".tsv", ".xlsx", ".xls")
_COLUMNS = {
    "id": (),
    "text": ("tweet", "post", "body", "sentence"),
    "adr": ("ade", "is_adr", "label"),
    "voice": (),
    "serious": (),
    "situations": ("situation",),
}
_YES_OR_NO = {
    "": None,
    **dict.fromkeys(("1", "1.0", "true", "yes", "y", "adr", "ade"), True),
    **dict.fromkeys(("0", "0.0", "false", "no", "n", "noadr", "noade"), False),
}


def read_label_file(path: Path) -> list[Example]:
    suffix = path.suffix.lower()
    if suffix in _TABLES:
        return list(map(_from_row, read_table(path, _COLUMNS, ["text"], warn_of_others=True)))
    return read_notation(path) if suffix == ".txt" else read_examples(path)


def write_label_file(examples: list[Example], path: Path) -> None:
    """Fully labelled posts, in the form that the file's name asks for: one of `WRITABLE`."""
    if path.suffix.lower() == ".jsonl":
        write_examples(examples, path)
        return
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        if path.suffix.lower() == ".txt":
            file.writelines(f"{as_line(post)}\n" for post in examples)
        else:
            marks = ({"text": as_marked(p), "situations": as_situations(p)} for p in examples)
            rows = (asdict(post) | own for post, own in zip(examples, marks, strict=True))
            write_csv(rows, list(_COLUMNS), file)


def checked(examples: list[Example], path: Path) -> list[Example]:
    """With voices and types in lower case. Labels that the model has no output for are refused."""
    examples = list(map(_in_lower_case, examples))
    if any(example.label for example in examples):
        message = f"{path}: nothing is read from the key `label`. Did you mean `adr` or `voice`?"
        warnings.warn(message, SidewatchWarning, stacklevel=2)
    for number, example in enumerate(examples, 1):
        if problem := _problem_with(example):
            raise SidewatchError(f"{path}, post {number}: {problem}")
    return [example for example in examples if example.text.strip()]


def is_condition(entity_type: str) -> bool:
    return set(entity_type.split(EITHER)) <= set(layout.CONDITIONS)


def yes_or_no(row: Row, column: str) -> bool | None:
    if (answer := row.optional(column).lower()) not in _YES_OR_NO:
        raise SidewatchError(f"{row.where}: {column} is '{row[column]}', not yes, no or blank")
    return _YES_OR_NO[answer]


def _from_row(row: Row) -> Example:
    try:
        marked = parse_marked(row["text"])
        named = row.optional("situations").lower().replace(",", " ").replace(";", " ").split()
        situations = parse_situations(named, marked.entities or ())
    except ValueError as error:
        raise SidewatchError(f"{row.where}: {error}") from None
    # A text with nothing marked in it is not taken to have no entities.
    return replace(
        marked if marked.entities else Example(marked.text),
        adr=yes_or_no(row, "adr"),
        serious=yes_or_no(row, "serious"),
        voice=row.optional("voice") or None,
        situations=situations,
    )


def _in_lower_case(example: Example) -> Example:
    entities = example.entities
    return replace(
        example,
        voice=(example.voice or "").strip().lower() or None,
        entities=entities and tuple(replace(one, type=one.type.lower()) for one in entities),
    )


def _problem_with(example: Example) -> str | None:
    entities, links = example.entities or (), example.relations or ()
    for what, given, known in (
        ("voice", [example.voice or "general"], get_args(Voice)),
        ("entity type", [e.type for e in entities] + list(example.unmarked), layout.TYPES),
        ("relation type", [link.type for link in links], layout.RELATIONS),
    ):
        if unknown := {name for value in given for name in value.split(EITHER)} - set(known):
            return f"the {what} '{min(unknown)}' is none of {', '.join(known)}"
    for link in links:
        if entities[link.head].type != "drug" or not is_condition(entities[link.tail].type):
            return "a relation must join a drug to a symptom or a disease"
    return None
