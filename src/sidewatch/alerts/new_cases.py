"""Tell subscribers of each new serious case or situation."""

from collections.abc import Collection
from datetime import datetime

from more_itertools import chunked
from sqlalchemy import Connection

from sidewatch.alerts import messages
from sidewatch.alerts.queueing import queue
from sidewatch.settings import Settings
from sidewatch.storage.alerts.subscriptions import Interest, all_subscriptions
from sidewatch.storage.cases.findings import Finding
from sidewatch.storage.cases.reading import read_cases, take_unannounced
from sidewatch.storage.db.datasets import Dataset
from sidewatch.text.groupings import Groupings, load_groupings

_CASES_PER_READ = 500


def announce_cases(
    connection: Connection, dataset: Dataset, settings: Settings, now: datetime
) -> None:
    """Queue what is owed for the cases that were stored since the last call."""
    keys = take_unannounced(connection, dataset)
    subscriptions = [
        subscription
        for subscription in (all_subscriptions(connection) if keys else ())
        if subscription.interest.cases and subscription.interest.dataset in (None, dataset.name)
    ]
    if not subscriptions:
        return
    groupings = load_groupings(settings)
    for some in chunked(keys, _CASES_PER_READ):
        for case in read_cases(connection, some):
            # One post that is pasted a thousand times must not send a thousand messages.
            if case.duplicate_of or case.status == "rejected":
                continue
            for subscription in subscriptions:
                if found := [
                    f for f in case.findings if _wants(subscription.interest, f, groupings)
                ]:
                    message = messages.about_case(case, found, dataset.name, settings, now)
                    queue(connection, subscription, f"case/{case.key}", message.text, message, now)


def _wants(interest: Interest, finding: Finding, groupings: Groupings) -> bool:
    kinds = {"situations", finding.situation} if finding.situation else set()
    if kinds.union(["serious"] if finding.serious else []).isdisjoint(interest.cases):
        return False
    effect = f"situation:{finding.situation}" if finding.situation else finding.effect
    drugs, effects = _with_groupings(finding.drug, groupings), _with_groupings(effect, groupings)
    subjects = {*drugs, *effects, *(f"{drug}|{effect}" for drug in drugs for effect in effects)}
    return not interest.subjects or not subjects.isdisjoint(interest.subjects)


def _with_groupings(concept: str | None, groupings: Groupings) -> Collection[str]:
    return (
        [concept, *(grouping.id for grouping in groupings.containing(concept))] if concept else []
    )
