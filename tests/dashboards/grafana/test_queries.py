"""Every panel, variable, annotation and alert query, on TimescaleDB, as the read-only role."""

import re
import secrets
from contextlib import contextmanager
from datetime import UTC

import pytest
from msgspec.structs import replace
from sqlalchemy import make_url

from sidewatch.alerts.subscribing import add_subscription
from sidewatch.buckets import DAY, HOUR
from sidewatch.dashboards.grafana import alerting
from sidewatch.dashboards.grafana.boards import dashboards
from sidewatch.pipeline.judging.backtest import refresh
from sidewatch.records import Rejection
from sidewatch.storage.counts.curves import Period
from sidewatch.storage.counts.rankings import rising_series
from sidewatch.storage.db import schema
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.db.roles import grant_reader
from sidewatch.storage.signals.detection import detections
from sidewatch.storage.signals.episodes import signals
from sidewatch.storage.signals.lists import SignalFilter, list_events
from tests.alerts.receivers import WebhookReceiver
from tests.alerts.scene import MINUTE, START, Scene
from tests.dashboards.grafana.macros import expand, queries_of

pytestmark = pytest.mark.services

BOARDS = dashboards("https://sidewatch.example.org")
RULES = {rule["title"]: rule["data"][0]["model"]["rawSql"] for rule in alerting.rules("")}
GAP, TODAY = START + 12 * DAY, START + 20 * DAY
HOSTILE = "<img src=x onerror=alert(1)> O'Hara\"; DROP TABLE posts; -- $__timeTo("


class Grafana:
    """Runs queries as Grafana would, with the scene's clock in place of the database's."""

    def __init__(self, scene, connection):
        self.scene, self.connection = scene, connection
        self.variables = {"dataset": "", "drug": "", "condition": ""}

    def run(self, sql, *, since=START, until=None, now=None, **variables):
        now = now or self.scene.now
        sql = expand(sql, self.variables | variables, since, until or now)
        return self.connection.execute(sql.replace("now()", f"timestamptz '{now}'"))

    def rows(self, board, title, columns, **how):
        found = self.run(queries_of(BOARDS[board])[title], **how).fetchall()
        return [tuple(row[name] for name in columns.split(",")) for row in found]

    def choices(self, board, variable, **how):
        return dict(self.rows(board, f"${variable}", "__text,__value", **how))

    def alerts(self, title, **how):
        return self.run(RULES[title], **how).fetchall()

    @contextmanager
    def supposing(self, table, where, **values):
        """With those columns of the matching rows changed for a while."""
        with self.scene.store.write() as connection:
            before = connection.execute(table.select().where(where)).mappings().first()
            connection.execute(table.update().where(where).values(**values))
        yield
        with self.scene.store.write() as connection:
            connection.execute(table.update().where(where).values({k: before[k] for k in values}))


@contextmanager
def as_reader(scene):
    import psycopg
    from psycopg.rows import dict_row

    role = f"reader_{secrets.token_hex(4)}"
    with scene.store.write() as connection:
        grant_reader(connection, "a-password", role)
    url = make_url(scene.settings.db).set(username=role, password="a-password")
    # A zone with a clock change in March, which must not move the days.
    session = {"options": "-c timezone=America/New_York", "row_factory": dict_row}
    with psycopg.connect(url.render_as_string(False), autocommit=True, **session) as reader:
        yield Grafana(scene, reader)
    with scene.store.write() as connection:
        connection.exec_driver_sql(f"DROP OWNED BY {role}; DROP ROLE {role}")


