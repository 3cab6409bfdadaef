"""One series' posts by country, and the outlines to draw them on."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from sidewatch.dashboards.heatmap import shade
from sidewatch.dashboards.scope import Scope
from sidewatch.records import SeriesKind, Subject
from sidewatch.storage.counts.rankings import Total
from sidewatch.storage.counts.whereabouts import posts_by_country
from sidewatch.storage.posts.mentions import ALWAYS_SLICED
from sidewatch.storage.signals.lists import ListedSignal, SignalFilter, list_signals
from sidewatch.text.countries import country_name


class Country(Struct, frozen=True, gc=False):
    """`shade` goes from 1 to 5 with the logarithm of the posts."""

    code: str
    name: str
    posts: int
    shade: int
    signal: bool


class WorldMap(Struct, frozen=True):
    """`countries` has the most posts first. `without_country` of all the `posts` have none."""

    subject: Subject
    posts: int
    without_country: int
    countries: list[Country]


class Outlines(Struct, frozen=True):
    """SVG paths by country code, as `training.outlines` compiles them."""

    shapes: dict[str, str]
    dots: dict[str, str]


def world_map(scope: Scope, subject: Subject) -> WorldMap | None:
    """None if the subject is not counted by country."""
    by_country = posts_by_country(scope.connection, scope.dataset, subject.concept, scope.period)
    posts = by_country.pop("", 0)
    if not by_country and subject.kind not in ALWAYS_SLICED:
        return None
    wanted = SignalFilter(period=scope.period, concepts=[subject.concept])
    signalled = {
        signal.country
        for signal in list_signals(scope.connection, scope.dataset, wanted)
        if signal.concept == subject.concept and not signal.withdrawn
    }
    most = max(by_country.values(), default=0)
    countries = [
        Country(code, country_name(code), count, shade(count, most), code in signalled)
        for code, count in by_country.items()
    ]
    return WorldMap(subject, posts, posts - sum(by_country.values()), countries)


def worth_mapping(scope: Scope, top: Mapping[SeriesKind, list[Total]]) -> list[Subject]:
    """Diseases and syndromes: those with a signal in the period, and then those at the `top`."""
    wanted = SignalFilter(period=scope.period, with_dismissed=False)
    signals = sorted(
        list_signals(scope.connection, scope.dataset, wanted), key=lambda s: not s.country
    )
    talked_of = sorted([*top["syndrome"], *top["disease"]], key=lambda total: -total.posts)
    candidates: list[ListedSignal | Total] = [*signals, *talked_of]
    found = (Subject(c.kind, c.concept, c.name) for c in candidates if c.kind in ALWAYS_SLICED)
    return list(dict.fromkeys(found))


@cache
def outlines() -> Outlines:
    return msgspec.json.decode(
        Path(__file__).with_name("outlines.json").read_bytes(), type=Outlines
    )
