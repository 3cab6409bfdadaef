"""The four dashboards."""

from sidewatch.dashboards.grafana import queries
from sidewatch.dashboards.grafana.alerting import HEARTBEAT_PATIENCE_SECONDS
from sidewatch.dashboards.grafana.panels import (
    Json,
    chart,
    colour,
    dashboard,
    figures,
    link,
    red_from,
    table,
    uid_of,
    variable,
    world_map,
)
from sidewatch.records import Measure, SeriesKind
from sidewatch.settings import Settings
from sidewatch.storage.counts.rankings import RECENT_DAYS, USUAL_DAYS

# The setting's old name, and its new one.
_HIDDEN = {"custom.hidden": True, "custom.hideFrom.viz": True}
_WIDE = {"custom.minWidth": 160}
_ONE_DECIMAL = {"decimals": 1}
_KINDS: tuple[SeriesKind, ...] = "drug", "symptom", "disease"
_GROUPINGS: tuple[SeriesKind, ...] = "class", "group", "syndrome", "situation"
_PLURALS = {"class": "drug classes", "group": "groups of effects"}
_DATASET = variable("dataset", "Dataset", queries.DATASET_CHOICES)
_SAME_DATASET = "var-dataset=${dataset:percentencode}"
_GAPS = "A break in a line is time that nobody observed."
_REPORTS = "Reports are distinct authors, each day, who tell of their own experience."


def page_url(settings: Settings) -> str:
    return (settings.public_url or "http://localhost:8765").rstrip("/")


def dashboards(page: str) -> dict[str, Json]:
    """By name. Signals link to their evidence on the web page at `page`."""
    return {
        "overview": _overview(page),
        "drug": _drug(page),
        "conditions": _conditions(page),
        "pipeline": _pipeline(),
    }


def _overview(page: str) -> Json:
    whole = f"/d/{uid_of('overview')}?{_SAME_DATASET}"
    whole += "&from=${__data.fields.first}&to=${__data.fields.last}"
    extent = table(
        "Data held",
        "Click the dataset to set the time range to all of it, as a replayed archive needs.",
        queries.EXTENT,
        {"Dataset": link("Show all of it", whole), "first": _HIDDEN, "last": _HIDDEN},
        "Nothing has been collected yet.",
    )
    collected = chart("Posts seen a day", f"Relevant or not. {_GAPS}", queries.collected("day"))
    conversations = table(
        "Busy conversations",
        "One thread is not independent evidence, so these raise no signal.",
        queries.BUSY_CONVERSATIONS,
        {"About": _WIDE, "Began": _WIDE},
        "None in this time range.",
    )
    rows = [
        (3, [extent]),
        (9, [_signals("Open signals", queries.IS_OPEN, page)]),
        (8, [_rising(kind) for kind in _KINDS]),
        (11, [_top_of(kind) for kind in _KINDS]),
        (9, [_top_of(kind) for kind in _GROUPINGS]),
        (7, [collected, conversations]),
    ]
    return dashboard("overview", "Overview", [_DATASET], rows, queries.annotations("true"))


def _drug(page: str) -> Json:
    ratios = ("Expected", "PRR", "ROR", "ROR025", "IC", "IC025", "EBGM", "EB05")
    disproportionality = table(
        "Disproportionality (exploratory)",
        "Over the whole dataset, against its other drugs. It is no evidence of cause.",
        queries.DISPROPORTIONALITY,
        {"Pair": {"custom.minWidth": 260}} | {name: {"decimals": 2} for name in ratios},
        "No effect has been reported.",
    )
    effects = chart(
        "Effects over time",
        f"Reports a day of its eight most reported adverse effects. {_GAPS}",
        queries.leading_curves(queries.IS_PAIR_OF_DRUG),
    )
    reported = _top("Reported effects", queries.top(queries.IS_PAIR_OF_DRUG, "reports"))
    which = f"{queries.is_about('drug')} AND {queries.IS_IN_RANGE}"
    rows = [
        (3, [_totals("drug")]),
        (8, [_curve("drug", "reports"), _curve("drug", "posts")]),
        (9, [effects, reported]),
        (10, [disproportionality]),
        (8, [_signals("Signals", which, page)]),
    ]
    variables = [
        _DATASET,
        variable("drug", "Drug or class", queries.series_choices(queries.IS_DRUG)),
    ]
    marks = queries.annotations(queries.is_about("drug"))
    return dashboard("drug", "One drug or class", variables, rows, marks)


