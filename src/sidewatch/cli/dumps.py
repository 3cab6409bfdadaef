"""`read`, `replay` and `filter`: the commands for archived posts."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from sidewatch.cli import options, reading
from sidewatch.cli.output import print_rows, progress, say


@click.command()
@reading.files
@options.output_format
@options.period
@reading.layout
def read(files: tuple[str, ...], output_format: str, **given: Any) -> None:
    """Show the records of dumps as Sidewatch understands them.

    FILE is a file, an archive, a folder, or - for standard input.
    """
    from sidewatch.records import Rejection
    from sidewatch.streams.dumps import read_events
    from sidewatch.streams.dumps.plain import plain_record

    events = read_events(files, reading.take_read_options(given))
    set_aside = reading.RejectionLog()

    def records() -> Iterator[dict[str, Any]]:
        for event in events:
            if isinstance(event, Rejection):
                set_aside(event)
            else:
                yield plain_record(event)

    columns = ["kind", "id", "created_at", "text"]
    if output_format == "csv":
        columns += ["author", "platform", "lang", "edited_at", "notice"]
        columns += ["thread", "about", "community", "country", "location", "telegram_chat"]
    print_rows(records(), output_format, columns)
    set_aside.close()


@click.command()
@reading.files
@options.db
@click.option("--dataset", metavar="NAME", default="replay", show_default=True)
@reading.workers
@click.option("--restart", is_flag=True, help="Read again what an earlier run has finished.")
@reading.speed
@options.output_format
@options.period
@options.analyser
@reading.layout
def replay(
    files: tuple[str, ...],
    dataset: str,
    workers: int | None,
    restart: bool,
    speed: float | None,
    output_format: str,
    **given: Any,
) -> None:
    """Count the drugs, symptoms and diseases in dumps of posts.

    FILE is a file, an archive, a folder, or - for standard input. A stopped replay resumes
    where it was, and no post counts twice. Nobody is notified.
    """
    from sidewatch.agents.local import replay as runner
    from sidewatch.settings import Settings

    read_options = reading.take_read_options(given)
    set_aside = reading.RejectionLog()
    with progress(" records") as bar:

        def show(step: runner.Progress) -> None:
            if step.share_done:
                bar.set_description_str(f"{step.share_done:.0%}", refresh=False)
            bar.update(step.records - bar.n)

        summary = runner.replay(
            Settings.load(**given),
            files,
            dataset,
            options=read_options,
            workers=workers,
            restart=restart,
            speed=speed,
            on_progress=show,
            on_rejection=set_aside,
        )
    set_aside.close("`sidewatch rejected` lists the first, and counts the rest.")
    if summary.skipped:
        say(f"Skipped {summary.skipped:,} records that an earlier run read. --restart reads them.")
    reading.print_tally(summary, output_format, dataset=dataset, skipped=summary.skipped)


@click.command("filter")
@reading.files
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    default="-",
    help="Compressed if it ends in .gz, .bz2, .xz or .zst.  [default: standard output]",
)
@reading.workers
@options.period
@options.vocabulary
@reading.layout
def filter_(files: tuple[str, ...], output: Path, workers: int | None, **given: Any) -> None:
    """Write the posts that may be medical to a smaller file, as JSON lines.

    The file holds the posts' own ids, authors and words, and replays to the same counts.
    """
    from sidewatch.agents.local.filter import filter_dumps
    from sidewatch.settings import Settings

    read_options = reading.take_read_options(given)
    set_aside = reading.RejectionLog()
    with progress(" records") as bar:
        tally = filter_dumps(
            Settings.load(**given),
            files,
            output,
            options=read_options,
            workers=workers,
            on_progress=lambda so_far: bar.update(so_far.records - bar.n),
            on_rejection=set_aside,
        )
    set_aside.close()
    say(f"Kept {tally.relevant:,} of {tally.posts:,} posts.")


COMMANDS = [read, replay, filter_]
