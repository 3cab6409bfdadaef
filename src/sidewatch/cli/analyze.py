"""`analyze`: what a model makes of each post."""

import sys
from collections.abc import Callable, Iterator
from itertools import chain, starmap
from typing import TYPE_CHECKING, Any

import click

from sidewatch.cli import options, reading
from sidewatch.cli.output import counted, print_rows, say

if TYPE_CHECKING:
    from sidewatch.agents.local.analyze import Analysed
    from sidewatch.records import Analysis, Entity

_RELATION_WORDS = {"adverse_effect": "caused", "indication": "for"}


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("--text", "texts", multiple=True, metavar="TEXT", help="A post, in place of files.")
@reading.workers
@options.output_format
@options.analyser
@reading.layout
def analyze(
    files: tuple[str, ...],
    texts: tuple[str, ...],
    workers: int | None,
    output_format: str,
    **given: Any,
) -> None:
    """Show the reactions, entities and relations in each post.

    FILE is a file, an archive, a folder, a PDF, or - for standard input. Posts come out in
    order, and nothing is stored.
    """
    if bool(files) == bool(texts):
        raise click.UsageError("Give either files or --text.")

    from sidewatch.agents.local.analyze import analyze_files, analyze_texts
    from sidewatch.settings import Settings

    read_options = reading.take_read_options(given, text_only=True)
    settings, set_aside = Settings.load(**given), reading.RejectionLog()
    to_row: Callable[[str, Analysis], Any] = _json_line if output_format == "jsonl" else _as_it_is
    if texts:
        results: Iterator[Any] = starmap(to_row, analyze_texts(settings, texts))
    else:
        results = analyze_files(
            settings, files, to_row, options=read_options, workers=workers, on_rejection=set_aside
        )
    _print(counted(results, " posts"), output_format)
    set_aside.close()


def _json_line(key: str, analysis: "Analysis") -> bytes:
    import msgspec

    return msgspec.json.encode({"id": key} | msgspec.structs.asdict(analysis)) + b"\n"


def _as_it_is(key: str, analysis: "Analysis") -> "Analysed":
    return key, analysis


def _print(results: Iterator[Any], output_format: str) -> None:
    from msgspec.structs import asdict

    if output_format == "jsonl":
        sys.stdout.buffer.writelines(results)
        sys.stdout.buffer.flush()
    elif first := next(results, None):
        rows = ({"id": key} | asdict(one) | _in_words(one) for key, one in chain([first], results))
        print_rows(rows, output_format, _columns(first[1], output_format))
        if first[1].note and output_format == "table":
            say(first[1].note)


def _columns(sample: "Analysis", output_format: str) -> list[str]:
    """Those that this kind of model fills."""
    if sample.adr is not None:
        columns = ["adr", "adr_score", "voice", "serious", "entities", "relations"]
    else:
        columns = ["labels"] if sample.labels or sample.note else ["entities", "relations"]
    if output_format == "table":
        return ["text", *columns]
    return ["id", "text", *columns, *(["note"] if sample.note else [])]


def _in_words(analysis: "Analysis") -> dict[str, str]:
    names = [entity.name or entity.text for entity in analysis.entities]
    return {
        "entities": "; ".join(map(_describe, analysis.entities)),
        "relations": "; ".join(
            f"{names[r.drug]} {_RELATION_WORDS.get(r.type, r.type)} {names[r.condition]}"
            for r in analysis.relations
        ),
        "labels": "; ".join(f"{one.label} ({one.score:.2f})" for one in analysis.labels),
    }


def _describe(entity: "Entity") -> str:
    renamed = entity.name and entity.name.lower() != entity.text.lower()
    notes = [entity.type, entity.name if renamed else None, "negated" if entity.negated else None]
    return f"{entity.text} ({', '.join(filter(None, notes))})"


COMMANDS = [analyze]
