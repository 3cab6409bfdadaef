"""The SQL views that the web page and Grafana both read.

They hold no post text, no hash and no secret, so a dashboard's role may be given all of them and
nothing else. Those over large tables are plain projections, so that filters reach the indexes.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Connection,
    CreateView,
    Select,
    Table,
    func,
    inspect,
    select,
    text,
)

from sidewatch.records import Span
from sidewatch.storage.alerts import outbox
from sidewatch.storage.db import heartbeats as beats
from sidewatch.storage.db import schema
from sidewatch.storage.db.filters import repeats_no_pair
from sidewatch.storage.signals import conversations, detection, pairs, status
from sidewatch.storage.signals.episodes import signal_milestones as _milestones
from sidewatch.storage.signals.episodes import signals as _signals

_VIEWS: list[CreateView] = []


def create_views(connection: Connection) -> None:
    for view in _VIEWS:
        connection.execute(view)


def drop_views(connection: Connection) -> None:
    """Those of whichever release made the store."""
    quote = connection.dialect.identifier_preparer.quote
    for name in inspect(connection).get_view_names():
        if name.startswith("sw_"):
            connection.execute(text(f"DROP VIEW {quote(name)}"))


def _view(name: str, query: Select[*tuple[Any, ...]]) -> Table:
    _VIEWS.append(CreateView(query, f"sw_{name}"))
    return _VIEWS[-1].table


def _with_subject(table: Table) -> Select[*tuple[Any, ...]]:
    subject = schema.series.c["kind", "concept", "name", "drug", "effect", "country"]
    return select(table, *subject).join(schema.series, schema.series.c.id == table.c.series_id)


datasets = _view(
    "datasets",
    select(
        *schema.datasets.c["id", "name", "live"],
        *detection.detections.c["judged_until", "judging", "note"],
    ).outerjoin(detection.detections, detection.detections.c.dataset_id == schema.datasets.c.id),
)
# Slices have a view of their own, so that a query that knows nothing of them counts no post twice.
_series = select(schema.series, (~repeats_no_pair(schema.series)).label("grouped_pair"))
series = _view("series", _series.where(schema.series.c.country == ""))
country_series = _view("country_series", _series.where(schema.series.c.country != ""))
COUNTS: dict[Span, Table] = {
    span: _view(table.name, select(*table.c["series_id", "bucket", "dataset_id", *schema.FIGURES]))
    for span, table in schema.COUNTS.items()
}
VOLUME: dict[Span, Table] = {
    span: _view(table.name, select(table)) for span, table in schema.VOLUME.items()
}
RELEVANT: dict[Span, Table] = {
    span: _view(table.name, select(table)) for span, table in schema.RELEVANT.items()
}
block_counts = _view("block_counts", select(schema.block_counts))
daily_bands = _view("daily_bands", select(detection.daily_bands))
signals = _view(
    "signals", _with_subject(_signals).add_columns(_signals.c.closed_at.is_(None).label("open"))
)
busy_conversations = _view("busy_conversations", select(conversations.busy_conversations))
judging = _view("judging", status.JUDGING)
milestones = _view("milestones", select(_milestones))
pair_statistics = _view("pair_statistics", _with_subject(pairs.pair_statistics))

heartbeats = _view("heartbeats", select(schema.heartbeats))
silences = _view("silences", select(beats.silences))
deliveries = _view("deliveries", outbox.DELIVERIES)
sources = _view(
    "sources",
    select(
        *schema.observations.c["dataset_id", "source"],
        func.min(schema.observations.c.started_at).label("observed_since"),
        func.max(schema.observations.c.ended_at).label("observed_until"),
    ).group_by(*schema.observations.c["dataset_id", "source"]),
)
rejections = _view(
    "rejections",
    select(
        *schema.rejections.c["dataset_id", "source", "cause"],
        func.sum(schema.rejections.c.records).cast(BigInteger).label("records"),
    ).group_by(*schema.rejections.c["dataset_id", "source", "cause"]),
)

VIEW_NAMES = tuple(view.table.name for view in _VIEWS)
