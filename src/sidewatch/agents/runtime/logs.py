"""Logs on standard error, as text or JSON lines.

Modules use the standard `logging`, with a fixed message and the particulars in `extra`.
"""

import logging
import sys
from contextlib import suppress
from itertools import chain
from urllib.parse import quote

import structlog
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError
from structlog.typing import Processor

from sidewatch.settings import Settings
from sidewatch.storage.db.store import SECRET_PARAMETERS

_SECRET_SETTINGS = ("key", "_token", "_password")
# Hiding a shorter one would garble ordinary words, and so give it away.
_SHORTEST_SECRET = 6


def configure_logs(settings: Settings) -> None:
    renderer: Processor = (
        structlog.processors.JSONRenderer(ensure_ascii=False)
        if settings.log_format == "json"
        else structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(), sort_keys=False, repr_native_str=False, pad_level=False
        )
    )
    secrets = _secrets(settings)

    def hide_secrets(_: object, __: str, fields: structlog.typing.EventDict) -> dict[str, object]:
        return {name: _without(secrets, value) for name, value in fields.items()}

    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.processors.TimeStamper(fmt="%Y-%m-%dT%H:%M:%SZ"),
                structlog.stdlib.add_log_level,
                structlog.stdlib.ExtraAdder(),
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                # A plain traceback: a rich one would show local variables, and so posts.
                structlog.processors.format_exc_info,
                hide_secrets,
                renderer,
            ]
        )
    )
    # Below warnings, libraries log tokens and whole responses.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("sidewatch").setLevel(logging.INFO)


def _secrets(settings: Settings) -> list[str]:
    names = (name for name in settings.__struct_fields__ if name.endswith(_SECRET_SETTINGS))
    values = [getattr(settings, name) or "" for name in names]
    with suppress(ArgumentError, ValueError):  # A file's path has no password.
        url = make_url(settings.db)
        in_query = (url.normalized_query.get(name, ()) for name in SECRET_PARAMETERS)
        for password in chain([url.password or ""], *in_query):
            values += [password, quote(password, safe="")]
    return [value.strip() for value in values if len(value.strip()) >= _SHORTEST_SECRET]


def _without(secrets: list[str], value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    text = str(value)
    for secret in secrets:
        text = text.replace(secret, "***")
    return text
