"""Grafana's alert rules, contact point and policy. The rules read what the detector decided."""

from sidewatch.alerts.messages import FULL_WIDTH, MARKUP
from sidewatch.dashboards.grafana.panels import DATASOURCE, Json, target, uid_of
from sidewatch.dashboards.grafana.queries import IS_OVERDUE, SIGNAL_NAME

FOLDER = CONTACT_POINT = "Sidewatch"
GROUP = "sidewatch"
INTERVAL_SECONDS = 60
HEARTBEAT_PATIENCE_SECONDS = 300
MATCHERS = [["service", "=", "sidewatch"]]

# A signal alerts for a day after it is raised or escalates, and the policy repeats less often than
# that. So each turn is sent once, and no outage of Grafana or the database can revive an old one.
# What an archive or a source's backlog raised is history, and alerts nobody.
_OPEN_SIGNALS = f"""SELECT d.name AS dataset, s.event, s.id AS signal,
  translate({SIGNAL_NAME}, '{MARKUP}', '{FULL_WIDTH}') AS name,
  to_char(turn.at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI') AS since, s.observed::float8 AS value
FROM sw_signals s JOIN sw_datasets d ON d.id = s.dataset_id,
  LATERAL (SELECT coalesce(s.escalated_at, s.raised_at) AS at) turn
WHERE d.live AND s.open AND s.triage <> 'dismissed' AND turn.at > now() - interval '24 hours'
  AND turn.at > (SELECT min(observed_since) FROM sw_sources WHERE dataset_id = d.id)
  AND NOT EXISTS (SELECT FROM sw_judging WHERE dataset_id = d.id AND turn.at <= alerts_from)"""

_HEARTBEAT_AGE = """SELECT coalesce(
  (SELECT extract(epoch FROM now() - beat_at) FROM sw_heartbeats WHERE name = 'tick'),
  (SELECT 1e9 FROM sw_datasets WHERE live LIMIT 1),
  0)::float8 AS value"""

_SILENT_COLLECTORS = """SELECT d.name AS dataset, s.source, 1::float8 AS value
FROM sw_silences s JOIN sw_datasets d ON d.id = s.dataset_id
WHERE s.since > now() - interval '7 days'"""

# Not the note itself, whose changing figures would make a new alert of each minute.
_NOT_JUDGING = f"""SELECT j.dataset, CASE
    WHEN j.cause = 'outage' THEN 'its sources are down'
    WHEN j.cause = 'behind' OR {IS_OVERDUE} THEN 'judging has stopped or fallen behind'
    WHEN j.cause = 'restarted' THEN 'a change of model or sources has restarted its baseline'
    ELSE 'it is still gathering its first baseline' END AS why, 1::float8 AS value
FROM sw_judging j WHERE j.live AND (NOT j.judging OR {IS_OVERDUE})
  AND NOT coalesce(j.cause = 'outage' AND j.reached < now() - interval '7 days', false)"""

_FAILING_DELIVERIES = """SELECT subscription_id AS subscription, destination,
  count(*)::float8 AS value
FROM sw_deliveries WHERE state <> 'sent' AND attempts > 2 GROUP BY 1, 2"""


def rules(page: str) -> list[Json]:
    """In the form that provisioning files and the HTTP API share."""
    signal = _rule(
        "signal",
        "Open signal",
        _OPEN_SIGNALS,
        summary="{{ $labels.name }} is above its expected level in {{ $labels.dataset }}.",
        description="A signal is a lead for review, not evidence of cause. "
        f"Review it at {page}/signals/{{{{ $labels.signal }}}}",
    )
    heartbeat = _rule(
        "heartbeat",
        "Heartbeat missing",
        _HEARTBEAT_AGE,
        above=HEARTBEAT_PATIENCE_SECONDS,
        summary="Nothing is being judged: Sidewatch has stopped, or its database is out of reach.",
    )
    silence = _rule(
        "silence",
        "Collector silent",
        _SILENT_COLLECTORS,
        summary="Nothing is reaching {{ $labels.dataset }} from {{ $labels.source }}.",
    )
    delivery = _rule(
        "delivery",
        "Delivery failing",
        _FAILING_DELIVERIES,
        summary="Alerts are not reaching {{ $labels.destination }}.",
    )
    judging = _rule(
        "judging",
        "Not judging",
        _NOT_JUDGING,
        summary="No signal can be raised in {{ $labels.dataset }}: {{ $labels.why }}.",
    )
    # This one rule speaks for an outage of the database, while the others hold their state.
    heartbeat |= {"execErrState": "Alerting", "for": "2m"}
    return [signal, heartbeat, silence, judging | {"for": "5m"}, delivery]


def email_contact(addresses: str) -> Json:
    return {
        "uid": uid_of("email"),
        "type": "email",
        "settings": {"addresses": addresses},
        # "Resolved" would only mean that a signal is a day old.
        "disableResolveMessage": True,
    }


def route(contact_point: str | None) -> Json:
    """One message for each event. With no contact point, it goes to the default one."""
    return ({"receiver": contact_point} if contact_point else {}) | {
        "object_matchers": MATCHERS,
        "group_by": ["alertname", "dataset", "event"],
        "group_wait": "1m",
        "group_interval": "15m",
        "repeat_interval": "2d",
    }


def _rule(name: str, title: str, sql: str, *, above: float = 0, **annotations: str) -> Json:
    threshold = {
        "refId": "B",
        "type": "threshold",
        "expression": "A",
        "conditions": [{"evaluator": {"type": "gt", "params": [above]}}],
    }
    steps = (DATASOURCE["uid"], target(sql)), ("__expr__", threshold)
    return {
        "uid": uid_of(name),
        "title": title,
        "condition": "B",
        "data": [
            {
                "refId": model["refId"],
                "datasourceUid": source,
                "relativeTimeRange": {"from": 600, "to": 0},
                "model": model,
            }
            for source, model in steps
        ],
        "for": "0s",
        "noDataState": "OK",
        "execErrState": "KeepLast",
        "labels": {label: value for label, _, value in MATCHERS},
        "annotations": annotations,
    }
