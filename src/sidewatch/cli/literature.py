"""`cases`: gather published case reports, search them and count them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from sidewatch.cli import options
from sidewatch.cli.opening import open_store
from sidewatch.cli.output import print_rows, progress, say
from sidewatch.cli.research import model_option, text_column

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from sidewatch.literature.database import Dimension
    from sidewatch.literature.importing import Added

_adding = options.together(
    options.db,
    click.option("--dataset", default="cases", show_default=True, metavar="NAME"),
    model_option("clinical"),
    options.vocabulary,
)


@click.group()
def cases() -> None:
    """Gather published case reports, search them and count them."""


@cases.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@_adding
@text_column
def add(files: tuple[str, ...], dataset: str, text_column: str | None, **given: Any) -> None:
    """Add PDFs, text files, tables, JSON lines, PubMed or PMC XML, or folders of them."""
    from sidewatch.literature.documents import read_documents
    from sidewatch.literature.importing import add_cases

    documents = read_documents(files, text_column)
    store, settings = open_store(create=True, **given)
    with progress(" articles") as bar:
        result = add_cases(store, settings, documents, dataset, bar.update)
    _tell(result)


@cases.command()
@click.argument("query")
@click.option("--limit", type=click.IntRange(min=1), default=100, show_default=True)
@_adding
def fetch(query: str, limit: int, dataset: str, **given: Any) -> None:
    """Add the newest case reports that match a PubMed query, by their abstracts."""
    from sidewatch.literature.importing import fetch_cases

    store, settings = open_store(create=True, **given)
    with progress(" articles") as bar:
        result, matching = fetch_cases(store, settings, query, limit, dataset, bar.update)
    _tell(result)
    if matching > limit:
        say(f"{matching:,} match. Raise --limit for more than the newest {limit:,}.")


@cases.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(min=1), default=20, show_default=True)
@options.db
@options.dataset
@options.output_format
def search(query: tuple[str, ...], limit: int, output_format: str, **where: Any) -> None:
    """Find the case reports that have every word and "quoted phrase"."""
    from sidewatch.literature import database as stored

    with _opened(**where) as (connection, dataset):
        hits = stored.search(connection, dataset, " ".join(query), limit)
    print_rows(hits, output_format, ["id", "age", "sex", "diseases", "excerpt"])
    if not hits:
        say("No case report has all of those words.")


@cases.command()
@click.option(
    "--by",
    multiple=True,
    type=click.Choice(["age", "sex", "disease"]),
    default=["disease"],
    help="Repeat it to cross them.  [default: disease]",
)
@click.option("--type", "finding", metavar="TYPE", help="Count, say, Occupation for disease.")
@options.db
@options.dataset
@options.output_format
def prevalence(
    by: tuple["Dimension", ...], finding: str | None, output_format: str, **where: Any
) -> None:
    """Count case reports by age, sex and disease. The shares are not rates in a population."""
    from sidewatch.literature import database as stored

    by = tuple(dict.fromkeys([*by, "disease"] if finding else by))
    with _opened(**where) as (connection, dataset):
        if finding and finding not in (types := stored.finding_types(connection)):
            raise click.UsageError(f"Give --type one of: {', '.join(types)}")
        rows = stored.prevalence(connection, dataset, by, finding or stored.DISEASE)
    names = {name: finding.lower() for name in ["disease"] if finding}
    renamed = ({names.get(key, key): value for key, value in row.items()} for row in rows)
    print_rows(renamed, output_format, [*(names.get(n, n) for n in by), "reports", "of", "share"])


@cases.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@options.db
@options.dataset
def remove(ids: tuple[str, ...], **where: Any) -> None:
    """Delete case reports, and all that was found in them."""
    from sidewatch.literature.database import remove_reports

    with _opened(**where, write=True) as (connection, dataset):
        removed = remove_reports(connection, dataset, ids)
    say(f"Case reports removed: {removed:,}.")


@contextmanager
def _opened(
    db: str | None, dataset: str | None, write: bool = False
) -> Iterator[tuple["Connection", str]]:
    from sidewatch.literature.database import find_case_dataset

    store, _ = open_store(db=db)
    with store.write() if write else store.read() as connection:
        yield connection, find_case_dataset(connection, dataset)


def _tell(result: "Added") -> None:
    empty = f" Without text: {result.empty:,}." if result.empty else ""
    say(f"Case reports added: {result.added:,}. Already there: {result.already_there:,}.{empty}")


COMMANDS = [cases]
