"""Concepts that were split or merged. This step runs first, on the tables of format 0001.

A merged concept's series joins that of the concept that took it in. A split concept keeps its id
and its history, and whoever subscribed to it is subscribed to its parts too.
"""

import json
from collections.abc import Iterator
from typing import Any

from alembic import op
from sqlalchemy import Connection, Row, text

from sidewatch.settings import Settings
from sidewatch.text.concept_changes import concept_changes
from sidewatch.text.vocabulary import Concept, load_vocabulary

_ARROW = " → "
_COUNTS = ("hourly_counts", "daily_counts", "block_counts")
_FIGURES = ("posts", "texts", "authors", "reports", "serious")
_DERIVED = ("stale_counts", "resting_series", "daily_bands", "pair_statistics")


def upgrade() -> None:
    connection = op.get_bind()
    merged = concept_changes().merged
    for series in connection.execute(text("SELECT * FROM series WHERE kind <> 'label'")).all():
        if not merged.keys().isdisjoint(series.concept.split("|")):
            _move_series(connection, series)
    for id, encoded in connection.execute(text("SELECT id, interest FROM subscriptions")).all():
        interest = json.loads(encoded)
        if subjects := interest.get("subjects"):
            interest["subjects"] = dict(
                now for then in subjects.items() for now in _covering(*then)
            )
            change = "UPDATE subscriptions SET interest = :interest WHERE id = :id"
            connection.execute(text(change), {"interest": json.dumps(interest), "id": id})


def _concept(id: str) -> Concept:
    return load_vocabulary(Settings()).by_id[id]


def _renamed(concept: str, name: str) -> tuple[str, str]:
    """The id and the name, of a concept or of a pair, with merged concepts replaced."""
    ids, merged = concept.split("|"), concept_changes().merged
    names = name.split(_ARROW, len(ids) - 1)
    for at, id in enumerate(ids):
        if id in merged:
            ids[at], names[at] = merged[id], _concept(merged[id]).name
    return "|".join(ids), _ARROW.join(names)


def _covering(concept: str, name: str) -> Iterator[tuple[str, str]]:
    """The ids and names of the series that now count what this one did."""
    new_concept, new_name = _renamed(concept, name)
    yield new_concept, new_name
    drug, bar, _ = new_concept.rpartition("|")
    drug_name = new_name.partition(_ARROW)[0] + _ARROW if drug else ""
    for part in concept_changes().split.get(concept.rpartition("|")[2], ()):
        yield drug + bar + part, drug_name + _concept(part).name


def _move_series(connection: Connection, old: Row[Any]) -> None:
    concept, name = _renamed(old.concept, old.name)
    drug, effect = concept.split("|") if old.kind == "pair" else (None, None)
    kind = "pair" if drug else _concept(concept).type
    subject = {"kind": kind, "concept": concept, "name": name, "drug": drug, "effect": effect}
    values: dict[str, Any] = subject | {"old": old.id, "dataset": old.dataset_id}

    def run(statement: str) -> Any:
        return connection.execute(text(statement), values)

    _relink_evidence(connection, old.id)
    values["new"] = run(
        "SELECT id FROM series WHERE dataset_id = :dataset AND concept = :concept AND kind = :kind"
    ).scalar()
    if values["new"] is None:
        values["new"] = old.id
        run(
            "UPDATE series SET kind = :kind, concept = :concept, name = :name, drug = :drug,"
            " effect = :effect WHERE id = :old"
        )
    else:
        for statement in _joining():
            run(statement)
    run("UPDATE datasets SET revision = revision + 1 WHERE id = :dataset")
    _move_open_episode(connection, old, values["new"], subject)


def _joining() -> Iterator[str]:
    """Statements that pour the series `:old` into the series `:new`."""
    yield (
        "INSERT INTO mentions (series_id, hour, post_key, author, wording, report, serious)"
        " SELECT :new, hour, post_key, author, wording, report, serious FROM mentions"
        " WHERE series_id = :old ON CONFLICT (series_id, hour, post_key) DO UPDATE SET"
        " report = mentions.report OR excluded.report,"
        " serious = mentions.serious OR excluded.serious"
    )
    # Sums stand where the mentions have expired. The other hours are counted again, exactly.
    figures = ", ".join(_FIGURES)
    for table in _COUNTS:
        sums = ", ".join(f"{figure} = {table}.{figure} + excluded.{figure}" for figure in _FIGURES)
        yield (
            f"INSERT INTO {table} (series_id, bucket, dataset_id, {figures})"
            f" SELECT :new, bucket, dataset_id, {figures} FROM {table} WHERE series_id = :old"
            f" ON CONFLICT (series_id, bucket) DO UPDATE SET {sums}"
        )
    yield (
        "INSERT INTO stale_counts (dataset_id, series_id, hour)"
        " SELECT DISTINCT CAST(:dataset AS INTEGER), CAST(:new AS INTEGER), hour FROM mentions"
        " WHERE series_id = :old ON CONFLICT DO NOTHING"
    )
    # A series has one open signal at most.
    yield (
        "UPDATE signals SET closed_at = ended_at WHERE series_id = :old AND closed_at IS NULL"
        " AND EXISTS (SELECT 1 FROM signals WHERE series_id = :new AND closed_at IS NULL)"
    )
    yield "UPDATE signals SET series_id = :new WHERE series_id = :old"
    for table in ("mentions", *_COUNTS, *_DERIVED):
        yield f"DELETE FROM {table} WHERE series_id = :old"
    yield "DELETE FROM series WHERE id = :old"


def _relink_evidence(connection: Connection, series_id: int) -> None:
    kept = text(
        "SELECT id, analysis FROM evidence"
        " WHERE post_key IN (SELECT post_key FROM mentions WHERE series_id = :series)"
    )
    for id, encoded in connection.execute(kept, {"series": series_id}).all():
        analysis = json.loads(encoded)
        for entity in analysis.get("entities", ()):
            if new_id := concept_changes().merged.get(entity.get("concept")):
                concept = _concept(new_id)
                entity |= {"type": concept.type, "concept": concept.id, "name": concept.name}
        change = text("UPDATE evidence SET analysis = :analysis WHERE id = :id")
        connection.execute(change, {"analysis": json.dumps(analysis), "id": id})


def _move_open_episode(
    connection: Connection, old: Row[Any], new_id: int, subject: dict[str, Any]
) -> None:
    """A live dataset's detector remembers each open signal together with its series."""
    where = {"dataset": old.dataset_id}
    remembered = text("SELECT episodes FROM detections WHERE dataset_id = :dataset")
    episodes = {
        one["series"]: one for one in json.loads(connection.scalar(remembered, where) or "[]")
    }
    if episode := episodes.pop(old.id, None):
        moved = episode | {"series": new_id, "signal": episode["signal"] | subject}
        episodes.setdefault(new_id, moved)
        change = text("UPDATE detections SET episodes = :episodes WHERE dataset_id = :dataset")
        connection.execute(change, where | {"episodes": json.dumps(list(episodes.values()))})