@pytest.fixture(scope="module")
def grafana(new_store):
    """Twenty days with one unobserved, and then a rise in nausea on semaglutide and in measles."""
    with new_store("timescale") as url, Scene(url) as scene:
        add_subscription(scene.store, scene.settings, WebhookReceiver().url, START, serious=True)
        scene.pass_time(GAP - START)
        scene.pass_time(DAY, observed=False)
        scene.pass_time(DAY)
        scene.ingest(scene.posts("I get dizziness from sertraline", 4, scene.now - HOUR))
        scene.ingest(scene.posts("I get dizziness from semaglutide", 2, scene.now - HOUR))
        scene.wait(TODAY + 12 * HOUR - scene.now)
        scene.surge("I get nausea from semaglutide", 28)
        scene.surge("I went to hospital with nausea from semaglutide", 2)
        countries = ["ES"] * 3 + ["FR"] + [None] * 36
        measles = zip(scene.posts("I have measles", 40), countries, strict=True)
        scene.ingest(replace(post, country=country) for post, country in measles)
        scene.pass_time(10 * MINUTE)
        scene.ingest([Rejection("bluesky", line, "not JSON") for line in (1, 2)])
        for _ in range(3):
            scene.wait(20 * MINUTE)
        with as_reader(scene) as grafana:
            grafana.variables["dataset"] = grafana.choices("overview", "dataset")["live"]
            grafana.variables["drug"] = grafana.choices("drug", "drug")["semaglutide"]
            grafana.variables["condition"] = grafana.choices("conditions", "condition")["nausea"]
            yield grafana


# Each drug is reported four times on each of 19 whole days, and twice on the last.
TABLES = {
    ("overview", "$dataset"): ("__text", [("live",)]),
    ("overview", "Data held"): ("Dataset,From,To", [("live", START, TODAY)]),
    ("overview", "Open signals"): (
        "Signal,Observed,Serious,Driver,Conversations",
        [("semaglutide → nausea", 30, 2, "reports", 30), ("measles", 40, 0, "reports", 40)],
    ),
    ("overview", "Top syndromes"): ("Name", []),
    ("overview", "Top situations"): ("Name", []),
    ("overview", "Busy conversations"): ("About", []),
    ("overview", "Rising drugs"): ("Name,Posts", [("semaglutide", 56)]),
    ("overview", "Rising symptoms"): ("Name,Posts,Usual", [("nausea", 30, 0)]),
    ("overview", "Rising diseases"): ("Name,Posts,Usual", [("measles", 40, 0)]),
    ("overview", "Top drugs"): (
        "Name,Posts",
        [("semaglutide", 110), ("sertraline", 82), ("metformin", 78)],
    ),
    ("overview", "Top symptoms"): (
        "Name,Reports,Serious",
        [("nausea", 30, 2), ("dizziness", 6, 0)],
    ),
    ("overview", "Top diseases"): ("Name,Posts", [("measles", 40)]),
    ("drug", "In this time range"): ("Posts,Reports,Serious", [(110, 110, 2)]),
    ("drug", "Reported effects"): (
        "Name,Reports",
        [("semaglutide → nausea", 30), ("semaglutide → dizziness", 2)],
    ),
    ("drug", "Disproportionality (exploratory)"): (
        "Pair,Reports,Expected",
        [
            ("semaglutide → nausea", 30, pytest.approx(32 * 30 / 36, abs=1e-4)),
            ("semaglutide → dizziness", 2, pytest.approx(32 * 6 / 36, abs=1e-4)),
        ],
    ),
    ("drug", "Signals"): ("Signal,State", [("semaglutide → nausea", "open")]),
    ("conditions", "In this time range"): ("Posts,Reports,Serious", [(30, 30, 2)]),
    ("conditions", "Drugs blamed for it"): ("Name,Reports", [("semaglutide → nausea", 30)]),
    ("conditions", "Signals of all diseases and symptoms"): ("Signal", [("nausea",), ("measles",)]),
    ("pipeline", "Heartbeat"): ("Since the last tick", [(0,)]),
    ("pipeline", "Notifications"): ("Pending,Failing,Given up", [(1, 1, 0)]),
    ("pipeline", "Collectors"): ("Source,Behind,State", [("bluesky", 0, "reporting")]),
    ("pipeline", "Detector"): ("Dataset,Kind", [("live", "live")]),
    ("pipeline", "Deliveries"): ("State,Error", [("pending", "it refused the connection")]),
    ("pipeline", "Records set aside"): ("Source,Cause,Records", [("bluesky", "not JSON", 2)]),
}

