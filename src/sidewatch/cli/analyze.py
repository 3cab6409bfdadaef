"""`analyze`: what a model makes of each post."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sidewatch.cli import options, reading
from sidewatch.cli.listing_table import send_listing
from sidewatch.cli.output import counted, say, send_rows

if TYPE_CHECKING:
    from sidewatch.agents.local.analyze import Source
    from sidewatch.records import Analysis, Entity

_ROWS_THAT_SHOW_THE_COLUMNS = 1_000
_RELATION_WORDS = {"adverse_effect": "caused", "indication": "for"}


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("--text", "texts", multiple=True, metavar="TEXT", help="A post, in place of files.")
@click.option("--about", metavar="DRUG", help="The drug that the posts are about, as reviews are.")
@click.option(
    "--listing",
    is_flag=True,
    help="Give the rows of `listing`, with each post's date and the file's own columns.",
)
@options.known_effects
@reading.workers
@options.table_output
@options.analyser
@reading.layout
def analyze(
    files: tuple[str, ...],
    texts: tuple[str, ...],
    about: str | None,
    listing: bool,
    workers: int | None,
    output_format: str | None,
    output: Path | None,
    **given: Any,
) -> None:
    """Show the reactions, entities and relations in each post.

    FILE is a file, an archive, a folder, a PDF, or - for standard input. Posts come out in
    order, and nothing is stored.
    """
    if bool(files) == bool(texts):
        raise click.UsageError("Give either files or --text.")
    options.refuse_to_overwrite(files, output)

    from sidewatch.agents.local.analyze import analyze_files, analyze_texts
    from sidewatch.files.table_writing import format_of
    from sidewatch.settings import Settings
    from sidewatch.text.vocabulary import load_vocabulary

    output_format = output_format or (format_of(output) if output else "table")
    given["keep_columns"] = listing
    read_options = reading.take_read_options(given, text_only=True)
    settings, set_aside = Settings.load(**given), reading.RejectionLog()
    drug = load_vocabulary(settings).find(about, "drug").id if about else None

    def results(to_row: Callable[["Source", "Analysis"], Any]) -> Iterator[Any]:
        if texts:
            return starmap(to_row, analyze_texts(settings, texts, drug))
        how: dict[str, Any] = {"about": drug, "workers": workers, "on_rejection": set_aside}
        return counted(
            analyze_files(settings, files, to_row, options=read_options, **how), " posts"
        )

    if listing:
        from sidewatch.desk.cases.unstored import rows_with_own_columns
        from sidewatch.pipeline.known_effects import read_known_effects

        rows = results(partial(rows_with_own_columns, read_known_effects(settings)))
        _send_with_own_columns(chain.from_iterable(rows), output_format, output)
    elif output_format == "jsonl" and not output:
        sys.stdout.buffer.writelines(results(_json_line))
        sys.stdout.buffer.flush()
    else:
        _send_analyses(results(_with_id), output_format, output)
    set_aside.close()


def _json_line(post: "Source", analysis: "Analysis") -> bytes:
    import msgspec

    return msgspec.json.encode({"id": post.id} | msgspec.structs.asdict(analysis)) + b"\n"


def _with_id(post: "Source", analysis: "Analysis") -> tuple[str, "Analysis"]:
    return post.id, analysis


def _send_with_own_columns(
    rows: Iterator[dict[str, Any]], output_format: str, output: Path | None
) -> None:
    from more_itertools import side_effect, spy

    from sidewatch.desk.cases.rows import Row
    from sidewatch.files.table_writing import columns_of

    first, rows = spy(rows, _ROWS_THAT_SHOW_THE_COLUMNS)
    columns = columns_of(Row)
    columns |= {name: str for row in first for name in row if name not in columns}
    met: set[str] = set()
    send_listing(side_effect(met.update, rows), columns, output_format, output)
    if (late := met - columns.keys()) and output_format not in ("table", "jsonl"):
        say(f"Only JSON lines can keep columns that begin so late: {', '.join(sorted(late))}")


def _send_analyses(
    results: Iterator[tuple[str, "Analysis"]], output_format: str, output: Path | None
) -> None:
    from more_itertools import spy
    from msgspec.structs import asdict

    from sidewatch.files.table_writing import columns_of
    from sidewatch.records import Analysis

    first, results = spy(results)
    sample = first[0][1] if first else Analysis("")
    in_words = _in_words if output_format != "jsonl" else lambda _: {}
    rows = ({"id": key} | asdict(analysis) | in_words(analysis) for key, analysis in results)
    filled, types = _filled_columns(sample), columns_of(Analysis)
    names = ["id", "text", *filled, *["note"] * bool(sample.note)]
    names += ["situations", "language", "country"] * (sample.adr is not None)
    columns = {name: types.get(name, str) for name in names}
    on_screen = ["text", *filled, *["situations"] * (sample.adr is not None)]
    send_rows(rows, columns, output_format, output, on_screen)
    if sample.note and output_format == "table":
        say(sample.note)


def _filled_columns(sample: "Analysis") -> list[str]:
    """Those that this kind of model fills."""
    if sample.adr is not None:
        return ["adr", "adr_score", "voice", "serious", "entities", "relations"]
    return ["labels"] if sample.labels or sample.note else ["entities", "relations"]


def _in_words(analysis: "Analysis") -> dict[str, str]:
    names = [entity.name or entity.text for entity in analysis.entities]
    return {
        "entities": "; ".join(map(_describe, analysis.entities)),
        "relations": "; ".join(
            f"{'stopping ' * r.on_stopping}{names[r.drug]} {_RELATION_WORDS.get(r.type, r.type)} "
            f"{names[r.condition]}{f' ({r.serious})' if r.serious else ''}"
            for r in analysis.relations
        ),
        "situations": "; ".join(
            one.type if one.drug is None else f"{one.type} ({names[one.drug]})"
            for one in analysis.situations
        ),
        "labels": "; ".join(f"{one.label} ({one.score:.2f})" for one in analysis.labels),
    }


def _describe(entity: "Entity") -> str:
    renamed = entity.name and entity.name.lower() != entity.text.lower()
    notes = [entity.type, entity.name if renamed else None, "negated" if entity.negated else None]
    return f"{entity.text} ({', '.join(filter(None, notes))})"


COMMANDS = [analyze]
