"""Failures that a user can mend, told in one line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class SidewatchError(Exception):
    """The message names the cause and, where there is one, the remedy."""


class SidewatchWarning(UserWarning):
    """The work goes on, but the user may have meant something else."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SidewatchError(
            f"This needs {error.name}, from the '{extra}' extra. "
            f"In Sidewatch's folder, run: pip install '.[{extra}]'"
        ) from error


@contextmanager
def needs_utf8(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise SidewatchError(f"{path} is not UTF-8 text. Save it as that.") from None