def _conditions(page: str) -> Json:
    leading = [
        chart(f"Leading {kind}s", f"{_REPORTS} {_GAPS}", queries.leading_curves(queries.is_a(kind)))
        for kind in (*_KINDS[1:], "syndrome")
    ]
    hourly = chart("By the hour", _GAPS, queries.hourly_curve("condition"))
    blamed = _top("Drugs blamed for it", queries.top(queries.IS_PAIR_OF_CONDITION, "reports"))
    sliced = "Diseases and syndromes are counted by country, and so is whatever is subscribed to."
    by_country = queries.countries("condition")
    places = world_map("Map", sliced, by_country, "Country", "Posts")
    countries = table("Countries", sliced, by_country, {}, "No post has a country.")
    unplaced = figures(
        "Posts with no country",
        "The map leaves these out.",
        queries.share_without_country("condition"),
        unit="percentunit",
        noValue="all, or not counted by country",
    )
    which = f"{queries.IS_CONDITION} AND {queries.IS_IN_RANGE}"
    rows = [
        (3, [_totals("condition")]),
        (8, [_curve("condition", "reports"), _curve("condition", "posts")]),
        (8, [hourly, blamed]),
        (3, [unplaced]),
        (12, [places, countries]),
        (9, leading),
        (8, [_signals("Signals of all diseases and symptoms", which, page)]),
    ]
    choices = queries.series_choices(queries.IS_CONDITION)
    variables = [_DATASET, variable("condition", "Disease, symptom or syndrome", choices)]
    marks = queries.annotations(queries.is_about("condition"))
    return dashboard("conditions", "Diseases and symptoms", variables, rows, marks)


def _pipeline() -> Json:
    heartbeat = figures(
        "Heartbeat",
        "A running watch or worker ticks several times a minute.",
        queries.HEARTBEAT_AGE,
        unit="s",
        noValue="never",
        **red_from(HEARTBEAT_PATIENCE_SECONDS),
    )
    trouble = {"Failing": red_from(1), "Given up": red_from(1)}
    backlog = figures("Notifications", "Those not yet delivered.", queries.BACKLOG, trouble)
    collectors = table(
        "Collectors",
        "How far behind the present each live source is.",
        queries.COLLECTORS,
        {"Behind": {"unit": "s"}},
        "No live source has reported.",
    )
    detectors = table("Detector", "Whether it can judge.", queries.DETECTORS, {}, "No dataset.")
    collected = chart("Posts seen an hour", f"Relevant or not. {_GAPS}", queries.collected("hour"))
    coverage = chart(
        "Coverage", "The share of each hour observed.", queries.COVERAGE, unit="percentunit", max=1
    )
    deliveries = table("Deliveries", "The unsent first.", queries.DELIVERIES, {}, "None.")
    rejections = table("Records set aside", "By cause.", queries.REJECTIONS, {}, "None.")
    rows = [
        (4, [heartbeat, backlog]),
        (6, [collectors, detectors]),
        (8, [collected, coverage]),
        (9, [deliveries, rejections]),
    ]
    return dashboard("pipeline", "Pipeline health", [_DATASET], rows)


def _signals(title: str, which: str, page: str) -> Json:
    evidence = f"{page}/signals/${{__data.fields.id:percentencode}}"
    fields: dict[str, Json] = {
        "id": _HIDDEN,
        "Signal": link("Evidence and triage", evidence) | {"custom.minWidth": 260},
        "Raised": _WIDE,
        "With": _WIDE,
        "Expected": _ONE_DECIMAL,
        "Limit": _ONE_DECIMAL,
    }
    about = "One row for each rise, the most pressing first. A signal is a lead, and no proof."
    return table(title, about, queries.signals(which), fields, "No signal.")


def _top(title: str, sql: str, kind: SeriesKind | None = None) -> Json:
    return table(title, _REPORTS, sql, _names(kind), "Nothing in this time range.")


def _top_of(kind: SeriesKind) -> Json:
    return _top(f"Top {_PLURALS.get(kind, f'{kind}s')}", queries.top(queries.is_a(kind)), kind)


def _rising(kind: SeriesKind) -> Json:
    about = f"Posts in the range's last {RECENT_DAYS} days, against the {USUAL_DAYS} before."
    fields = _names(kind) | {"Usual": _ONE_DECIMAL}
    return table(f"Rising {kind}s", about, queries.rising(kind), fields, "Nothing is rising.")


def _names(kind: SeriesKind | None) -> dict[str, Json]:
    """With a kind, each name opens its own dashboard."""
    board, name = ("drug", "drug") if kind in ("drug", "class") else ("conditions", "condition")
    url = f"/d/{uid_of(board)}?{_SAME_DATASET}&var-{name}="
    url += "${__data.fields.id}&${__url_time_range}"
    return {"id": _HIDDEN, "Name": _WIDE | (link("Open", url) if kind else {})}


def _totals(chosen: str) -> Json:
    return figures("In this time range", _REPORTS, queries.totals_of(chosen), unit="locale")


def _curve(chosen: str, measure: Measure) -> Json:
    thin = {"custom.lineWidth": 1, "custom.showPoints": "never", **_ONE_DECIMAL}
    band = {"custom.fillBelowTo": "Expected", "custom.fillOpacity": 15}
    fields = {
        measure.title(): colour("blue"),
        "Expected": colour("gray") | thin,
        "Limit": colour("orange") | thin | band,
    }
    about = f"Copies of one text count once. The band runs from expected to the limit. {_GAPS}"
    return chart(f"{measure.title()} a day", about, queries.daily_curve(chosen, measure), fields)
