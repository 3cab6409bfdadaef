from functools import cache

import pytest

from sidewatch import Monitor
from sidewatch.agents.local import feed
from sidewatch.pipeline.intake import screening


@pytest.fixture(scope="module", autouse=True)
def _load_once():
    """Each test makes new datasets, and need not load the model and the gate again for them."""
    with pytest.MonkeyPatch.context() as patch:
        load, analysers = feed.Analyser, {}

        def analyser(settings):
            key = settings.model, settings.vocabulary
            return analysers.get(key) or analysers.setdefault(key, load(settings))

        patch.setattr(feed, "Analyser", analyser)
        patch.setattr(screening, "Sifter", cache(screening.Sifter))
        yield


@pytest.fixture
def monitor(store_url):
    with Monitor(store_url) as monitor:
        yield monitor
