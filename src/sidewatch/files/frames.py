"""Lists of results that can become pandas or Polars frames."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, is_dataclass
from datetime import date, datetime
from importlib import import_module
from typing import Any, TypeVar

import msgspec

from sidewatch.errors import SidewatchError

Record = TypeVar("Record")


class Results(list[Record]):
    """A plain list of records. As a frame, each is a row and each of its fields a column."""

    def __init__(self, records: Iterable[Record] = (), columns: Sequence[str] = ()) -> None:
        super().__init__(records)
        self._columns = columns  # For a frame with no rows

    def to_dicts(self) -> list[dict[str, Any]]:
        dicts: list[dict[str, Any]] = msgspec.to_builtins(
            list(self), builtin_types=(date, datetime)
        )
        return dicts

    def to_pandas(self) -> Any:
        return _library("pandas").DataFrame(self.to_dicts() or dict.fromkeys(self._columns, ()))

    def to_polars(self) -> Any:
        rows: Any = self.to_dicts() or {column: [] for column in self._columns}
        # Every row is looked at, since a column may well be empty in the first hundred.
        return _library("polars").DataFrame(rows, infer_schema_length=None)


def results_of(kind: type[Record], records: Iterable[Record]) -> Results[Record]:
    if not is_dataclass(kind):
        # `pandas.DataFrame(results)` finds the fields of dataclasses only. This adds no method.
        dataclass(kind, init=False, repr=False, eq=False, match_args=False)
    return Results(records, getattr(kind, "__struct_fields__", ()))


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise SidewatchError(f"This needs {name}. Run: pip install {name}") from error