NOON = 12 * HOUR
# The column or the series, and its values on a quiet day, in the gap, and at the rise.
CHARTS = {
    ("overview", "Posts seen a day"): ("Posts seen", DAY, [252, None, 216]),
    ("drug", "Reports a day"): ("Reports", DAY, [4, None, 32]),
    ("drug", "Posts a day"): ("Posts", DAY, [4, None, 32]),
    ("drug", "Effects over time"): ("semaglutide → nausea", DAY, [0, None, 30]),
    ("conditions", "Reports a day"): ("Reports", DAY, [0, None, 30]),
    ("conditions", "Posts a day"): ("Posts", DAY, [0, None, 30]),
    ("conditions", "By the hour"): ("Reports", HOUR, [0, None, 30]),
    ("conditions", "Leading diseases"): ("measles", DAY, [0, None, 40]),
    ("conditions", "Leading symptoms"): ("nausea", DAY, [0, None, 30]),
    ("pipeline", "Posts seen an hour"): ("Posts seen", HOUR, [10, None, 80]),
    ("pipeline", "Coverage"): ("Observed", HOUR, [1, 0, 1]),
}

MARKED = {
    "overview": {"semaglutide → nausea", "measles"},
    "drug": {"semaglutide → nausea"},
    "conditions": {"semaglutide → nausea"},
}
CHECKED_APART = {
    *((name, "$dataset") for name in BOARDS),
    *((name, "@Signals") for name in MARKED),
    *(("overview", title) for title in ("Top drug classes", "Top groups of effects")),
    *(("conditions", title) for title in ("Map", "Countries", "Posts with no country")),
    ("conditions", "Leading syndromes"),
    ("conditions", "$condition"),
    ("drug", "$drug"),
}


def test_no_query_goes_unchecked():
    everything = {(name, title) for name, board in BOARDS.items() for title in queries_of(board)}

    assert everything == {*TABLES, *CHARTS, *CHECKED_APART}


def test_what_was_raised_last_is_chosen_first(grafana):
    assert next(iter(grafana.choices("drug", "drug"))) == "semaglutide"
    assert next(iter(grafana.choices("conditions", "condition"))) == "measles"


def test_a_class_or_a_group_has_its_members_posts_and_repeats_no_pair(grafana):
    ssris = grafana.choices("drug", "drug")["SSRIs"]
    digestive = grafana.choices("conditions", "condition")["digestive system"]

    assert ("SSRIs", 82) in grafana.rows("overview", "Top drug classes", "Name,Posts")
    assert ("digestive system", 30) in grafana.rows(
        "overview", "Top groups of effects", "Name,Posts"
    )
    assert grafana.rows("drug", "Reported effects", "Name,Reports", drug=ssris) == [
        ("SSRIs → dizziness", 4)
    ]
    assert grafana.rows("conditions", "Drugs blamed for it", "Name", condition=digestive) == [
        ("semaglutide → digestive system",)
    ]


def test_the_map_says_what_share_it_leaves_out(grafana):
    measles = {"condition": grafana.choices("conditions", "condition")["measles"]}

    for title in ("Map", "Countries"):
        rows = grafana.rows("conditions", title, "Country,Posts", **measles)
        assert rows == [("ES", 3), ("FR", 1)]
    assert grafana.rows("conditions", "Posts with no country", "No country", **measles) == [(0.9,)]


def test_syndromes_and_busy_conversations_are_listed(new_store):
    with new_store("timescale") as url, Scene(url) as scene, as_reader(scene) as grafana:
        scene.settle()
        thread = scene.posts("I get dizziness from sertraline", 30)
        scene.ingest(replace(post, thread="one") for post in thread)
        scene.ingest(scene.posts("I have fever and a cough", 3))
        for _ in range(3):
            scene.wait(30 * MINUTE)
        grafana.variables["dataset"] = 1

        assert grafana.rows("overview", "Busy conversations", "About,Authors") == [
            ("sertraline → dizziness", 30)
        ]
        assert ("flu-like illness", 3) in grafana.rows("overview", "Top syndromes", "Name,Posts")
        curves = grafana.rows("conditions", "Leading syndromes", "metric,value")
        assert ("flu-like illness", 3) in curves


