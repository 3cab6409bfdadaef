"""`extract`, `classify`, `define-relations`, `uncertain` and `convert`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sidewatch.cli import options
from sidewatch.cli.output import counted, print_rows, say
from sidewatch.errors import needs_extra

text_column = click.option("--text-column", metavar="NAME", help="Of a table.  [default: text]")


def model_option(default: str) -> Callable[[Any], Any]:
    return options.together(
        click.option("--model", default=default, show_default=True, metavar="NAME_OR_DIR"),
        options.device,
    )


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@model_option("clinical")
@click.option("--floor", type=click.FloatRange(0, 1), help="The least confidence.  [default: 0.4]")
@click.option("--highlight", metavar="PDF", help="Also write a copy with the entities marked.")
@text_column
@options.output_format
def extract(
    files: tuple[str, ...],
    floor: float | None,
    highlight: str | None,
    text_column: str | None,
    output_format: str,
    **given: Any,
) -> None:
    """List the clinical entities in documents, one a row.

    FILE is a PDF, a text file, a table, JSON lines, PubMed XML, a folder, or - for standard input.
    """
    from sidewatch.literature import research as documents
    from sidewatch.settings import Settings

    rows = documents.extract(
        Settings.load(**given), files, floor=floor, highlighted=highlight, text_column=text_column
    )
    print_rows(counted(rows, " entities"), output_format, documents.EntityRow.__struct_fields__)


@click.command()
@click.argument("texts", metavar="TEXT...", nargs=-1, required=True)
@model_option("specialty")
@click.option("--top", type=click.IntRange(min=1), help="How many labels.  [default: 3]")
@click.option("--heat-map", metavar="HTML", help="Also write a page that shows the attention.")
@options.output_format
def classify(
    texts: tuple[str, ...], top: int | None, heat_map: str | None, output_format: str, **given: Any
) -> None:
    """Suggest a specialty for a question, or a disease for symptoms. It is not a diagnosis.

    For files of texts, use `analyze --model`.
    """
    from sidewatch.literature import research as documents
    from sidewatch.settings import Settings

    analyses = documents.classify(Settings.load(**given), texts, top=top, heat_map_file=heat_map)
    rows = (
        {
            "text": found.text,
            "label": one and one.label,
            "score": one and one.score,
            "note": found.note,
        }
        for found in analyses
        for one in found.labels or [None]
    )
    columns = ["text", "label", "score"]
    print_rows(rows, output_format, columns if output_format == "table" else [*columns, "note"])
    if not all(found.labels for found in analyses):
        say("A text has no label where it is not of a kind that the model knows.")
    if analyses[0].note and output_format == "table":
        say(analyses[0].note)


@click.command("define-relations")
@click.argument("definitions", metavar="TOML")
@click.option("--output", required=True, metavar="DIR", help="Where the model goes.")
@click.option("--model", default="relations", show_default=True, metavar="NAME_OR_DIR")
@click.option("--tagger", metavar="NAME_OR_DIR", help="[default: the model's own]")
def define_relations(**given: Any) -> None:
    """Make a model of your own relations, from descriptions and a few examples."""
    with needs_extra("train"):
        from sidewatch.training.research import definitions

    names = definitions.define_relations(**given)
    say(f"Find {', '.join(names)} with: sidewatch analyze --model {given['output']} FILE")


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--output", required=True, metavar="PATH", help="A .csv, .jsonl, .txt or brat folder."
)
@click.option("--count", type=click.IntRange(min=1), default=20, show_default=True)
@click.option("--skip", multiple=True, metavar="LABELS", help="Texts that are labelled already.")
@model_option("clinical")
@text_column
@options.output_format
def uncertain(
    files: tuple[str, ...],
    output: str,
    count: int,
    skip: tuple[str, ...],
    text_column: str | None,
    output_format: str,
    **given: Any,
) -> None:
    """Export the texts that a model is least sure of, to correct and then `train` on."""
    from sidewatch.literature.documents import read_documents
    from sidewatch.settings import Settings
    from sidewatch.training.uncertain import export_uncertain

    documents = counted(read_documents(files, text_column), " texts")
    chosen = export_uncertain(Settings.load(**given), documents, output, count, skip)
    rows = ({"id": example.id, "doubt": round(doubt, 4)} for doubt, example in chosen)
    print_rows(rows, output_format, ["id", "doubt"])
    say(f"Correct the guesses in {output}, and give it to `sidewatch train`.")


@click.command()
@click.argument("sources", metavar="LABELS...", nargs=-1, required=True, type=Path)
@click.option("--output", required=True, type=Path, help="A .csv, a .jsonl, or a folder for brat.")
def convert(sources: tuple[Path, ...], output: Path) -> None:
    """Convert brat, PubTator, CoNLL, Micromed, CSV or JSON lines labels."""
    from sidewatch.training.formats import read_annotated, write_annotated

    options.refuse_to_overwrite(sources, output)
    examples = [example for source in sources for example in read_annotated(source)]
    write_annotated(examples, output)
    say(f"Wrote {len(examples):,} texts to {output}.")


COMMANDS = [extract, classify, define_relations, uncertain, convert]
