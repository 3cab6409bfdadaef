"""Open the store that a command names. It is closed when the command ends."""

from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from sidewatch.monitor import Monitor
    from sidewatch.settings import Settings
    from sidewatch.storage.db.store import Store


def take_settings(given: dict[str, Any]) -> dict[str, Any]:
    """Remove the options that are settings from a command's keyword arguments."""
    from sidewatch.settings import Settings

    return {name: given.pop(name) for name in Settings.__struct_fields__ if name in given}


def open_monitor(given: dict[str, Any]) -> "Monitor":
    """It takes the dataset and the settings out of `given`, and leaves the other options."""
    from sidewatch.monitor import Monitor

    monitor = Monitor(dataset=given.pop("dataset", None), **take_settings(given))
    return click.get_current_context().with_resource(monitor)


def open_store(*, create: bool = False, **given: Any) -> tuple["Store", "Settings"]:
    from sidewatch.settings import Settings
    from sidewatch.storage.db.store import Store

    settings = Settings.load(**given)
    return click.get_current_context().with_resource(Store(settings.db, create=create)), settings