def test_events_are_ranked_and_led_as_on_the_web_page(grafana):
    with grafana.scene.store.read() as connection:
        events = list_events(connection, find_dataset(connection, "live"), SignalFilter(open=True))

    assert grafana.rows("overview", "Open signals", "id,With") == [
        (lead.id, ", ".join(other.name for other in others)) for lead, *others in events
    ]


def test_a_rule_says_why_a_live_dataset_is_not_judged(grafana):
    def causes(**how):
        return [row["why"] for row in grafana.alerts("Not judging", **how)]

    assert causes() == []
    assert causes(now=grafana.scene.now + HOUR) == ["judging has stopped or fallen behind"]
    with grafana.supposing(detections, detections.c.live, judging=False, cause="outage"):
        assert causes() == ["its sources are down"]


@pytest.mark.parametrize(("board", "title"), TABLES)
def test_a_table_has_the_right_rows(grafana, board, title):
    columns, expected = TABLES[board, title]

    assert grafana.rows(board, title, columns) == expected


@pytest.mark.parametrize(("board", "title"), CHARTS)
def test_a_chart_tells_a_gap_from_a_zero(grafana, board, title):
    name, width, expected = CHARTS[board, title]
    rows = grafana.run(queries_of(BOARDS[board])[title]).fetchall()
    points = {
        row["time"].astimezone(UTC): row.get(name, row.get("value"))
        for row in rows
        if row.get("metric", name) == name
    }

    assert list(points) == [START + n * width for n in range(len(points))]
    offset = NOON if width == HOUR else 0 * HOUR
    assert [points[day + offset] for day in (START + DAY, GAP, TODAY)] == expected


def test_a_curve_has_its_expected_band(grafana):
    days = grafana.rows("drug", "Reports a day", "Expected,Limit", since=TODAY - DAY, until=TODAY)
    expected, limit = days[0]

    assert expected == pytest.approx(4, rel=0.25)
    assert expected < limit < 32


@pytest.mark.parametrize("board", MARKED)
def test_signals_are_annotations(grafana, board):
    marks = grafana.rows(board, "@Signals", "time,timeend,text")

    assert {re.match("<b>(.*)</b>", text)[1] for _, _, text in marks} == MARKED[board]
    assert all(start <= TODAY + NOON < end for start, end, _ in marks)
    assert grafana.rows(board, "@Signals", "text", until=GAP) == []


def test_the_time_range_bounds_the_counts(grafana):
    rows = grafana.rows(
        "overview", "Top drugs", "Posts", since=START + NOON, until=START + 30 * HOUR
    )

    assert rows == [(8,)] * 3


def test_rising_means_what_it_does_on_the_web_page(grafana):
    with grafana.scene.store.read() as connection:
        dataset = find_dataset(connection, "live")
        rises = rising_series(connection, dataset, Period(START, grafana.scene.now))

    for kind in ("drug", "symptom", "disease"):
        expected = [(r.name, r.posts, pytest.approx(r.usual)) for r in rises if r.kind == kind]
        assert grafana.rows("overview", f"Rising {kind}s", "Name,Posts,Usual") == expected != []


@pytest.mark.parametrize("name", BOARDS)
def test_overrides_and_links_name_real_columns(grafana, name):
    for panel in BOARDS[name]["panels"]:
        columns = {column.name for column in grafana.run(panel["targets"][0]["rawSql"]).description}
        overrides = panel["fieldConfig"]["overrides"]
        named = {o["matcher"]["options"] for o in overrides if o["matcher"]["id"] == "byName"}
        assert named | set(re.findall(r"__data\.fields\.(\w+)", str(overrides))) <= columns


