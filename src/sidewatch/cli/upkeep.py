"""`backup`, `restore`, `delete-dataset` and `tick`: the commands that look after the store."""

from datetime import UTC, datetime
from pathlib import Path

import click

from sidewatch.cli import options
from sidewatch.cli.opening import open_store
from sidewatch.cli.output import say


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@options.db
def backup(file: Path, db: str | None) -> None:
    """Copy the store, as it stands at one moment, to FILE.

    FILE is a SQLite store whichever kind the original is. The hashing key is not in it.
    """
    from sidewatch.desk.upkeep import back_up
    from sidewatch.settings import Settings

    back_up(Settings.load(db=db).db, file)
    say(f"Wrote {file}. Back up the hashing key too, apart from it.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options.db
def restore(file: Path, db: str | None) -> None:
    """Fill a new file or an empty PostgreSQL database from the backup FILE."""
    from sidewatch.desk import upkeep
    from sidewatch.settings import Settings

    upkeep.restore(file, Settings.load(db=db).db)
    say(f"Restored {file}.")


@click.command("delete-dataset")
@click.argument("name")
@options.db
@click.option("--yes", is_flag=True, help="Do not ask first.")
def delete_dataset(name: str, db: str | None, yes: bool) -> None:
    """Delete the dataset NAME, with its posts, counts, signals, triage and cases.

    Stop whatever feeds it first, or it will be made anew.
    """
    from sidewatch.desk import upkeep
    from sidewatch.storage.db.datasets import find_dataset

    store, _ = open_store(db=db)
    with store.read() as connection:
        find_dataset(connection, name)
    if not yes:
        click.confirm(f"Delete {name} from {store.name} for good?", abort=True, err=True)
    upkeep.delete_dataset(store, name)
    say(f"Deleted {name}.")


@click.command()
@options.db
def tick(db: str | None) -> None:
    """Look for silent collectors and deliver what is due, once.

    `watch` and `worker` do this all the time, and judge the counts too. Run this from cron to
    hear of it when they have stopped. It fails while any message cannot be delivered.
    """
    from sidewatch.alerts.subscribing import list_subscriptions
    from sidewatch.errors import SidewatchError
    from sidewatch.pipeline.judging.tick import check_on

    store, settings = open_store(db=db)
    check_on(store, settings, datetime.now(UTC))
    stuck = [one for one in list_subscriptions(store) if one.error and one.pending + one.failed]
    if stuck:
        raise SidewatchError(" ".join(f"{one.to} ({one.id}): {one.error}." for one in stuck))


COMMANDS = [backup, restore, delete_dataset, tick]
