"""Copy a whole store as it stands at one moment, while others go on writing to it."""

from pathlib import Path

from sqlalchemy import Connection, Table, exists, func, select

from sidewatch.storage.db.bulk import insert_rows
from sidewatch.storage.db.store import Store


def copy_file(source: Store, target: Path) -> None:
    """From SQLite, in whatever format it is. Nothing that was deleted goes along."""
    target.touch(0o600)
    with source.read() as connection:
        # It cannot run in a transaction, and is one by itself.
        connection.execution_options(bare=True).exec_driver_sql("VACUUM INTO ?", (str(target),))


def copy_rows(source: Store, target: Store, tables: list[Table]) -> None:
    """Between any two stores of today's format. The target gets all of it, or nothing."""
    with source.read() as reading, target.write(patient=True) as writing:
        for table in tables:
            rows = reading.execute(select(table).execution_options(yield_per=5_000))
            for page in rows.mappings().partitions():
                insert_rows(writing, table, [dict(row) for row in page])
            _resume_numbering(writing, table)


def is_empty(connection: Connection, tables: list[Table]) -> bool:
    return not any(connection.scalar(select(exists().select_from(table))) for table in tables)


def _resume_numbering(connection: Connection, table: Table) -> None:
    if (
        connection.dialect.name == "postgresql"
        and (column := table.autoincrement_column) is not None
    ):
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(select(func.setval(sequence, func.max(column))))
