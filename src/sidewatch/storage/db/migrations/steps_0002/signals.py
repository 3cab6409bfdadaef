"""Signals and what the detector remembers."""

import json

from alembic import op
from sqlalchemy import Boolean, Column, Double, Integer, LargeBinary, Text, text

from sidewatch.storage.db.types import Key, Time


def upgrade() -> None:
    _explain_and_rank_signals()
    _say_why_not_judging()
    _carry_open_episodes_over()
    op.create_table(
        "checkpoints",
        Column("dataset_id", Integer, primary_key=True),
        Column("day", Time, primary_key=True),
        Column("progress", Text, nullable=False),
    )
    op.create_table(
        "busy_conversations",
        Column("id", Text, primary_key=True),
        Column("dataset_id", Integer, nullable=False),
        *(Column(name, Text, nullable=False) for name in ("kind", "concept", "name", "concepts")),
        *(Column(name, Time, nullable=False) for name in ("started_at", "ended_at", "noticed_at")),
        *(Column(n, Integer, nullable=False) for n in ("posts", "authors", "reports", "serious")),
    )
    op.create_index(
        "ix_busy_conversations_dataset_id_noticed_at",
        "busy_conversations",
        ["dataset_id", "noticed_at"],
    )
    op.create_table(
        "reporters",
        Column("key", Key, primary_key=True, autoincrement=False),
        Column("dataset_id", Integer, nullable=False),
        Column("pairs", LargeBinary, nullable=False),
    )
    for name, subject in (
        ("pair_reports", ("series_id", Integer)),
        ("drug_reports", ("drug", Text)),
    ):
        op.create_table(
            name,
            Column("dataset_id", Integer, primary_key=True),
            Column(*subject, primary_key=True),
            Column("reports", Integer, nullable=False),
            sqlite_with_rowid=False,
        )


def _explain_and_rank_signals() -> None:
    op.add_column("signals", Column("known", Boolean))
    op.add_column("signals", Column("conversations", Integer, nullable=False, server_default="0"))
    op.add_column("signals", Column("not_english", Integer, nullable=False, server_default="0"))
    op.add_column("signals", Column("breadth", Integer, nullable=False, server_default="1"))
    op.add_column("signals", Column("priority", Integer, nullable=False, server_default="0"))
    op.add_column("signals", Column("prominence", Double, nullable=False, server_default="0"))
    # Format 0001 kept no threads, so each of its authors had a conversation of their own.
    op.execute(
        """UPDATE signals SET conversations = authors,
        known = (SELECT p.known FROM pair_statistics p WHERE p.series_id = signals.series_id),
        reason = replace(reason, 'News drives it', 'News or discussion drives it')"""
    )
    op.execute(
        """UPDATE signals SET
        prominence = authors * CASE WHEN series_id IN (SELECT id FROM series WHERE kind = 'pair')
            THEN 3 ELSE 1 END,
        priority = CASE WHEN triage = 'dismissed' OR withdrawn THEN 0
                WHEN closed_at IS NOT NULL THEN 8 WHEN triage = 'validated' THEN 16 ELSE 24 END
            + CASE WHEN serious > 0 THEN 4 ELSE 0 END
            + CASE WHEN driver = 'reports' THEN 2 ELSE 0 END
            + CASE WHEN series_id IN (SELECT id FROM series WHERE kind = 'pair')
                AND known IS NOT TRUE THEN 1 ELSE 0 END"""
    )


def _say_why_not_judging() -> None:
    op.drop_column("detections", "rests_until")
    op.add_column("detections", Column("cause", Text))
    op.add_column("detections", Column("reached", Time))
    op.add_column("detections", Column("overdue_at", Time))
    op.add_column("detections", Column("alerts_from", Time))
    op.add_column("detections", Column("search_terms", Text, nullable=False, server_default=""))
    op.execute("UPDATE detections SET reached = judged_until, overdue_at = judged_until WHERE live")


def _carry_open_episodes_over() -> None:
    """A list of episodes becomes the open ones of a `Progress`, by their series as it is now."""
    op.alter_column("detections", "episodes", new_column_name="progress")
    connection = op.get_bind()
    stored = connection.execute(text("SELECT id, series_id FROM signals"))
    series_of = {row.id: row.series_id for row in stored}
    save = text("UPDATE detections SET progress = :progress WHERE dataset_id = :id")
    close = text("UPDATE signals SET closed_at = ended_at WHERE id = :id")
    for dataset, listed in connection.execute(
        text("SELECT dataset_id, progress FROM detections")
    ).all():
        episodes = {}
        for episode in json.loads(listed):
            series = series_of.get(episode["signal"]["id"], episode["series"])
            if series in episodes:  # Two concepts have become one.
                connection.execute(close, {"id": episode["signal"]["id"]})
            else:
                episodes[series] = episode | {"series": series}
        progress = json.dumps({"memory": {"open": episodes, "ended": _ended(dataset)}})
        connection.execute(save, {"progress": progress, "id": dataset})


def _ended(dataset: int) -> dict[int, int]:
    """The hour at which each series' last rise ended, or a long window would raise it again."""
    query = text(
        "SELECT series_id, max(ended_at) AS ended_at FROM signals"
        " WHERE dataset_id = :id AND closed_at IS NOT NULL GROUP BY series_id"
    ).columns(ended_at=Time)
    rows = op.get_bind().execute(query, {"id": dataset})
    return {series: int(end.timestamp()) // 3600 for series, end in rows}
