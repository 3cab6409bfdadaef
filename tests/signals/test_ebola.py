"""Real health headlines, through the shipped model."""

from datetime import UTC, datetime

from sidewatch.agents.local.replay import replay
from sidewatch.pipeline.judging.backtest import read_findings
from sidewatch.streams.dumps import ReadOptions


def test_ebola_is_raised_as_news_in_july_and_again_when_it_reaches_dallas(forum, shared):
    # Eight weeks of baseline before July's end; the years around them only cost time.
    options = ReadOptions(
        since=datetime(2014, 6, 1, tzinfo=UTC), until=datetime(2014, 10, 2, tzinfo=UTC)
    )
    replay(forum.settings, [shared / "corpora" / "health_news_tweets"], options=options, workers=1)

    signals = read_findings(forum.store, None, forum.settings).signals

    ebola = [signal for signal in signals if signal.concept == "disease:ebola"]
    days = [f"{turn.at:%m-%d}" for s in ebola for turn in s.history if turn.what != "closed"]
    assert {signal.driver for signal in ebola} == {"news"}
    assert "07-01" <= days[0] <= "07-31"
    assert days[-1] in ("09-30", "10-01")
    assert len(signals) - len(ebola) <= 6
    countries = [s.country for s in sorted(ebola, key=lambda s: s.raised_at) if s.country]
    assert {"LR", "NG", "SL", "GN"} & set(countries)
    assert countries[-1] == "US"
