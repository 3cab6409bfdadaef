"""`demo`."""

import shlex
from pathlib import Path

import click

from sidewatch.cli.output import print_rows, say
from sidewatch.cli.signal_table import print_events


@click.command()
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="sidewatch-demo",
    show_default=True,
    help="The folder for its posts, store and report.",
)
def demo(output: Path) -> None:
    """Replay six simulated weeks through the real model, and show what it finds."""
    from sidewatch.demo import REPORT, STORE, open_monitor, write_posts

    say("Replaying six simulated weeks. Every post is model-written, and every rise is made up.")
    with open_monitor(output) as monitor:
        tally = monitor.replay(write_posts(output))
        say(f"{tally.posts:,} posts, of which {tally.relevant:,} passed the gate to the model.")
        for kind in ("drug", "class", "symptom", "disease", "syndrome", "pair"):
            click.echo()
            top = monitor.counts(kind=kind, top=5)
            rows = [{kind: c.name, "posts": c.posts, "reports": c.reports} for c in top]
            print_rows(rows, "table", (kind, "posts", "reports"))
        click.echo("\nSignals")
        print_events(monitor.signals())
        monitor.report(output / REPORT)

    db = shlex.quote(str(output / STORE))
    say(
        "\nPlanted: reports of nightmares on montelukast, reports of hair loss spread across the\n"
        "GLP-1 drugs, flu-like illness in Portugal, and news of measles.\n"
        "Planted to raise nothing: a day without collection, and one text from 60 accounts.\n\n"
        "Try next:\n"
        f"  sidewatch serve --db {db} --open\n"
        f"  sidewatch evidence singulair nightmares --db {db}\n"
        f"  sidewatch counts GLP-1 --top 5 --db {db}\n"
        f"  sidewatch counts flu-like --country PT --db {db}\n"
        "  sidewatch analyze --text 'day 3 on zoloft and I cannot sleep'\n"
        "  sidewatch replay YOUR_DUMP\n\n"
        f"The HTML report, with its map, is {output / REPORT}"
    )


COMMANDS = [demo]
