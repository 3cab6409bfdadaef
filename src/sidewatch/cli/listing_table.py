"""A listing on screen, where there is room for fewer columns than in a file."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from sidewatch.cli.output import say, send_rows

_SHOWN = "case", "date", "drug", "effect", "serious", "score", "known", "status", "text"
_BEFORE_THE_EFFECT, _LONGEST_EXCERPT = 100, 200


def send_listing(
    rows: Iterable[Any], columns: dict[str, type], output_format: str | None, output: Path | None
) -> None:
    if output is None and output_format in (None, "table"):
        rows = _for_the_screen(rows)
    if not send_rows(rows, columns, output_format, output, _SHOWN):
        say("No case was found.")


def _for_the_screen(rows: Iterable[Any]) -> Iterator[dict[str, Any]]:
    """A case's text is shown once, and a long one only around the effect."""
    from sidewatch.files.table_writing import as_mapping

    last_case = None
    for row in map(as_mapping, rows):
        effect = row["situation"] or row["effect"] or ""
        yield {
            **row,
            "date": row["created_at"] and row["created_at"].date(),
            "effect": effect.replace("_", " ") + " (on stopping)" * row["on_stopping"],
            "serious": (row["serious"] or "").replace("_", " ").removeprefix("medically "),
            "text": _excerpt(row["text"] or "", row["effect_words"]) * (row["case"] != last_case),
        }
        last_case = row["case"]


def _excerpt(text: str, effect_words: str | None) -> str:
    wanted = text.find(effect_words or "") - _BEFORE_THE_EFFECT
    start = max(0, min(wanted, len(text) - _LONGEST_EXCERPT))
    end = start + _LONGEST_EXCERPT
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
