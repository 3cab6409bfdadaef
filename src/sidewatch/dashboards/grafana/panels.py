"""The parts of a dashboard, as Grafana's JSON."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Json = dict[str, Any]
Row = tuple[int, Sequence[Json]]
"""A height, and panels that share the width equally."""

DATASOURCE = {"type": "grafana-postgresql-datasource", "uid": "sidewatch"}
TAG = "sidewatch"
_COLUMNS = 24


def target(sql: str, shape: str = "table") -> Json:
    return {
        "refId": "A",
        "datasource": DATASOURCE,
        "editorMode": "code",
        "format": shape,
        "rawQuery": True,
        "rawSql": sql,
    }


def table(title: str, about: str, sql: str, fields: Mapping[str, Json], empty: str) -> Json:
    """`fields` sets properties by column. Cells are plain text, whatever they hold."""
    defaults = {
        "custom": {
            "align": "auto",
            "cellOptions": {"type": "auto"},
            "inspect": False,
            "minWidth": 70,
        },
        "noValue": empty,
    }
    # `noValue` is the message of an empty table, and would otherwise fill its empty cells too.
    blank_cells = _override("byRegexp", "/.*/", {"noValue": "–"})
    options = {"frameIndex": 0, "showHeader": True, "cellHeight": "sm"}
    panel = _panel("table", title, about, target(sql), options, defaults, fields)
    panel["fieldConfig"]["overrides"].insert(0, blank_cells)
    return panel


def chart(
    title: str, about: str, sql: str, fields: Mapping[str, Json] | None = None, **defaults: Any
) -> Json:
    """A line that breaks at a null, so that a gap is never drawn as a zero or bridged."""
    line = {"drawStyle": "line", "lineWidth": 2, "showPoints": "auto", "spanNulls": False}
    options = {
        "legend": {"showLegend": True, "displayMode": "list", "placement": "bottom", "calcs": []},
        "tooltip": {"mode": "multi", "sort": "desc"},
    }
    defaults = {"color": {"mode": "palette-classic"}, "custom": line, "min": 0, **defaults}
    query = target(sql, "time_series")
    return _panel("timeseries", title, about, query, options, defaults, fields or {})


def figures(
    title: str, about: str, sql: str, fields: Mapping[str, Json] | None = None, **defaults: Any
) -> Json:
    options = {
        "reduceOptions": {"calcs": ["lastNotNull"]},
        "orientation": "auto",
        "colorMode": "value",
        "graphMode": "none",
        "justifyMode": "auto",
        "textMode": "value_and_name",
        "wideLayout": True,
        "showPercentChange": False,
        "percentChangeColorMode": "standard",
    }
    defaults = {"thresholds": _steps({"color": "text", "value": None}), **defaults}
    return _panel("stat", title, about, target(sql), options, defaults, fields or {})


def world_map(title: str, about: str, sql: str, country: str, size: str) -> Json:
    """A circle on each country. Outlines and places come with Grafana, so it needs no internet."""
    outlines = {
        "src": "public/maps/countries.geojson",
        "style": {"color": {"fixed": "gray"}, "opacity": 0.2},
    }
    circles = {
        "size": {"field": size, "fixed": 5, "min": 4, "max": 30},
        "color": {"fixed": "blue"},
        "opacity": 0.6,
    }
    places = {"mode": "lookup", "lookup": country, "gazetteer": "public/gazetteer/countries.json"}
    options = {
        "view": {"id": "zero", "lat": 0, "lon": 0, "zoom": 1},
        "controls": {"showZoom": True, "mouseWheelZoom": False},
        "tooltip": {"mode": "details"},
        "basemap": {"type": "geojson", "name": "Countries", "config": outlines},
        "layers": [
            {
                "type": "markers",
                "name": size,
                "location": places,
                "config": {"style": circles, "showLegend": False},
                "tooltip": True,
            }
        ],
    }
    return _panel("geomap", title, about, target(sql), options, {}, {})


def red_from(value: float) -> Json:
    return {
        "thresholds": _steps({"color": "green", "value": None}, {"color": "red", "value": value})
    }


def link(title: str, url: str) -> Json:
    return {"links": [{"title": title, "url": url}]}


def colour(name: str) -> Json:
    return {"color": {"mode": "fixed", "fixedColor": name}}


def variable(name: str, label: str, sql: str) -> Json:
    return {
        "type": "query",
        "name": name,
        "label": label,
        "datasource": DATASOURCE,
        "query": sql,
        "refresh": 1,  # when the dashboard loads
        "sort": 0,  # as the query has them
        "allowCustomValue": False,
    }


def dashboard(
    name: str,
    title: str,
    variables: Sequence[Json],
    rows: Sequence[Row],
    signals: str | None = None,
) -> Json:
    """`signals` is the query for the annotations."""
    marks = {"name": "Signals", "datasource": DATASOURCE, "enable": True, "iconColor": "orange"}
    siblings = {
        "type": "dashboards",
        "title": "Sidewatch",
        "tooltip": "",
        "icon": "dashboard",
        "tags": [TAG],
        "asDropdown": False,
        "includeVars": True,
        "keepTime": True,
        "targetBlank": False,
    }
    return {
        "uid": uid_of(name),
        "title": title,
        "tags": [TAG],
        "schemaVersion": 41,
        "timezone": "utc",
        "time": {"from": "now-30d", "to": "now"},
        "refresh": "1m",
        "graphTooltip": 1,  # one crosshair for all charts
        "links": [siblings],
        "templating": {"list": list(variables)},
        "annotations": {"list": [marks | {"target": target(signals)}] if signals else []},
        "panels": [panel | {"id": id} for id, panel in enumerate(_laid_out(rows), start=1)],
    }


def uid_of(name: str) -> str:
    return f"sidewatch-{name}"


def _panel(
    kind: str,
    title: str,
    about: str,
    query: Json,
    options: Json,
    defaults: Json,
    fields: Mapping[str, Json],
) -> Json:
    overrides = [_override("byName", name, properties) for name, properties in fields.items()]
    return {
        "type": kind,
        "title": title,
        "description": about,
        "datasource": DATASOURCE,
        "targets": [query],
        "options": options,
        "fieldConfig": {"defaults": defaults, "overrides": overrides},
    }


def _override(matcher: str, pattern: str, properties: Json) -> Json:
    return {
        "matcher": {"id": matcher, "options": pattern},
        "properties": [{"id": id, "value": value} for id, value in properties.items()],
    }


def _steps(*steps: Json) -> Json:
    return {"mode": "absolute", "steps": list(steps)}


def _laid_out(rows: Sequence[Row]) -> Iterator[Json]:
    top = 0
    for height, panels in rows:
        width = _COLUMNS // len(panels)
        for place, panel in enumerate(panels):
            yield panel | {"gridPos": {"x": place * width, "y": top, "w": width, "h": height}}
        top += height
