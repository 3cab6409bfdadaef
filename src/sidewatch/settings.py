"""Every setting, with its default. `SIDEWATCH_<NAME>` in the environment overrides one."""

import os
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import Meta, Struct

from sidewatch.errors import SidewatchError

Device = Literal["auto", "cpu", "cuda"]
Positive = Annotated[int, Meta(gt=0)]
_MOST_DAYS = 365_000  # Much further from today, and a date leaves the calendar.


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    db: str = "sidewatch.db"
    log_format: Literal["text", "json"] = "text"

    # Analysis
    model: str = "default"
    device: Device = "auto"
    vocabulary: str | None = None
    replace_vocabulary: bool = False
    groups: str | None = None
    classifiers: str = ""
    tagger: str | None = None

    # Privacy
    key: str | None = None
    key_file: str | None = None
    evidence_days: Annotated[int, Meta(ge=0, le=_MOST_DAYS)] = 30
    confirmed_days: Annotated[int, Meta(ge=0, le=_MOST_DAYS)] = 365
    history_days: Annotated[int, Meta(gt=0, le=_MOST_DAYS)] | None = None
    keep_links: bool = False

    # Signals and alerts
    detector: str = "default"
    min_authors: Positive = 5
    min_ratio: Annotated[float, Meta(ge=1, le=1000)] = 1.5
    alpha: Annotated[float, Meta(ge=1e-12, lt=0.5)] | None = None
    false_discovery_rate: Annotated[float, Meta(ge=1e-6, le=1)] = 0.05
    known_effects: str | None = None
    silence_minutes: Positive = 15
    public_url: str | None = None

    # Live sources
    bluesky_url: str = "wss://jetstream.us-east.bsky.network/subscribe"
    mastodon_url: str | None = None
    mastodon_token: str | None = None
    x_url: str = "https://api.x.com"
    x_token: str | None = None
    x_monthly_posts: Positive = 10_000
    track: str = ""
    watch_list: str | None = None
    stall_seconds: Annotated[float, Meta(gt=0)] = 30

    # Case reports
    pubmed_url: str = "https://eutils.ncbi.nlm.nih.gov/entrez/eutils"
    pubmed_key: str | None = None
    pubmed_email: str | None = None

    # The cluster
    kafka_servers: str = "127.0.0.1:9092"
    kafka_topic: str = "sidewatch"
    kafka_partitions: Positive = 12
    kafka_replicas: Positive = 1
    kafka_tls: bool = False
    kafka_ca_file: str | None = None
    kafka_cert_file: str | None = None
    kafka_key_file: str | None = None
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    kafka_username: str | None = None
    kafka_password: str | None = None
    metrics_host: str = "127.0.0.1"
    metrics_port: Positive | None = None

    # Dashboards
    web_token: str | None = None
    reader_password: str | None = None
    grafana_url: str | None = None
    grafana_token: str | None = None

    @classmethod
    def load(cls, **given: Any) -> Self:
        """Defaults, overridden by the environment, overridden by whatever is given and not None."""
        values = {
            name: os.environ.get(f"SIDEWATCH_{name.upper()}") for name in cls.__struct_fields__
        }
        values = {name: value for name, value in values.items() if value}
        for name, value in given.items():
            if value is not None:
                values[name] = os.fspath(value) if isinstance(value, os.PathLike) else value
        try:
            return msgspec.convert(values, cls, strict=False)
        except msgspec.ValidationError as error:
            raise SidewatchError(f"Bad setting: {error}".replace("`$.", "`")) from None

    def __repr__(self) -> str:
        # Several settings are secrets, and a repr ends up in logs and tracebacks.
        return "Settings(...)"
