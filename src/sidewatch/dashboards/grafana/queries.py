"""The SQL behind the dashboards. It reads only the views, and leaves macros for Grafana to fill."""

from sqlalchemy import Integer, literal_column
from sqlalchemy.dialects import postgresql

from sidewatch.records import GROUPING_PREFIXES, Measure, SeriesKind, Span
from sidewatch.storage.counts.rankings import RECENT_DAYS, USUAL_DAYS, select_rises
from sidewatch.storage.db import views
from sidewatch.storage.db.types import Time

_VOLUME = {"day": "sw_daily_volume", "hour": "sw_hourly_volume"}
# In hours, since a day's length depends on the session's time zone.
_WIDTH = {"day": "interval '24 hours'", "hour": "interval '1 hour'"}
_KNOWN = "CASE known WHEN true THEN 'yes' WHEN false THEN 'no' END AS \"Known\""


def _chosen(variable: str) -> str:
    """A variable's id. Its value comes from the page's URL, so anyone can set it to anything.

    `sqlstring` would not do: Grafana expands macros inside the quotes that it adds, and a macro
    can swallow the closing one. Percent-encoding leaves no quote, dollar or bracket.
    """
    return f"nullif('${{{variable}:percentencode}}', '')::int"


def _concept(variable: str) -> str:
    return f"(SELECT concept FROM sw_series WHERE id = {_chosen(variable)})"


def is_a(kind: SeriesKind) -> str:
    """This and the other conditions are on `s`, a series or a row that names one."""
    return f"s.kind = '{kind}'"


def is_about(variable: str) -> str:
    return f"{_concept(variable)} IN (s.concept, s.drug, s.effect)"


_DATASET = _chosen("dataset")
IS_DRUG = "s.kind IN ('drug', 'class')"
IS_CONDITION = "s.kind IN ('disease', 'symptom', 'label', 'group', 'syndrome', 'situation')"
# The pair of a class or a group repeats its members' pairs, so only the chosen side may be one.
_GROUPING = f"'^({'|'.join(GROUPING_PREFIXES)})'"
IS_PAIR_OF_DRUG = f"{is_a('pair')} AND s.drug = {_concept('drug')} AND s.effect !~ {_GROUPING}"
IS_PAIR_OF_CONDITION = (
    f"{is_a('pair')} AND s.effect = {_concept('condition')} AND s.drug !~ {_GROUPING}"
)
IS_OPEN = "s.open AND s.triage <> 'dismissed'"
IS_IN_RANGE = "s.started_at <= $__timeTo() AND s.ended_at >= $__timeFrom()"


def _in_range(table: str, span: Span = "day") -> str:
    """The dataset's buckets that overlap the dashboard's time range."""
    return (
        f"{table}.dataset_id = {_DATASET} AND {table}.bucket <= $__timeTo()"
        f" AND {table}.bucket > $__timeFrom()::timestamptz - {_WIDTH[span]}"
    )


def _buckets(span: Span) -> str:
    """Every bucket of the range. `seen` is 1 or, in a gap, null, and so is any count times it."""
    return f"""buckets AS (
  SELECT bucket, v.posts, coalesce(v.observed, 0) AS observed,
    CASE WHEN v.observed > 0 THEN 1 END AS seen
  FROM (
    SELECT generate_series(min(bucket), max(bucket), {_WIDTH[span]}) AS bucket
    FROM {_VOLUME[span]} v WHERE {_in_range("v", span)}
  ) grid
  LEFT JOIN (SELECT * FROM {_VOLUME[span]} v WHERE {_in_range("v", span)}) v USING (bucket))"""


