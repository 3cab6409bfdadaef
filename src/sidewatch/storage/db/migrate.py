"""Bring a database's schema up to this version's. Migrations only go forward."""

from pathlib import Path

from sqlalchemy import Connection, func, inspect, select, text

from sidewatch.errors import SidewatchError

HEAD = "0002"
_LOCK = int.from_bytes(b"sw-ddl")


def current_revision(connection: Connection) -> str | None:
    if not connection.dialect.has_table(connection, "sidewatch_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM sidewatch_version"))
    return revision


def refuse_newer(revision: str | None) -> None:
    if revision and revision > HEAD:
        raise SidewatchError("This store was made by a newer Sidewatch. Upgrade to open it.")


def upgrade(connection: Connection) -> None:
    """Of several processes that start at once, one migrates and the rest wait for it."""
    # Alembic is slow to import, and nearly every run finds the schema up to date.
    from alembic import command
    from alembic.config import Config

    from sidewatch.storage.db.grants import read_grants, restore_grants
    from sidewatch.storage.db.views import create_views, drop_views

    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
    revision = current_revision(connection) or ""
    if revision == HEAD:
        return
    refuse_newer(revision)
    # A server's database may well be shared, but a file is one program's.
    if (
        not revision
        and connection.dialect.name == "sqlite"
        and inspect(connection).get_table_names()
    ):
        raise SidewatchError(f"{connection.engine.url.database} is another program's database.")
    config = Config(attributes={"connection": connection})
    folder = Path(__file__).with_name("migrations")
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    # Views hold no data, so migrations leave them out, and they always follow today's tables.
    grants = read_grants(connection)
    drop_views(connection)
    command.upgrade(config, HEAD)
    create_views(connection)
    restore_grants(connection, grants)
