"""The JSON API. Its functions' docstrings are its OpenAPI documentation."""

from sidewatch.dashboards.web.api import counts, signals, subscriptions
from sidewatch.dashboards.web.api.routing import router

__all__ = ["counts", "router", "signals", "subscriptions"]