def _totals(which: str, by: Measure, limit: int) -> str:
    # With the ids in an array, the counts of other series are never read.
    ids = f"ARRAY(SELECT id FROM sw_series s WHERE s.dataset_id = {_DATASET} AND {which})"
    return f"""totals AS (
  SELECT sums.*, s.name FROM sw_series s JOIN (
    SELECT series_id AS id, sum(posts) AS posts, sum(reports) AS reports, sum(serious) AS serious
    FROM sw_daily_counts c WHERE series_id = ANY ({ids}) AND {_in_range("c")}
    GROUP BY 1 HAVING sum({by}) > 0 ORDER BY {by} DESC, 1 LIMIT {limit}
  ) sums USING (id))"""


DATASET_CHOICES = "SELECT name AS __text, id AS __value FROM sw_datasets ORDER BY live DESC, name"


def series_choices(which: str) -> str:
    """By name, except that whatever was raised last comes first, and so opens by default."""
    return f"""SELECT s.name AS __text, s.id AS __value
FROM sw_series s LEFT JOIN (
  SELECT coalesce(drug, concept) AS concept, max(raised_at) AS raised_at,
    max(prominence) AS prominence
  FROM sw_signals WHERE dataset_id = {_DATASET} AND open GROUP BY 1
) signalled USING (concept)
WHERE s.dataset_id = {_DATASET} AND {which}
ORDER BY signalled.raised_at DESC NULLS LAST, signalled.prominence DESC, s.name"""


# The view's `judging` is as of the last judgement, and holds until `overdue_at`.
IS_OVERDUE = "(j.live AND coalesce(now() > j.overdue_at, false))"
JUDGING_NOTE = f"""CASE WHEN {IS_OVERDUE} THEN 'Judging has stopped, or has fallen behind.'
    ELSE j.note END"""

EXTENT = f"""SELECT j.dataset AS "Dataset", min(v.bucket) AS "From", max(v.bucket) AS "To",
  max({JUDGING_NOTE}) AS "Detector",
  (extract(epoch FROM min(v.bucket)) * 1000)::bigint::text AS first,
  (extract(epoch FROM max(v.bucket) + {_WIDTH["day"]}) * 1000 - 1)::bigint::text AS last
FROM sw_judging j JOIN sw_daily_volume v USING (dataset_id)
WHERE dataset_id = {_DATASET} GROUP BY j.dataset"""


def top(which: str, by: Measure = "posts") -> str:
    return f"""WITH {_totals(which, by, 15)}
SELECT id::text, name AS "Name", posts AS "Posts", reports AS "Reports", serious AS "Serious"
FROM totals ORDER BY {by} DESC, totals.id"""


def rising(kind: SeriesKind) -> str:
    """The web page's own query, for the last days of the range that have data."""
    since, split, until = (
        literal_column(f"((SELECT last FROM edge) + {days} * {_WIDTH['day']})", Time)
        for days in (1 - RECENT_DAYS - USUAL_DAYS, 1 - RECENT_DAYS, 1)
    )
    dataset = literal_column(_DATASET, Integer)
    which = views.COUNTS["day"].c.dataset_id == dataset, views.series.c.kind == kind
    rises = select_rises(dataset, since, split, until, *which).compile(
        dialect=postgresql.dialect(),  # type: ignore[no-untyped-call]
        compile_kwargs={"literal_binds": True},
    )
    return f"""WITH edge AS (
  SELECT max(bucket) AS last FROM sw_daily_volume v WHERE {_in_range("v")})
SELECT id::text, name AS "Name", posts AS "Posts", usual AS "Usual"
FROM ({rises}) rises ORDER BY score DESC, concept LIMIT 15"""


def _rows_of(variable: str, view: str, span: Span) -> str:
    here = f"c.series_id = {_chosen(variable)} AND {_in_range('c', span)}"
    return f"(SELECT * FROM {view} c WHERE {here})"


def _buckets_of(variable: str) -> str:
    """None for a series of another dataset, which would otherwise be drawn as all zeros."""
    return f"buckets JOIN sw_series s ON s.id = {_chosen(variable)} AND s.dataset_id = {_DATASET}"


