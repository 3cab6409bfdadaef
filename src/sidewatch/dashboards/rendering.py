"""The templates, which escape everything that they are given, and the files that go with them."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined

from sidewatch.dashboards import wording
from sidewatch.dashboards.highlighting import stretches
from sidewatch.dashboards.maps import outlines
from sidewatch.dashboards.plotting import plot
from sidewatch.text.countries import country_name

STATIC = Path(__file__).with_name("static")


def packaged(package: str, path: str) -> Path:
    """A file inside an installed package, found without the cost of importing it."""
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent / path


def render(template: str, **values: Any) -> str:
    return _environment.get_template(template).render(values)


_environment = Environment(
    loader=PackageLoader("sidewatch.dashboards"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.globals.update(outlines=outlines)
_environment.filters.update(
    {write.__name__: write for write in wording.FILTERS},
    json=lambda value: msgspec.json.encode(value).decode(),
    country=country_name,
    plot=plot,
    statuses=lambda signals: {signal.id: signal.triage for signal in signals},
    stretches=stretches,
)
