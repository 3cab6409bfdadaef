"""The embedded runner for events that a Python program brings itself."""

from collections.abc import Iterable
from datetime import UTC, datetime

from more_itertools import chunked
from msgspec.structs import asdict

from sidewatch.errors import SidewatchError
from sidewatch.pipeline.intake.analyser import Analyser
from sidewatch.pipeline.intake.ingest import ingest
from sidewatch.pipeline.intake.screening import Screen
from sidewatch.pipeline.judging.rollup import roll_up
from sidewatch.records import Event, Tally
from sidewatch.settings import Settings
from sidewatch.storage.db.store import Store

_EVENTS_PER_BATCH = 2_000
_TIMES = ("created_at", "edited_at", "start", "end")
_IDS = ("id", "author", "thread")
_CONTEXT = ("about", "community", "language", "country", "location")
_OPTIONAL = ("edited_at", "author", "thread", *_CONTEXT)


class Feed:
    def __init__(self, settings: Settings, dataset: str, *, live: bool) -> None:
        self._settings = settings
        self._dataset = dataset
        self._screen = Screen(settings, dataset, live=live)
        self._analyser = Analyser(settings)

    def ingest(self, store: Store, events: Iterable[Event]) -> Tally:
        tally = Tally()
        for some in chunked(map(_checked, events), _EVENTS_PER_BATCH):
            batch = self._screen(some)
            ingest(store, self._analyser, batch, self._settings, datetime.now(UTC))
            tally += batch.tally
        roll_up(store, self._dataset)
        return tally


def _checked(event: Event) -> Event:
    if not isinstance(event, Event):
        raise TypeError(f"Expected an event such as sidewatch.Post, not {type(event).__name__}")
    for field, value in asdict(event).items():
        if value is None and field in _OPTIONAL:
            continue
        if field in _TIMES and not getattr(value, "tzinfo", None):
            raise SidewatchError(f"An event's {field} must be a datetime with a time zone.")
        needs_text = field in ("text", *_CONTEXT) and not isinstance(value, str)
        if needs_text or (field in _IDS and _is_a_gap(value)):
            wanted = "a string or None" if field in _OPTIONAL else "a string"
            raise SidewatchError(
                f"An event's {field} must be {wanted}, not {type(value).__name__}."
            )
    return event


def _is_a_gap(value: object) -> bool:
    """A data frame's NaN and NA would hash as one post, one author or one conversation."""
    return value is None or isinstance(value, float) or type(value).__name__ == "NAType"
