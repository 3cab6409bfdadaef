"""Tell subscribers of each new serious case or situation."""

from datetime import datetime

from more_itertools import chunked
from sqlalchemy import Connection

from sidewatch.alerts import messages
from sidewatch.alerts.matching import is_about, subjects_of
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
        if subscription.interest.cases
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
                interest = subscription.interest
                if found := [
                    finding
                    for finding in case.findings
                    if _is_of_a_wanted_kind(interest, finding)
                    and is_about(interest, dataset, _subjects(finding, groupings), case.country)
                ]:
                    message = messages.about_case(case, found, dataset.name, settings, now)
                    queue(connection, subscription, f"case/{case.key}", message.text, message, now)


def _is_of_a_wanted_kind(interest: Interest, finding: Finding) -> bool:
    kinds = {"situations", finding.situation} if finding.situation else set()
    return not kinds.union(["serious"] if finding.serious else []).isdisjoint(interest.cases)


def _subjects(finding: Finding, groupings: Groupings) -> set[str]:
    effect = f"situation:{finding.situation}" if finding.situation else finding.effect
    return subjects_of(groupings, ["|".join(filter(None, (finding.drug, effect)))])
