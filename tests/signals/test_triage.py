"""Deciding on events, among colleagues."""

import pytest
from msgspec.structs import replace

from sidewatch import Monitor
from sidewatch.desk.triage import AlreadyDecidedError, triage
from sidewatch.pipeline.judging.backtest import read_findings
from tests.signals.forum import NAUSEA, day


@pytest.fixture
def event(any_forum):
    any_forum.chat(range(10))
    any_forum.write(NAUSEA, 25, on=9)
    return [signal.id for signal in any_forum.replay().signals]


def statuses(forum):
    return {s.id: s.triage for s in read_findings(forum.store, None, forum.settings).signals}


def decide(forum, signal_id, status, who, **how):
    return triage(forum.store, signal_id, status, who=who, why="read it", now=day(11), **how)


def test_a_decision_is_on_the_whole_event_and_a_repeat_writes_once(any_forum, event):
    seen = dict.fromkeys(event, "new")
    decide(any_forum, event[0], "dismissed", "ana", seen=seen)
    trail = decide(any_forum, event[0], "dismissed", "ana", seen=seen)
    assert len(trail) == 1
    assert statuses(any_forum) == dict.fromkeys(event, "dismissed")


def test_a_colleagues_decision_is_never_overwritten_unseen(any_forum, event):
    decide(any_forum, event[-1], "validated", "ben", whole_event=False)
    before = statuses(any_forum)

    with pytest.raises(AlreadyDecidedError, match=r"ben marked .* as validated"):
        decide(any_forum, event[0], "dismissed", "ana", seen=dict.fromkeys(event, "new"))
    assert statuses(any_forum) == before

    decide(any_forum, event[0], "dismissed", "ana")
    assert statuses(any_forum) == dict.fromkeys(event, "dismissed") | {event[-1]: "validated"}

    decide(any_forum, event[0], "dismissed", "ana", seen=statuses(any_forum))
    assert statuses(any_forum) == dict.fromkeys(event, "dismissed")


def test_a_separate_decision_stays_though_its_status_was_the_same(any_forum, event):
    with Monitor(any_forum.settings.db) as monitor:
        monitor.triage(event[-1], "dismissed", who="ben", why="It is on the label", alone=True)
        assert statuses(any_forum)[event[0]] == "new"
        for status in ("dismissed", "validated"):
            monitor.triage(event[0], status, who="ana", why="read it")

    assert statuses(any_forum) == dict.fromkeys(event, "validated") | {event[-1]: "dismissed"}


@pytest.mark.parametrize("live", [False, True])
def test_a_new_class_does_not_bring_a_dismissed_event_back(forum, tmp_path, live):
    forum.chat(range(10))
    forum.write(NAUSEA, 40, on=9, hours=6)
    forum.follow(day(0), day(9, 12)) if live else forum.replay()
    before = statuses(forum)
    decide(forum, next(iter(before)), "dismissed", "ana")

    (table := tmp_path / "groups.csv").write_text('name,members\nOurs,"semaglutide, metformin"\n')
    forum.settings = replace(forum.settings, groups=str(table))
    if live:
        forum.follow(day(9, 12), day(9, 14))

    after = statuses(forum)
    assert after.keys() > before.keys()
    assert set(after.values()) == {"dismissed"}
