"""Signals as the command line prints them: by event on screen, and one by one for programs."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from sidewatch.cli.output import print_rows, say

if TYPE_CHECKING:
    from sidewatch.records import Signal
    from sidewatch.storage.db.store import Store

_TABLE = (
    *("id", "name", "raised", "window", "observed", "expected", "limit"),
    *("conversations", "serious", "known", "driver", "state"),
)
_NAMES_SHOWN = 3
_EVENTS_EXPLAINED = 3


def print_events(found: Sequence["Signal"]) -> None:
    print_rows(_one_row_per_event(found), "table", _TABLE)


def explain_first_events(store: "Store", dataset: str | None, found: Sequence["Signal"]) -> None:
    for lead, *_ in _ranked_events(found)[:_EVENTS_EXPLAINED]:
        say(f"\n{lead.id}, {signal_name(lead)}: {explanation(store, dataset, lead)}")


def print_signals(
    store: "Store", dataset: str | None, found: Sequence["Signal"], output_format: str
) -> None:
    from msgspec.structs import asdict

    from sidewatch.records import Signal

    def row(signal: Signal) -> dict[str, Any]:
        lists = dict(zip(("phrases", "countries"), _details(store, dataset, signal), strict=True))
        cells = {key: "; ".join(its) for key, its in lists.items()}
        derived = {key: getattr(signal, key) for key in ("reason", "window", "priority")}
        return asdict(signal) | derived | (cells if output_format == "csv" else lists)

    # The newer columns come last, so that a program that counts columns is not thrown.
    newer = (
        *("country", "conversations", "not_english", "breadth", "known"),
        *("window", "priority", "phrases", "countries"),
    )
    columns = [field for field in Signal.__struct_fields__ if field not in ("history", *newer)]
    print_rows(map(row, found), output_format, [*columns, "reason", *newer])


def _details(store: "Store", dataset: str | None, signal: "Signal") -> tuple[list[str], list[str]]:
    """Its telling phrases and its main countries."""
    from sidewatch.desk.phrases import telling_phrases
    from sidewatch.storage.db.datasets import find_dataset
    from sidewatch.storage.signals.countries import main_countries

    with store.read() as connection:
        its = connection, find_dataset(connection, dataset), signal
        return telling_phrases(*its), main_countries(*its)


def explanation(store: "Store", dataset: str | None, signal: "Signal") -> str:
    from sidewatch.text.countries import country_name

    phrases, countries = _details(store, dataset, signal)
    sentences = [signal.reason]
    if countries and not signal.country:
        sentences.append(f"Mostly from or about: {', '.join(map(country_name, countries))}.")
    if phrases:
        sentences.append(f"What sets its posts apart: {', '.join(f'“{p}”' for p in phrases)}.")
    return " ".join(sentences)


def _ranked_events(found: Sequence["Signal"]) -> list[list["Signal"]]:
    """The most pressing first, each led by the signal that tells it best."""
    from more_itertools import map_reduce

    from sidewatch.records import prominence

    def rank(members: Sequence["Signal"]) -> tuple[int, datetime]:
        return max(s.priority for s in members), max(s.escalated_at or s.raised_at for s in members)

    events = map_reduce(sorted(found, key=prominence), lambda signal: signal.event).values()
    return sorted(events, key=rank, reverse=True)


def _one_row_per_event(found: Sequence["Signal"]) -> Iterator[dict[str, Any]]:
    for lead, *others in _ranked_events(found):
        hours = (lead.window_end - lead.window_start) // timedelta(hours=1)
        yield {column: getattr(lead, column, None) for column in _TABLE} | {
            "name": _event_name(lead, others),
            "raised": min(signal.raised_at for signal in (lead, *others)),
            "window": f"{hours} h" if hours <= 24 else f"{hours // 24} days",
            "limit": round(lead.limit),
            "state": _state(lead),
        }


def signal_name(signal: "Signal") -> str:
    from sidewatch.text.countries import country_name

    return f"{signal.name} in {country_name(signal.country)}" if signal.country else signal.name


def _event_name(lead: "Signal", others: Sequence["Signal"]) -> str:
    name = signal_name(lead)
    told = {(concept, None) for concept in (lead.concept, lead.drug, lead.effect)}
    more = [
        signal_name(s)
        for s in others
        if (s.concept, s.country) not in told and (s.breadth == 1 or s.concept == lead.concept)
    ]
    if len(more) > _NAMES_SHOWN:
        more[_NAMES_SHOWN - 1 :] = [f"{len(more) - _NAMES_SHOWN + 1} more"]
    return f"{name} (with {', '.join(more)})" if more else name


def _state(signal: "Signal") -> str:
    last_day = signal.end - timedelta(seconds=1)
    course = f"ended {last_day:%Y-%m-%d}" if signal.closed_at else "open"
    parts = (
        signal.escalated_at and f"escalated {signal.escalated_at:%Y-%m-%d}",
        "withdrawn" if signal.withdrawn else course,
        signal.triage != "new" and signal.triage,
    )
    return ", ".join(part for part in parts if part)
