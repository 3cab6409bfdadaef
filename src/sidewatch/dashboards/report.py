"""One HTML file that holds its own charts, and can be sent to someone with no access."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from markupsafe import Markup

from sidewatch.dashboards import summaries
from sidewatch.dashboards.charts import series_chart
from sidewatch.dashboards.heatmap import heat_map
from sidewatch.dashboards.rendering import PLOTLY, STATIC, allowing, plotly_styles, render
from sidewatch.dashboards.scope import LONGEST_DAYS, Scope, open_scope
from sidewatch.desk.naming import concept_named
from sidewatch.errors import SidewatchError
from sidewatch.files.saving import saving
from sidewatch.pipeline.judging.backtest import refresh
from sidewatch.settings import Settings
from sidewatch.storage.counts.subjects import names_of
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.db.store import Store
from sidewatch.storage.posts.evidence import Evidence
from sidewatch.storage.signals.lists import ListedSignal, SignalFilter, list_events
from sidewatch.storage.signals.triage import read_trail
from sidewatch.text.vocabulary import load_vocabulary

_LIVE_DAYS = 30
_MOST_CHARTED = 20
_POSTS_QUOTED = 5


def write_report(
    store: Store,
    settings: Settings,
    output: Path,
    *,
    dataset: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    watch: Sequence[str] = (),
    with_text: bool = False,
    now: datetime | None = None,
) -> None:
    """Report on the last 30 days of a live dataset or all of a replayed one, unless told when.

    With names in `watch`, it is about those alone. It quotes no post unless `with_text`.
    """
    stored_in = Path(store.engine.url.database or "")
    if output.exists() and stored_in.is_file() and output.samefile(stored_in):
        raise SidewatchError(f"{output} is the store. Give the report another name.")
    now = now or datetime.now(UTC)
    refresh(store, dataset, settings)
    with store.read() as connection:
        found = find_dataset(connection, dataset)
        days = _LIVE_DAYS if found.live else LONGEST_DAYS
        scope = open_scope(connection, found, now, days, since, until)
        html = report_html(scope, settings, _watched(scope, settings, watch), with_text, now)
    with saving(output) as file:
        file.write(html.encode())


def _watched(scope: Scope, settings: Settings, names: Sequence[str]) -> dict[str, str]:
    concepts = [concept_named(scope.connection, scope.dataset, settings, name) for name in names]
    stored = names_of(scope.connection, scope.dataset, concepts)
    return {c: stored.get(c) or load_vocabulary(settings).by_id[c].name for c in concepts}


def report_html(
    scope: Scope, settings: Settings, watched: Mapping[str, str], with_text: bool, now: datetime
) -> str:
    """`watched` gives names by concept."""
    connection, period, concepts = scope.connection, scope.period, list(watched)
    events = list_events(connection, scope.dataset, SignalFilter(period=period, concepts=concepts))
    signals = [signal for event in events for signal in event]

    def quoted(signal: ListedSignal) -> list[Evidence]:
        personal = signal.driver == "reports"
        return summaries.posts_behind(scope, signal, reports_only=personal, limit=_POSTS_QUOTED)

    charted = [
        {
            "event": summaries.event(scope, event),
            "trail": read_trail(connection, event[0].id),
            "posts": quoted(event[0]) if with_text else [],
        }
        for event in events[:_MOST_CHARTED]
    ]
    subjects = [
        {
            "name": name,
            "concept": concept,
            "charts": [
                series_chart(scope, concept, m, signals, period) for m in ("reports", "posts")
            ],
            "pairs": summaries.pairs_with(scope, concept, period, limit=10),
        }
        for concept, name in watched.items()
    ]
    style = (STATIC / "style.css").read_text("utf-8")
    scripts = [file.read_text("utf-8") for file in (PLOTLY, STATIC / "charts.js")]
    return render(
        "report.html",
        scope=scope,
        link=None,
        now=now,
        with_text=with_text,
        cautions=summaries.cautions(scope, now, settings.silence_minutes),
        overview=summaries.overview(scope, concepts),
        charted=charted,
        uncharted=[event[0] for event in events[_MOST_CHARTED:]],
        subjects=subjects,
        heat=heat_map(scope, concepts),
        style=Markup(style),
        scripts=[Markup(script) for script in scripts],
        policy=f"default-src 'none'; script-src {allowing(*scripts)}; "
        f"style-src {allowing(style, *plotly_styles())}; img-src data:; base-uri 'none'",
    )