def test_each_alert_rule_gives_one_number_for_each_set_of_labels(grafana):
    firing = {title: grafana.alerts(title) for title in RULES}

    assert {row["name"] for row in firing["Open signal"]} >= MARKED["overview"]
    assert firing["Heartbeat missing"] == [{"value": 0}]
    assert firing["Collector silent"] == []
    assert [row["value"] for row in firing["Delivery failing"]] == [1]
    for rule in alerting.rules(""):
        columns = grafana.run(RULES[rule["title"]]).description
        *labels, number = (column.type_display for column in columns)
        assert (set(labels) - {"text"}, number) == (set(), "float8")
        used = re.findall(r"\$labels\.(\w+)", str(rule["annotations"]))
        assert set(used) <= {column.name for column in columns}


def test_old_and_dismissed_signals_do_not_alert(grafana):
    assert grafana.alerts("Open signal", now=grafana.scene.now + DAY) == []
    with grafana.supposing(detections, detections.c.live, alerts_from=grafana.scene.now):
        assert grafana.alerts("Open signal") == []
    with grafana.supposing(signals, signals.c.observed == 40, triage="dismissed"):
        assert "measles" not in {row["name"] for row in grafana.alerts("Open signal")}


def test_a_name_stays_text(grafana):
    is_measles = schema.series.c.concept == "disease:measles"
    with grafana.supposing(schema.series, is_measles, name=HOSTILE):
        chosen = grafana.choices("conditions", "condition")[HOSTILE]
        [(mark,)] = grafana.rows("conditions", "@Signals", "text", condition=chosen)
        assert grafana.rows("overview", "Top diseases", "Name") == [(HOSTILE,)]
        assert mark.startswith("<b>&lt;img src=x onerror=alert(1)&gt; O'Hara")
        assert "<" not in "".join(row["name"] for row in grafana.alerts("Open signal"))


@pytest.mark.parametrize(
    "value", [HOSTILE, "1' OR '1'='1", "1); SELECT pg_sleep(9); --", "$__timeTo("]
)
def test_sql_in_a_variable_is_refused_as_a_number_and_never_run(grafana, value):
    from psycopg.errors import InvalidTextRepresentation

    for board in BOARDS.values():
        for sql in queries_of(board).values():
            for variable in set(re.findall(r"\$\{(\w+)", sql)):
                with pytest.raises(InvalidTextRepresentation):
                    grafana.run(sql, **{variable: value})


@pytest.mark.parametrize(
    "sql", ["SELECT * FROM subscriptions", "SELECT * FROM evidence", "DELETE FROM sw_series"]
)
def test_the_role_reads_no_secret_or_text_and_writes_nothing(grafana, sql):
    from psycopg.errors import InsufficientPrivilege

    with grafana.connection.transaction(force_rollback=True):
        grafana.connection.execute("SET TRANSACTION READ WRITE")
        with pytest.raises(InsufficientPrivilege):
            grafana.connection.execute(sql)


@pytest.mark.parametrize("database", ["timescale", "postgres"])
def test_from_an_empty_store_through_a_replay_to_a_stopped_watch(new_store, database):
    with new_store(database) as url, Scene(url) as scene, as_reader(scene) as grafana:
        for board in BOARDS.values():
            for sql in queries_of(board).values():
                assert not any(any(row.values()) for row in grafana.run(sql))

        scene.pass_time(10 * DAY + NOON, live=False)
        scene.ingest(scene.posts("I have measles", 40), live=False)
        scene.pass_time(HOUR, live=False)
        refresh(scene.store, "live", scene.settings)
        assert grafana.rows("overview", "Open signals", "Signal", dataset=1) == [("measles",)]
        assert grafana.alerts("Heartbeat missing") == [{"value": 0}]
        scene.wait(MINUTE)
        assert grafana.alerts("Open signal") == []

        scene.pass_time(20 * MINUTE, observed=False)
        assert grafana.alerts("Heartbeat missing") == [{"value": 1200}]
        scene.tick()
        assert grafana.alerts("Collector silent") == [
            {"dataset": "live", "source": "bluesky", "value": 1}
        ]
