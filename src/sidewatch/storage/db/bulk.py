"""Read and write many rows at once, on either database."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from operator import itemgetter
from typing import Any, Literal

import msgspec
from more_itertools import chunked
from sqlalchemy import (
    ARRAY,
    JSON,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Float,
    LargeBinary,
    Select,
    Table,
    Text,
    any_,
    bindparam,
    cast,
    column,
    func,
    literal,
    select,
    tuple_,
)
from sqlalchemy.dialects import postgresql, sqlite

from sidewatch.storage.db.types import Time

Rows = Sequence[Mapping[str, Any]]
"""All with the same keys."""

_OnConflict = Literal["fail", "skip", "overwrite", "add"]
_MOST_AT_ONCE = 10_000
_SQLITE = sqlite.dialect(paramstyle="qmark")


def insert_rows(connection: Connection, table: Table, rows: Rows) -> None:
    _insert(connection, table, rows, "fail")


def insert_missing(connection: Connection, table: Table, rows: Rows) -> None:
    """Insert the rows whose keys are new."""
    _insert(connection, table, rows, "skip")


def upsert_rows(connection: Connection, table: Table, rows: Rows) -> None:
    """Insert the rows, overwriting the given columns of any with the same primary key.

    No two of them may share a key.
    """
    _insert(connection, table, rows, "overwrite")


def add_to_rows(connection: Connection, table: Table, rows: Rows) -> None:
    """As `upsert_rows`, but the given numbers are added to those that are stored."""
    _insert(connection, table, rows, "add")


def select_among(
    connection: Connection,
    query: Select[*tuple[Any, ...]],
    column: ColumnElement[Any],
    values: Iterable[Any],
) -> Iterator[Any]:
    """The query's rows where `column` is among `values`, however many those are."""
    for among in _among(connection, column, values):
        yield from connection.execute(query.where(among)).all()


def delete_among(
    connection: Connection, column: Column[Any], values: Iterable[Any], *also: ColumnElement[bool]
) -> None:
    for among in _among(connection, column, values):
        connection.execute(column.table.delete().where(among, *also))


def delete_by_key(
    connection: Connection, table: Table, rows: Rows, *also: ColumnElement[bool]
) -> None:
    """Delete the rows that have the primary keys of these."""
    key, delete = table.primary_key.columns, table.delete().where(*also)
    for some in chunked(rows, _MOST_AT_ONCE):
        if connection.dialect.name == "sqlite":
            connection.execute(delete.where(*(part == bindparam(part.name) for part in key)), some)
        else:
            listed = tuple_(*key).in_(_from_json(table, key.keys()))
            connection.execute(delete.where(listed), {"rows": _as_json(table, some)})


def _among(
    connection: Connection, column: ColumnElement[Any], values: Iterable[Any]
) -> Iterator[ColumnElement[bool]]:
    for some in chunked(values, _MOST_AT_ONCE):
        if connection.dialect.name == "sqlite":
            yield column.in_(some)
        else:
            yield column == any_(literal(some, ARRAY(column.type, dimensions=1)))


def _insert(connection: Connection, table: Table, rows: Rows, on_conflict: _OnConflict) -> None:
    if not rows:
        return
    if connection.dialect.name == "sqlite":
        # Converting whole columns takes a third of the time that SQLAlchemy takes row by row.
        sql, order = _sqlite_statement(table, tuple(rows[0]), on_conflict)
        columns = (_sqlite_values(table.c[name], rows) for name in order)
        connection.exec_driver_sql(sql, list(zip(*columns, strict=True)))
        return
    statement = _statement(connection.dialect.name, table, tuple(rows[0]), on_conflict)
    # One JSON document loads as fast as COPY does, and unlike COPY it can settle conflicts.
    for some in chunked(rows, _MOST_AT_ONCE):
        connection.execute(statement, {"rows": _as_json(table, some)})


@cache
def _statement(
    dialect: str, table: Table, names: tuple[str, ...], on_conflict: _OnConflict
) -> sqlite.Insert | postgresql.Insert:
    insert = (
        sqlite.insert(table)
        if dialect == "sqlite"
        else postgresql.insert(table).from_select(names, _from_json(table, names))
    )
    if on_conflict == "fail":
        return insert
    if on_conflict == "skip":
        return insert.on_conflict_do_nothing()
    changes = {
        name: insert.excluded[name] + table.c[name]
        if on_conflict == "add"
        else insert.excluded[name]
        for name in names
        if not table.c[name].primary_key
    }
    return insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes)


@cache
def _sqlite_statement(
    table: Table, names: tuple[str, ...], on_conflict: _OnConflict
) -> tuple[str, Sequence[str]]:
    statement = _statement("sqlite", table, names, on_conflict)
    compiled = statement.compile(dialect=_SQLITE, column_keys=names)
    return str(compiled), compiled.positiontup or ()


def _sqlite_values(column: Column[Any], rows: Rows) -> Iterable[Any]:
    if column.name not in rows[0]:
        return [getattr(column.default, "arg", None)] * len(rows)
    values = map(itemgetter(column.name), rows)
    convert = column.type.dialect_impl(_SQLITE).bind_processor(_SQLITE)
    return map(convert, values) if convert and not isinstance(column.type, Boolean) else values


def _as_json(table: Table, rows: Rows) -> str:
    """JSON has no infinity, and PostgreSQL's text no NUL."""
    awkward = [name for name in rows[0] if isinstance(table.c[name].type, Float | Text)]
    if awkward:
        rows = [
            {
                **row,
                **{n: str(row[n]).replace("\0", "\ufffd") for n in awkward if row[n] is not None},
            }
            for row in rows
        ]
    return msgspec.json.encode(rows).decode()


def _from_json(table: Table, names: Sequence[str]) -> Select[*tuple[Any, ...]]:
    types = {name: table.c[name].type for name in names}
    fields = (column(n, Text if isinstance(t, LargeBinary) else t) for n, t in types.items())
    document = cast(bindparam("rows", type_=Text), JSON)
    rows = func.json_to_recordset(document).table_valued(*fields).render_derived(with_types=True)

    def value(name: str) -> ColumnElement[Any]:
        if isinstance(types[name], LargeBinary):
            return func.decode(rows.c[name], "base64")
        if isinstance(types[name], Time):
            return func.date_trunc("second", rows.c[name])
        return rows.c[name]

    return select(*map(value, names))
