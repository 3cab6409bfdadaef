"""`listing`, `review`, `e2b` and `labels`: the case desk."""

import getpass
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sidewatch.cli import options
from sidewatch.cli.listing_table import send_listing
from sidewatch.cli.opening import open_monitor
from sidewatch.cli.output import counted, print_rows, say

if TYPE_CHECKING:
    from sidewatch.desk.cases.corrections import Correction
    from sidewatch.desk.cases.rows import Case

_CRITERIA = (
    *("death", "life_threatening", "hospital", "disability", "birth_defect"),
    "medically_important",
)
_SENDER_TYPES = "company", "regulator", "professional", "regional-centre", "who-centre", "other"
_DETAILS = "drug_words", "effect_words", "dose", "onset", "outcome", "stopping_helped"
_TRAIL = "at", "who", "action", "why", "change"

_store = options.together(options.db, options.vocabulary, options.groups, options.known_effects)
_output_file = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--drug", metavar="NAME", help="Only this drug's, or this class's.")
@click.option("--effect", metavar="NAME", help="Only this effect, or those of this group.")
@click.option("--situation", metavar="NAME", help="Such as pregnancy, overdose or withdrawal.")
@click.option("--serious/--not-serious", default=None)
@click.option("--criterion", type=click.Choice(_CRITERIA), help="Only those serious in this way.")
@click.option("--known/--unknown", default=None, help="By the list of known effects.")
@options.country
@click.option("--min-score", type=click.FloatRange(0, 1), metavar="SCORE")
@click.option("--status", type=click.Choice(["new", "confirmed", "rejected"]))
@options.period
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Only the first N rows.")
@options.table_output
@options.dataset
@_store
def listing(
    names: tuple[str, ...],
    limit: int | None,
    output_format: str | None,
    output: Path | None,
    **given: Any,
) -> None:
    """List cases: one row for each drug and effect or situation.

    NAME is a drug, class, effect, group or situation. Serious cases come first, then those with
    an effect that is not known, then the newest. Files, CSV and JSON lines have more columns
    than the table on screen.
    """
    from sidewatch.desk.cases.desk import LISTING_COLUMNS

    monitor = open_monitor(given)
    rows = islice(monitor.stream_listing(*names, **given), limit)
    send_listing(counted(rows, " rows"), LISTING_COLUMNS, output_format, output)


@click.command()
@click.argument("case_id", metavar="CASE")
@click.argument("verdict", type=click.Choice(["confirm", "reject", "correct"]), required=False)
@click.option("--who", metavar="NAME", help="[default: your login]")
@click.option("--why", default="", metavar="TEXT", help="Needed to reject or correct.")
@click.option("--row", type=click.IntRange(min=1), metavar="N", help="The row to correct.")
@click.option("--add", is_flag=True, help="Add a row instead.")
@click.option("--remove", is_flag=True, help="Remove the row instead.")
@click.option("--drug", metavar="NAME", help="The row's drug, as it should be.")
@click.option("--effect", metavar="NAME", help="Its effect.")
@click.option("--situation", metavar="NAME", help="Its situation, in place of an effect.")
@click.option(
    "--serious",
    type=click.Choice([*_CRITERIA, "no"]),
    help="Why it is serious. Without --row, for every reaction.",
)
@click.option("--on-stopping/--on-taking", default=None, help="When the effect came.")
@options.output_format
@options.dataset
@_store
def review(
    case_id: str, verdict: str | None, who: str | None, why: str, output_format: str, **given: Any
) -> None:
    """Show a case and its trail, or confirm, reject or correct it.

    A rejected case leaves the counts. A corrected one is counted as corrected, and still needs
    confirming.
    """
    from sidewatch.desk.cases.desk import NoSuchCaseError

    monitor = open_monitor(given)
    changes = {name: value for name, value in given.items() if value is not None}
    changes = {name: value for name, value in changes.items() if value or name == "on_stopping"}
    if changes and verdict != "correct":
        raise click.UsageError("To change a row, give the verdict `correct`.")
    if verdict is None:
        try:
            _print_case(monitor.case(case_id), output_format)
        except NoSuchCaseError as gone:
            print_rows(monitor.case_trail(case_id), output_format, _TRAIL)
            say(str(gone))
        return
    who = getpass.getuser() if who is None else who
    rows = _corrections(monitor.case(case_id), **changes) if verdict == "correct" else ()
    _print_case(monitor.review(case_id, verdict, who=who, why=why, rows=rows), output_format)


