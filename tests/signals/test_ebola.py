"""Real health headlines, through the shipped model."""

from datetime import UTC, datetime

from sidewatch.agents.local.replay import replay
from sidewatch.pipeline.judging.backtest import read_findings
from sidewatch.storage.db.datasets import find_dataset
from sidewatch.storage.signals.countries import main_countries
from sidewatch.streams.dumps import ReadOptions


def test_ebola_is_raised_as_news_in_july_and_again_when_it_reaches_dallas(forum, shared):
    # Eight weeks of baseline before July's end; the years around them only cost time.
    options = ReadOptions(
        since=datetime(2014, 6, 1, tzinfo=UTC), until=datetime(2014, 10, 2, tzinfo=UTC)
    )
    replay(forum.settings, [shared / "corpora" / "health_news_tweets"], options=options, workers=1)

    signals = read_findings(forum.store, None, forum.settings).signals

    ebola = [signal for signal in signals if signal.concept == "disease:ebola"]
    days = sorted(f"{t.at:%m-%d}" for s in ebola for t in s.history if t.what != "closed")
    assert {signal.driver for signal in ebola} == {"news"}
    assert "07-01" <= days[0] <= "07-30"
    assert days[-1] in ("09-30", "10-01")
    assert len({signal.event for signal in signals if signal not in ebola}) <= 6
    with forum.store.read() as connection:
        dataset = find_dataset(connection, None)
        first, *_, last = (main_countries(connection, dataset, signal) for signal in ebola)
    assert first
    assert set(first) <= {"GN", "LR", "NG", "SL"}
    assert last == ["US"]
