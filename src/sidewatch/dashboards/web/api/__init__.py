"""The JSON API. Its functions' docstrings are its OpenAPI documentation."""

from sidewatch.dashboards.web.api import cases, counts, signals, subscriptions
from sidewatch.dashboards.web.api.routing import router

__all__ = ["cases", "counts", "router", "signals", "subscriptions"]
