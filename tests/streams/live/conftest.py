import pytest

from sidewatch.agents.runtime import pump
from sidewatch.pipeline.intake.analyser import Analyser
from sidewatch.settings import Settings
from tests.streams.live.platforms import MastodonServer, XServer
from tests.streams.live.rig import Rig


@pytest.fixture(scope="session")
def analyser():
    return Analyser(Settings())


@pytest.fixture
def rig(tmp_path, analyser, monkeypatch):
    monkeypatch.setattr(pump, "_LINGER_SECONDS", 0.01)
    monkeypatch.setattr(pump, "_POLL_SECONDS", 0.01)
    rig = Rig(str(tmp_path / "live.db"), analyser)
    with rig.store:
        yield rig


@pytest.fixture
def x(rig):
    with XServer(rig).serving() as server:
        yield server


@pytest.fixture
def mastodon(rig):
    with MastodonServer(rig).serving() as server:
        yield server
