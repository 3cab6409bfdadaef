"""A signal with everything behind it, to file or to pass on."""

from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import Any, TextIO

import msgspec
from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Connection

from sidewatch.buckets import DAY, floor
from sidewatch.desk.phrases import telling_phrases
from sidewatch.files.saving import saving
from sidewatch.files.spreadsheets import write_csv as write_rows
from sidewatch.records import Signal
from sidewatch.storage.counts.curves import Period, read_curve
from sidewatch.storage.db.datasets import Dataset
from sidewatch.storage.posts.evidence import Evidence, read_evidence
from sidewatch.storage.signals.episodes import find_signal, series_ids
from sidewatch.storage.signals.triage import Decision, read_trail

CAVEAT = "A social-media signal is a lead for review, not evidence of cause."
SIMULATED = "These posts are simulated, and say nothing about any real drug or disease."
_DAYS_BEFORE = 28

_COLUMNS = (
    *("signal", "record", "time", "dataset", "kind", "name", "start", "end", "driver", "measure"),
    *("observed", "expected", "limit", "posts", "authors", "reports", "serious", "coverage"),
    *("status", "who", "why", "report", "adr", "voice", "text", "link"),
    *("country", "conversations", "known", "phrases"),
)


class SignalExport(Struct, frozen=True):
    dataset: str
    signal: Signal
    reason: str
    phrases: list[str]
    days: list[dict[str, Any]]
    """The series' counts and band on each observed day, from four weeks before the signal."""
    trail: list[Decision]
    evidence: list[Evidence]
    """The posts whose text is still kept, oldest first."""
    caveat: str


def gather_export(connection: Connection, signal_id: str) -> SignalExport:
    dataset, signal = find_signal(connection, signal_id)
    since = min(signal.start, signal.window_start)
    until = max(signal.end, signal.window_end)
    evidence = read_evidence(
        connection, dataset, signal.concept, since, until, limit=None, country=signal.country
    )
    days = list(_days(connection, dataset, signal))
    trail = read_trail(connection, signal.id)
    phrases = telling_phrases(connection, dataset, signal)
    caveat = f"{SIMULATED} {CAVEAT}" if dataset.simulated else CAVEAT
    return SignalExport(
        dataset.name, signal, signal.reason, phrases, days, trail, evidence[::-1], caveat
    )


def save_export(export: SignalExport, path: Path, file_format: str | None = None) -> None:
    """As "csv" or "json". Left out, the format is CSV for a .csv file and JSON for any other."""
    as_csv = (file_format or path.suffix.lower().lstrip(".")) == "csv"
    text = StringIO(newline="")
    (write_csv if as_csv else write_json)(export, text)
    with saving(path) as file:
        # Without the byte-order mark, Excel misreads every accent and emoji.
        file.write(text.getvalue().encode("utf-8-sig" if as_csv else "utf-8"))


def write_json(export: SignalExport, file: TextIO) -> None:
    file.write(msgspec.json.format(msgspec.json.encode(export)).decode() + "\n")


def write_csv(export: SignalExport, file: TextIO) -> None:
    """One table, whose `record` column says what each row is."""
    write_rows(({**row, "signal": export.signal.id} for row in _records(export)), _COLUMNS, file)


def _days(connection: Connection, dataset: Dataset, signal: Signal) -> Iterator[dict[str, Any]]:
    since = signal.start - _DAYS_BEFORE * DAY
    until = floor(signal.closed_at or signal.end, DAY) + DAY
    [series_id] = series_ids(connection, dataset, [signal]).values()
    for day in read_curve(connection, dataset, series_id, "day", Period(since, until)):
        if day.posts is not None:
            yield {
                "time": day.bucket,
                "coverage": day.observed,
                **{name: getattr(day, name) for name in ("posts", "reports", "serious")},
                "measure": signal.measure,
                "observed": day.reports if signal.measure == "reports" else day.texts,
                "expected": getattr(day, f"{signal.measure}_expected"),
                "limit": getattr(day, f"{signal.measure}_limit"),
            }


def _records(export: SignalExport) -> Iterator[dict[str, Any]]:
    signal = export.signal
    summary = {"record": "signal", "time": signal.raised_at, "dataset": export.dataset}
    summary["phrases"] = "; ".join(export.phrases)
    yield (
        asdict(signal)
        | summary
        | {"status": signal.triage, "why": f"{export.reason} {export.caveat}"}
    )
    for milestone in signal.history:
        yield asdict(milestone) | {"record": milestone.what, "time": milestone.at}
    for decision in export.trail:
        yield asdict(decision) | {"record": "triage", "time": decision.at}
    for day in export.days:
        yield day | {"record": "day"}
    for post in export.evidence:
        yield asdict(post.analysis) | asdict(post) | {"record": "post", "time": post.created_at}
