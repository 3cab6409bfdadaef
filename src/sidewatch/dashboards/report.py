"""One HTML file that holds its own charts, and can be sent to someone with no access."""

import base64
import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from markupsafe import Markup

from sidewatch.dashboards import summaries
from sidewatch.dashboards.cautions import cautions
from sidewatch.dashboards.charts import collection_chart, series_chart
from sidewatch.dashboards.heatmap import heat_map
from sidewatch.dashboards.maps import world_map, worth_mapping
from sidewatch.dashboards.members import members_of, with_members
from sidewatch.dashboards.quotes import quote_page
from sidewatch.dashboards.rendering import STATIC, render
from sidewatch.dashboards.scope import ALL_TIME, Scope, open_scope
from sidewatch.dashboards.search import subject_named
from sidewatch.desk.cases.desk import CaseDesk
from sidewatch.desk.phrases import telling_phrases
from sidewatch.errors import SidewatchError
from sidewatch.files.saving import saving
from sidewatch.pipeline.judging.backtest import refresh
from sidewatch.records import Subject
from sidewatch.settings import Settings
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.db.store import Store
from sidewatch.storage.signals.conversations import list_busy_conversations
from sidewatch.storage.signals.lists import ListedSignal, SignalFilter, list_events, list_signals
from sidewatch.storage.signals.triage import read_trail
from sidewatch.text.names import Names, load_names

_LIVE_DAYS = 30
_MOST_CHARTED = 20
_MOST_MAPS = 3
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
    periodic: bool = False,
    now: datetime | None = None,
) -> None:
    """Report on the last 30 days of a live dataset or all of a replayed one, unless told when.

    With names in `watch`, it is about those alone. It quotes no post unless `with_text`.
    The `periodic` form is about one drug or class.
    """
    with saving(output) as file:
        refresh(store, dataset, settings)
        names = load_names(settings)
        with store.read() as connection:
            found = find_dataset(connection, dataset)
            days = _LIVE_DAYS if found.live else ALL_TIME
            scope = open_scope(connection, found, now or datetime.now(UTC), days, since, until)
            watched = list(dict.fromkeys(subject_named(scope, settings, names, n) for n in watch))
            if periodic:
                desk = CaseDesk(store, settings)
                html = periodic_html(scope, settings, desk, watched, with_text=with_text)
            else:
                html = report_html(scope, settings, names, watched, with_text=with_text)
        file.write(html.encode())


def report_html(
    scope: Scope,
    settings: Settings,
    names: Names,
    watched: Sequence[Subject],
    *,
    with_text: bool = False,
    only: list[ListedSignal] | None = None,
) -> str:
    """With `only`, the report is on that event, as its first signal tells it."""
    own = [subject.concept for subject in watched]
    concepts = with_members(names, own)
    wanted = SignalFilter(period=scope.period, concepts=concepts)
    events = list_events(scope.connection, scope.dataset, wanted)
    signals = [signal for event in events for signal in event]
    # The reader asked about these subjects, so a signal of their own leads its event.
    events = [only] if only else [sorted(e, key=lambda s: s.concept not in own) for e in events]
    subjects = [
        {
            "series": subject,
            "charts": [
                series_chart(scope, subject.concept, f, signals) for f in ("reports", "posts")
            ],
            "pairs": summaries.pairs_with(scope, subject.concept, limit=10),
            "members": members_of(scope, names, subject.concept),
        }
        for subject in watched
    ]
    overview = summaries.overview(scope, concepts)
    mapped = (
        world_map(scope, one) for one in watched or worth_mapping(scope, overview.top)[:_MOST_MAPS]
    )
    return render_file(
        "report.html",
        scope,
        settings,
        with_text=with_text,
        overview=overview,
        days_judged=None if events else summaries.days_judged(scope),
        charted=[_charted(scope, event, with_text) for event in events[:_MOST_CHARTED]],
        uncharted=[signal for event in events[_MOST_CHARTED:] for signal in event],
        conversations=list_busy_conversations(
            scope.connection, scope.dataset, scope.period.since, scope.period.until, concepts
        ),
        subjects=subjects,
        worlds=[world for world in mapped if world and world.countries][:_MOST_MAPS],
        heat=heat_map(scope, concepts),
    )


def periodic_html(
    scope: Scope,
    settings: Settings,
    desk: CaseDesk,
    watched: Sequence[Subject],
    *,
    with_text: bool = False,
) -> str:
    if [subject.kind for subject in watched] not in (["drug"], ["class"]):
        raise SidewatchError("A periodic report is on one drug or class. Name exactly one.")
    concept, period = watched[0].concept, scope.period
    signals = list_signals(
        scope.connection, scope.dataset, SignalFilter(period=period, concepts=[concept])
    )
    drugs = {member.id: member.name for member in desk.names.members(concept)}
    return render_file(
        "periodic.html",
        scope,
        settings,
        with_text=with_text,
        report=desk.periodic(scope.dataset.name, concept, period.since, period.end),
        drugs=drugs | {concept: watched[0].name},
        curves=[series_chart(scope, concept, f, signals) for f in ("reactions", "posts")],
        coverage=summaries.coverage(scope, collection_chart(scope)),
        days_judged=summaries.days_judged(scope),
    )


def render_file(template: str, scope: Scope, settings: Settings, **values: Any) -> str:
    """A page with no link and no script, whose policy allows nothing but its own style."""
    style = (STATIC / "style.css").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return render(
        template,
        scope=scope,
        link=None,
        cautions=list(cautions(scope.connection, scope.dataset, settings, scope.now)),
        style=Markup(style),
        policy=f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'",
        **values,
    )


def _charted(scope: Scope, event: Sequence[ListedSignal], with_text: bool) -> dict[str, Any]:
    folds = summaries.folds_behind(scope, event[0], event[0].measure)
    return {
        "event": summaries.event(scope, event),
        "trails": {signal.id: read_trail(scope.connection, signal.id) for signal in event},
        # They are words of the posts too.
        "phrases": telling_phrases(scope.connection, scope.dataset, event[0]) if with_text else [],
        "posts": quote_page(scope.connection, folds, size=_POSTS_QUOTED) if with_text else None,
    }
