"""What a user can get wrong is named before any connection is made."""

from unittest.mock import Mock

import pytest
from click.testing import CliRunner

from sidewatch.cli import sidewatch
from sidewatch.errors import SidewatchError
from sidewatch.settings import Settings
from sidewatch.streams.kafka.security import client_options


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("worker", "SIDEWATCH_DB"),
        ("collect bluesky dump.jsonl --db a.db", "not both"),
        ("collect bluesky --wait --db a.db", "do not apply"),
        ("collect bluesky --text-column body --db a.db", "do not apply"),
        ("collect dump.jsonl --track ozempic --db a.db", "Only x"),
    ],
)
def test_misuse(arguments, cause):
    result = CliRunner().invoke(sidewatch, arguments)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_a_live_source_with_no_options_is_collected(monkeypatch):
    monkeypatch.setattr("sidewatch.agents.runtime.service.configure_logs", Mock())
    monkeypatch.setattr("sidewatch.agents.cluster.collector.collect_live", collect := Mock())

    result = CliRunner().invoke(sidewatch, "collect bluesky --db a.db")

    assert (result.exit_code, collect.call_args.args[1]) == (0, ["bluesky"])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kafka_password": "secret"}, "SASL needs all of"),
        ({"kafka_ca_file": "missing.pem"}, "missing.pem"),
        ({"kafka_key_file": "key.pem"}, "needs SIDEWATCH_KAFKA_CERT_FILE"),
    ],
)
def test_half_given_security_is_refused_and_never_ignored(settings, cause):
    with pytest.raises(SidewatchError, match=cause):
        client_options(Settings(**settings))