def _by_country(variable: str) -> str:
    slices = f"""SELECT id FROM sw_country_series
    WHERE dataset_id = {_DATASET} AND concept = {_concept(variable)}"""
    return f"""SELECT s.country, sum(c.posts) AS posts, sum(c.reports) AS reports
  FROM sw_daily_counts c JOIN sw_country_series s ON s.id = c.series_id
  WHERE c.series_id = ANY (ARRAY({slices})) AND {_in_range("c")}
  GROUP BY 1 HAVING sum(c.posts) > 0"""


def countries(variable: str) -> str:
    return f"""SELECT country AS "Country", posts AS "Posts", reports AS "Reports"
FROM ({_by_country(variable)}) placed ORDER BY posts DESC, country"""


def share_without_country(variable: str) -> str:
    """Null for a series that is not counted by country."""
    return f"""SELECT 1 - (SELECT sum(posts) FROM ({_by_country(variable)}) placed)::float8
  / nullif(sum(c.posts), 0) AS "No country"
FROM {_rows_of(variable, "sw_daily_counts", "day")} c"""


def totals_of(variable: str) -> str:
    return f"""SELECT coalesce(sum(posts), 0) AS "Posts", coalesce(sum(reports), 0) AS "Reports",
  coalesce(sum(serious), 0) AS "Serious"
FROM {_rows_of(variable, "sw_daily_counts", "day")} c"""


def daily_curve(variable: str, measure: Measure) -> str:
    judged = "texts" if measure == "posts" else measure
    return f"""WITH {_buckets("day")}
SELECT bucket AS time, coalesce(c.{judged}, 0) * seen AS "{measure.title()}",
  b.{measure}_expected AS "Expected", b.{measure}_limit AS "Limit"
FROM {_buckets_of(variable)}
LEFT JOIN {_rows_of(variable, "sw_daily_counts", "day")} c USING (bucket)
LEFT JOIN {_rows_of(variable, "sw_daily_bands", "day")} b USING (bucket)
ORDER BY 1"""


def hourly_curve(variable: str) -> str:
    return f"""WITH {_buckets("hour")}
SELECT bucket AS time, coalesce(c.posts, 0) * seen AS "Posts",
  coalesce(c.reports, 0) * seen AS "Reports"
FROM {_buckets_of(variable)}
LEFT JOIN {_rows_of(variable, "sw_hourly_counts", "hour")} c USING (bucket)
ORDER BY 1"""


def leading_curves(which: str) -> str:
    """Daily reports of the eight series that have the most."""
    return f"""WITH {_buckets("day")},
{_totals(which, "reports", 8)},
counts AS MATERIALIZED (
  SELECT c.series_id AS id, c.bucket, c.reports FROM sw_daily_counts c
  WHERE c.series_id = ANY (ARRAY(SELECT id FROM totals)) AND {_in_range("c")})
SELECT bucket AS time, totals.name AS metric, coalesce(counts.reports, 0) * seen AS value
FROM buckets CROSS JOIN totals LEFT JOIN counts USING (id, bucket)
ORDER BY 1, 2"""


def collected(span: Span) -> str:
    return f"""WITH {_buckets(span)}
SELECT bucket AS time, posts * seen AS "Posts seen" FROM buckets ORDER BY 1"""


COVERAGE = f"""WITH {_buckets("hour")}
SELECT bucket AS time, observed AS "Observed" FROM buckets ORDER BY 1"""


# A signal in one country has its concept's name.
SIGNAL_NAME = "s.name || coalesce(' in ' || nullif(s.country, ''), '')"


