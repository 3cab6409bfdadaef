"""`migrate`, `collect`, `worker` and `dead-letters`: the commands of the cluster."""

import sys
from typing import TYPE_CHECKING, Any

import click

from sidewatch.cli import options, reading
from sidewatch.cli.output import print_rows, progress, say
from sidewatch.cli.watch import SOURCES, service_options, source_options
from sidewatch.errors import SidewatchError, needs_extra

if TYPE_CHECKING:
    from sidewatch.streams.kafka.broker import Broker

# With no default, since a file in each process's own folder would split the counts unnoticed.
_shared_db = click.option(
    "--db",
    metavar="URL",
    envvar="SIDEWATCH_DB",
    show_envvar=True,
    required=True,
    help="The store that the whole cluster shares.",
)
_kafka = options.together(
    click.option(
        "--kafka", "kafka_servers", metavar="HOST:PORT,...", help="[default: 127.0.0.1:9092]"
    ),
    click.option(
        "--topic",
        "kafka_topic",
        metavar="NAME",
        help="What the topics' names start with.  [default: sidewatch]",
    ),
)


@click.command()
@options.db
def migrate(**given: Any) -> None:
    """Create the store's tables, or bring them up to date.

    With SIDEWATCH_READER_PASSWORD, it also sets up sidewatch_reader, the role for dashboards.
    """
    from sidewatch.settings import Settings
    from sidewatch.storage.db import roles, timescale
    from sidewatch.storage.db.store import Store

    settings = Settings.load(**given)
    with Store(settings.db) as store, store.write() as connection:
        if settings.reader_password:
            roles.grant_reader(connection, settings.reader_password)
        kind = ", on TimescaleDB" if timescale.hypertables(connection) else ""
    say(f"{store.name} is up to date{kind}.")
    if settings.reader_password:
        say(f"{roles.READER} may read its views.")


@click.command()
@click.argument("inputs", metavar="SOURCE... | FILE...", nargs=-1, required=True)
@_kafka
@_shared_db
@click.option("--dataset", metavar="NAME", help="[default: live; x for X; replay for files]")
@source_options
@service_options
@click.option("--wait", is_flag=True, help="Exit only once workers have stored the files.")
@reading.workers
@reading.speed
@options.output_format
@options.period
@options.vocabulary
@reading.layout
def collect(inputs: tuple[str, ...], dataset: str | None, output_format: str, **given: Any) -> None:
    """Send posts to Kafka, for workers to count.

    SOURCE is bluesky, mastodon or x, and is followed until Ctrl-C or SIGTERM. Anything else is a
    dump, as for replay: nobody is notified, and no post counts twice.
    """
    from msgspec.structs import astuple

    from sidewatch.agents.runtime.service import service
    from sidewatch.settings import Settings

    with needs_extra("cluster"):
        from sidewatch.agents.cluster import collector

    read_options = reading.take_read_options(given)
    pace = {name: given.pop(name) for name in ("wait", "workers", "speed")}
    sources = [name.lower() for name in inputs if name.lower() in SOURCES]
    if sources and len(sources) < len(inputs):
        raise click.UsageError("Give live sources or files, not both. For a file, write ./NAME.")
    if sources and any([*pace.values(), *astuple(read_options)]):
        raise click.UsageError("The options for reading files do not apply to live sources.")
    if "x" not in sources and (given["track"] or given["watch_list"]):
        raise click.UsageError("Only x takes a watch list.")
    settings = Settings.load(**given)
    if sources:
        with service(settings) as (stop, health):
            collector.collect_live(settings, sources, dataset, stop=stop, health=health)
        return

    dataset, set_aside = dataset or "replay", reading.RejectionLog()
    with progress(" records") as bar:
        tally = collector.collect_dumps(
            settings,
            inputs,
            dataset,
            options=read_options,
            on_progress=lambda so_far: bar.update(so_far.records - bar.n),
            on_rejection=set_aside,
            **pace,
        )
    set_aside.close("`sidewatch rejected` lists the first, and counts the rest.")
    reading.print_tally(tally, output_format, dataset=dataset)


@click.command()
@_kafka
@_shared_db
@service_options
@options.analyser
def worker(**given: Any) -> None:
    """Analyse and store what collectors send. Run one for each core or GPU.

    One of the workers also judges the counts and sends the alerts. Ctrl-C or SIGTERM stops it
    after the messages in hand.
    """
    from sidewatch.agents.runtime.service import service
    from sidewatch.settings import Settings

    with needs_extra("cluster"):
        from sidewatch.agents.cluster.worker import work

    settings = Settings.load(**given)
    with service(settings) as (stop, health):
        work(settings, stop=stop, health=health)


@click.group("dead-letters")
def dead_letters() -> None:
    """Inspect, send again or discard the messages that workers could not store."""


@dead_letters.command("list")
@_kafka
@options.output_format
def list_(output_format: str, **given: Any) -> None:
    """Show where each came from, and what was wrong."""
    with _broker(given) as broker:
        from sidewatch.agents.cluster.dead_letters import DeadLetter, read_dead_letters, waiting

        if not (ids := waiting(broker)):
            say("There are no dead letters.")
        letters = (letter for letter, _ in read_dead_letters(broker, ids))
        print_rows(letters, output_format, DeadLetter.__struct_fields__)


@dead_letters.command()
@click.argument("letter_id", metavar="ID", type=int)
@_kafka
def show(letter_id: int, **given: Any) -> None:
    """Write one message as it was sent. It may hold the masked text of posts."""
    with _broker(given) as broker:
        from sidewatch.agents.cluster.dead_letters import read_dead_letters, waiting

        if letter_id not in waiting(broker):
            raise SidewatchError(f"No dead letter has the id {letter_id}.")
        for _, message in read_dead_letters(broker, range(letter_id, letter_id + 1)):
            # Anybody's bytes could steer a terminal.
            sys.stdout.buffer.write(f"{message!r}\n".encode() if sys.stdout.isatty() else message)


@dead_letters.command()
@_kafka
def redrive(**given: Any) -> None:
    """Send them all to the workers again, once the cause is mended."""
    with _broker(given) as broker:
        from sidewatch.agents.cluster.dead_letters import redrive

        say(f"Sent {redrive(broker):,} again.")


@dead_letters.command()
@_kafka
@click.confirmation_option(prompt="Their posts will never be counted. Discard them all?")
def discard(**given: Any) -> None:
    """Delete them all for good."""
    with _broker(given) as broker:
        from sidewatch.agents.cluster.dead_letters import discard, waiting

        say(f"Discarded {discard(broker, waiting(broker)):,}.")


def _broker(given: dict[str, Any]) -> "Broker":
    from sidewatch.settings import Settings

    with needs_extra("cluster"):
        from sidewatch.streams.kafka.broker import Broker

    return Broker(Settings.load(**given))


COMMANDS = [migrate, collect, worker, dead_letters]
