"""Open the store that a command names."""

from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from sidewatch.monitor import Monitor


def open_monitor(**given: Any) -> "Monitor":
    """It is closed when the command ends."""
    from sidewatch.monitor import Monitor

    return click.get_current_context().with_resource(Monitor(**given))
