"""The templates, which escape everything that they are given, and the files that go with them."""

import base64
import hashlib
import re
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined

from sidewatch.dashboards.highlighting import stretches
from sidewatch.storage.counts.curves import Period

STATIC = Path(__file__).with_name("static")


def packaged(package: str, path: str) -> Path:
    """A file inside an installed package, found without the cost of importing it."""
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent / path


PLOTLY = packaged("plotly", "package_data/plotly.min.js")


def allowing(*sources: str) -> str:
    """How a content security policy names exactly these inline scripts or styles."""
    digests = (hashlib.sha256(source.encode()).digest() for source in sources)
    return " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)


def plotly_styles() -> list[str]:
    """The style elements that Plotly adds: one that it fills through the DOM, and one for maps."""
    return ["", *re.findall(r"\.textContent=`(\.maplibregl[^`]*)`", PLOTLY.read_text("utf-8"))]


def render(template: str, **values: Any) -> str:
    return _environment.get_template(template).render(values)


def _number(value: float | None, decimals: int = 0) -> str:
    return "–" if value is None else f"{value:,.{decimals if abs(value) < 100 else 0}f}"


def _counted(count: int, plural: str) -> str:
    return f"{count:,} {plural.removesuffix('s') if count == 1 else plural}"


def _day(time: datetime) -> str:
    return f"{time.day} {time:%b %Y}"


def _dates(period: Period) -> str:
    first, last = period.since, period.last_day
    if first == last:
        return _day(first)
    return f"{_day(first).removesuffix(f' {last.year}')} to {_day(last)}"


_environment = Environment(
    loader=PackageLoader("sidewatch.dashboards"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters.update(
    number=_number,
    counted=_counted,
    day=_day,
    moment=lambda time: f"{_day(time)}, {time:%H:%M}",
    dates=_dates,
    json=lambda value: msgspec.json.encode(value).decode(),
    stretches=stretches,
)
