"""Annotated corpora in the layouts that they are published in."""

import re
from pathlib import Path

from sidewatch.errors import SidewatchError
from sidewatch.literature.documents import read_text
from sidewatch.training.examples import Example, read_examples, write_examples
from sidewatch.training.formats import brat, conll, micromed, pubtator, tables

_CONLL_LINE = re.compile(r"^(-DOCSTART-|\S+[ \t](.*[ \t])?(O|B|[BIESLU]-\S+))\s*$")


def read_annotated(path: Path) -> list[Example]:
    """brat, PubTator, CoNLL, Micromed, a table, or Sidewatch's own JSON lines."""
    if not path.exists():
        raise SidewatchError(f"No such file or folder: {path}")
    if path.is_dir():
        files = sorted(path.glob("[!.]*.linejson"))
        return [tweet for file in files for tweet in micromed.read(file)] or brat.read_folder(path)
    match path.suffix.lower():
        case ".ann":
            return [brat.read(path)]
        case ".linejson":
            return micromed.read(path)
        case ".jsonl" | ".json" | ".gz":
            return read_examples(path)
        case ".csv" | ".xlsx" | ".xls":
            return tables.read(path)
    text = read_text(path)
    first = text.lstrip().partition("\n")[0]
    if pubtator.PASSAGE.match(first):
        return pubtator.read(text, path)
    return conll.read(text, path) if _CONLL_LINE.match(first) else tables.read(path)


def write_annotated(examples: list[Example], path: Path) -> None:
    """A `.csv` or `.jsonl` file or, under any name without a suffix, a brat folder."""
    match path.suffix.lower():
        case ".csv":
            tables.write(examples, path)
        case ".jsonl":
            write_examples(examples, path)
        case "":
            brat.write_folder(examples, path)
        case _:
            raise SidewatchError(f"Cannot write {path}. Name a .csv, a .jsonl or a folder.")
