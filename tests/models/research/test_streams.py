import socket
from datetime import UTC, datetime

import pytest

from sidewatch import Monitor, SidewatchError
from sidewatch.records import Post

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)


def test_a_classifier_adds_a_series_apart_from_mentions(tmp_path):
    texts = [
        "I have a fever and it burns when I pee, my urine is cloudy and I need to go all the time",
        "Pfizer shares fell after the FDA delayed its decision on the new vaccine",
    ]
    posts = [Post(str(number), text, NOON) for number, text in enumerate(texts)]

    with (
        socket.create_server(("127.0.0.1", 0)) as hook,
        Monitor(tmp_path / "plain.db") as plain,
        Monitor(tmp_path / "a.db", classifiers="disease") as extra,
    ):
        for monitor in (plain, extra):
            monitor.ingest(posts)
        counts = extra.counts()
        assert [count for count in counts if count.kind != "label"] == plain.counts()
        subscription = extra.subscribe(
            f"http://127.0.0.1:{hook.getsockname()[1]}/", labels=["disease:Urinary tract infection"]
        )

    [label] = [count for count in counts if count.kind == "label"]
    assert (label.concept, label.posts) == ("disease:urinary tract infection", 1)
    assert label.concept in repr(subscription)


def test_a_model_that_gives_no_labels_is_refused_as_a_series(tmp_path):
    monitor = Monitor(tmp_path / "a.db", classifiers="clinical")

    with monitor, pytest.raises(SidewatchError, match="clinical is no classifier"):
        monitor.ingest([])