def signals(which: str) -> str:
    """One row for each event, in the order and with the lead that the detector stored."""
    return f"""SELECT id, names[1] AS "Signal", raised_at AS "Raised", driver AS "Driver",
  observed AS "Observed", expected AS "Expected", upper_limit AS "Limit", serious AS "Serious",
  conversations AS "Conversations", triage AS "Triage",
  CASE WHEN open THEN 'open' ELSE 'ended' END AS "State",
  {_KNOWN}, array_to_string(names[2:], ', ') AS "With"
FROM (
  SELECT s.*, row_number() OVER event AS place, array_agg({SIGNAL_NAME}) OVER event AS names,
    max(s.priority) OVER event AS rank,
    max(coalesce(s.escalated_at, s.raised_at)) OVER event AS latest
  FROM sw_signals s WHERE s.dataset_id = {_DATASET} AND {which}
  WINDOW event AS (
    PARTITION BY s.event ORDER BY s.prominence DESC, s.concept, s.id
    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
) ranked WHERE place = 1 ORDER BY rank DESC, latest DESC, event LIMIT 200"""


BUSY_CONVERSATIONS = f"""SELECT name AS "About", started_at AS "Began", posts AS "Posts",
  authors AS "Authors", reports AS "Reports", serious AS "Serious"
FROM sw_busy_conversations s WHERE s.dataset_id = {_DATASET} AND {IS_IN_RANGE}
ORDER BY noticed_at DESC, id LIMIT 200"""


def annotations(which: str) -> str:
    # Grafana shows an annotation's text as HTML.
    name = f"replace(replace(replace({SIGNAL_NAME}, '&', '&amp;'), '<', '&lt;'), '>', '&gt;')"
    return f"""SELECT * FROM (
  SELECT DISTINCT ON (s.event) s.started_at AS time, s.ended_at AS timeend,
    '<b>' || {name} || '</b>: ' || s.reason AS text, s.driver AS tags
  FROM sw_signals s WHERE s.dataset_id = {_DATASET} AND {IS_IN_RANGE} AND {which}
  ORDER BY s.event, s.prominence DESC, s.concept, s.id
) leads ORDER BY time DESC LIMIT 200"""


DISPROPORTIONALITY = f"""SELECT s.name AS "Pair", s.n AS "Reports", s.expected AS "Expected",
  s.prr AS "PRR", s.ror AS "ROR", s.ror025 AS "ROR025", s.ic AS "IC", s.ic025 AS "IC025",
  s.ebgm AS "EBGM", s.eb05 AS "EB05",
  {_KNOWN}
FROM sw_pair_statistics s WHERE s.dataset_id = {_DATASET} AND {IS_PAIR_OF_DRUG}
ORDER BY s.ic025 DESC, s.name LIMIT 200"""

HEARTBEAT_AGE = """SELECT extract(epoch FROM now() - max(beat_at))::float8 AS "Since the last tick"
FROM sw_heartbeats WHERE name = 'tick'"""

BACKLOG = """SELECT count(*) FILTER (WHERE state = 'pending') AS "Pending",
  count(*) FILTER (WHERE state = 'pending' AND attempts > 0) AS "Failing",
  count(*) FILTER (WHERE state = 'failed') AS "Given up"
FROM sw_deliveries"""

DETECTORS = f"""SELECT dataset AS "Dataset",
  CASE WHEN live THEN 'live' ELSE 'replayed' END AS "Kind", reached AS "Judged until",
  {JUDGING_NOTE} AS "Detector"
FROM sw_judging j ORDER BY live DESC, dataset"""

COLLECTORS = """SELECT d.name AS "Dataset", s.source AS "Source",
  extract(epoch FROM now() - s.observed_until)::float8 AS "Behind",
  CASE WHEN q.since IS NULL THEN 'reporting' ELSE 'silent' END AS "State"
FROM sw_sources s JOIN sw_datasets d ON d.id = s.dataset_id
LEFT JOIN sw_silences q USING (dataset_id, source) ORDER BY 1, 2"""

DELIVERIES = """SELECT queued_at AS "Queued", destination AS "To", state AS "State",
  attempts AS "Attempts", error AS "Error"
FROM sw_deliveries ORDER BY state = 'sent', queued_at DESC LIMIT 100"""

REJECTIONS = f"""SELECT source AS "Source", cause AS "Cause", records AS "Records"
FROM sw_rejections WHERE dataset_id = {_DATASET} ORDER BY records DESC LIMIT 100"""
