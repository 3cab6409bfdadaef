"""Commands that look after the store."""

from pathlib import Path

import click

from sidewatch.cli import options
from sidewatch.settings import Settings


@click.command(short_help="Copy the store to a new file, even while it is in use.")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@options.db
def backup(file: Path, db: str | None) -> None:
    """Copy the store, as it stands at one moment, to FILE.

    FILE is a SQLite store whichever kind the original is. The hashing key is not in it.
    """
    from sidewatch.desk.upkeep import back_up

    back_up(Settings.load(db=db).db, file)
    click.echo(f"Wrote {file}. Back up the hashing key too, apart from it.", err=True)


@click.command(short_help="Make a new store from a backup.")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options.db
def restore(file: Path, db: str | None) -> None:
    """Fill a new file or an empty PostgreSQL database from the backup FILE."""
    from sidewatch.desk import upkeep

    upkeep.restore(file, Settings.load(db=db).db)
    click.echo(f"Restored {file}.", err=True)


@click.command("delete-dataset", short_help="Delete a dataset and all that belongs to it.")
@click.argument("name")
@options.db
@click.option("--yes", is_flag=True, help="Do not ask first.")
def delete_dataset(name: str, db: str | None, yes: bool) -> None:
    """Delete the dataset NAME, with its posts, counts, signals, triage and cases.

    Stop whatever feeds it first, or it will be made anew.
    """
    from sidewatch.desk import upkeep
    from sidewatch.storage.db.datasets import find_dataset
    from sidewatch.storage.db.store import Store

    with Store(Settings.load(db=db).db, create=False) as store:
        with store.read() as connection:
            find_dataset(connection, name)
        if not yes:
            click.confirm(f"Delete {name} from {store.name} for good?", abort=True, err=True)
        upkeep.delete_dataset(store, name)
    click.echo(f"Deleted {name}.", err=True)


COMMANDS = backup, restore, delete_dataset