@click.command()
@click.argument("cases", metavar="CASE...", nargs=-1, required=True)
@click.option("--sender", required=True, metavar="ID", help="As agreed with the receiver.")
@click.option("--receiver", required=True, metavar="ID")
@click.option("--sender-type", type=click.Choice(_SENDER_TYPES), default="other", show_default=True)
@click.option("--sender-country", metavar="CC", help="Stands in where a post gives no country.")
@click.option("--output", required=True, type=_output_file, metavar="FILE", help="The XML file.")
@options.dataset
@_store
def e2b(cases: tuple[str, ...], output: Path, **given: Any) -> None:
    """Write confirmed cases as ICH E2B(R3) safety reports.

    They are drafts to import into a safety database: Sidewatch submits nothing. Reactions carry
    MedDRA codes only if the --vocabulary file gives them.
    """
    monitor = open_monitor(given)
    for notice in monitor.e2b(*cases, output=output, **given):
        say(notice)
    say(f"Wrote {output}. Its safety reports are drafts, and nothing was submitted.")


@click.command()
@click.option("--output", required=True, type=_output_file, metavar="FILE", help="JSON lines.")
@options.db
@options.dataset
def labels(output: Path, **given: Any) -> None:
    """Export reviewed cases as labels for `train`.

    Only posts whose text is still kept can be exported.
    """
    say(f"Labelled posts written to {output}: {open_monitor(given).export_labels(output):,}")


def _corrections(
    case: "Case", row: int | None = None, add: bool = False, remove: bool = False, **changes: Any
) -> Sequence["Correction"]:
    from msgspec.structs import replace

    from sidewatch.desk.cases.corrections import Correction

    if remove == bool(changes) or (add and (row or remove)):
        raise click.UsageError("Give a row's new values, or --remove. Use --add without --row.")
    if changes.get("serious") == "no":
        changes["serious"] = None
    rows = [Correction.keeping(one, index) for index, one in enumerate(case.rows)]
    if add:
        return [*rows, Correction(**changes)]
    if row is None and changes.keys() == {"serious"}:
        return [one if one.situation else replace(one, **changes) for one in rows]
    if (row is None and len(rows) > 1) or (row or 1) > len(rows):
        raise click.UsageError(f"Give --row from 1 to {len(rows)}. `review {case.id}` shows them.")
    index = (row or 1) - 1
    if "situation" in changes:
        changes = {"effect": None, "serious": None} | changes
    elif "effect" in changes:
        changes["situation"] = None
    rows[index : index + 1] = [] if remove else [replace(rows[index], **changes)]
    return rows


def _print_case(case: "Case", output_format: str) -> None:
    from msgspec.structs import asdict

    from sidewatch.desk.cases.desk import LISTING_COLUMNS

    if output_format == "jsonl":
        print_rows([asdict(case) | {"case": case.id}], output_format, ())
        return
    if output_format == "csv":
        print_rows(case.rows, output_format, list(LISTING_COLUMNS))
        return
    print_rows(
        case.rows[:1],
        "table",
        ["case", "created_at", "status", "country", "age", "sex", "duplicate_of", "text"],
    )
    click.echo()
    rows = (asdict(row) | {"row": number} for number, row in enumerate(case.rows, 1))
    print_rows(rows, "table", ["row", "drug", "effect", "situation", "serious", "known", *_DETAILS])
    if case.trail:
        click.echo()
        print_rows(case.trail, "table", _TRAIL)


COMMANDS = [listing, review, e2b, labels]
