"""Watch public posts for drug-safety and disease signals."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sidewatch.agents.local.texts import analyze as analyze
    from sidewatch.desk.cases.corrections import Correction as Correction
    from sidewatch.desk.cases.unstored import listing as listing
    from sidewatch.errors import SidewatchError as SidewatchError
    from sidewatch.monitor import Monitor as Monitor
    from sidewatch.records import AccountRemoval as AccountRemoval
    from sidewatch.records import Analysis as Analysis
    from sidewatch.records import Deletion as Deletion
    from sidewatch.records import Observation as Observation
    from sidewatch.records import Post as Post
    from sidewatch.records import Signal as Signal
    from sidewatch.streams.dumps import read_events as read_events

# Imported on first use, since the command line starts here too and `--help` needs none of them.
_HOMES = {
    "analyze": "agents.local.texts",
    "Correction": "desk.cases.corrections",
    "listing": "desk.cases.unstored",
    "Monitor": "monitor",
    "read_events": "streams.dumps",
    "SidewatchError": "errors",
    **dict.fromkeys(
        ("AccountRemoval", "Analysis", "Deletion", "Observation", "Post", "Signal"), "records"
    ),
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
