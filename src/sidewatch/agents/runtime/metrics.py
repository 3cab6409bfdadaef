"""Every Prometheus metric of the long-running commands."""

from prometheus_client import Counter, Gauge, Histogram

from sidewatch.records import Tally
from sidewatch.storage.alerts.outbox import backlog
from sidewatch.storage.db.store import Store

_SECONDS = (0.05, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 5, 15, 60, 300)

records = Counter("sidewatch_records", "Records made safe, by kind.", ["source", "kind"])
relevant_posts = Counter("sidewatch_relevant_posts", "Posts that passed the gate.", ["source"])
other_language_posts = Counter(
    "sidewatch_other_language_posts", "Posts marked as not English.", ["source"]
)
source_lag = Gauge(
    "sidewatch_source_lag_seconds", "How far a source's cursor is behind the clock.", ["source"]
)
outages = Counter("sidewatch_source_outages", "Connections that failed or broke.", ["source"])
queued_events = Gauge("sidewatch_queued_events", "Events read and not yet passed on.")
latency = Histogram(
    "sidewatch_latency_seconds",
    "From the arrival of a batch's first event until this process is done with the batch.",
    buckets=_SECONDS,
)
outbox = Gauge("sidewatch_outbox_notifications", "Notifications not delivered.", ["state"])
not_judging = Gauge(
    "sidewatch_not_judging", "1 while a live dataset cannot be judged.", ["dataset", "cause"]
)
unread_messages = Gauge(
    "sidewatch_unread_messages", "Messages in Kafka that no worker has stored yet.", ["topic"]
)
dead_letters = Gauge("sidewatch_dead_letters", "Messages waiting to be re-driven or discarded.")
set_aside_messages = Counter("sidewatch_set_aside_messages", "Messages made dead letters here.")
partitions = Gauge("sidewatch_partitions", "The partitions that this worker reads.")
leading = Gauge("sidewatch_leading", "1 in the worker that leads the cluster.")


def count_records(source: str, tally: Tally) -> None:
    for kind in ("posts", "reposts", "notices", "rejected"):
        records.labels(source, kind).inc(getattr(tally, kind))
    relevant_posts.labels(source).inc(tally.relevant)
    other_language_posts.labels(source).inc(tally.other_language)


def measure_outbox(store: Store) -> None:
    with store.read() as connection:
        waiting = backlog(connection)
    for state in ("pending", "failing", "failed"):
        outbox.labels(state).set(getattr(waiting, state))
