"""Whose fault an error is: the message's, the store's or the worker's."""

import re

from sqlalchemy.exc import DataError

from sidewatch.errors import SidewatchError
from sidewatch.storage.db.store import StoreError

_PAST_A_LIMIT = "54"  # A class of PostgreSQL's error codes.
# How torch, its CUDA libraries and ONNX Runtime say so. They have no error class in common.
_OUT_OF_MEMORY = re.compile(
    r"CUDA (error: )?out of memory|CU[A-Z]+_STATUS_ALLOC_FAILED|can't allocate memory"
    r"|Failed to allocate memory|std::bad_alloc"
)


def is_store_away(error: BaseException) -> bool:
    """It is down, or locked. Trying again will do."""
    return isinstance(error, StoreError) and not _refused_a_value(error)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY.search(str(error)))


def cause_to_show(error: Exception) -> str:
    """Another library's words might quote a post, so only Sidewatch's own are shown."""
    if isinstance(error, StoreError):
        return "The store refused one of its values."
    if isinstance(error, SidewatchError):
        return str(error)
    return f"Ingesting it raised {type(error).__name__}."


def _refused_a_value(error: StoreError) -> bool:
    code = getattr(getattr(error.__cause__, "orig", None), "sqlstate", None) or ""
    return isinstance(error.__cause__, DataError) or code.startswith(_PAST_A_LIMIT)
