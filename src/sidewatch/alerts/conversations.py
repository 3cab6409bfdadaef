"""Tell of busy conversations, to the subscribers who ask for them and nobody else."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection

from sidewatch.alerts import messages
from sidewatch.alerts.matching import is_about, subjects_of
from sidewatch.alerts.queueing import queue
from sidewatch.records import BusyConversation
from sidewatch.settings import Settings
from sidewatch.storage.alerts.subscriptions import all_subscriptions
from sidewatch.storage.db.datasets import Dataset
from sidewatch.text.groupings import load_groupings


def announce_conversations(
    connection: Connection,
    dataset: Dataset,
    new: Sequence[BusyConversation],
    settings: Settings,
    now: datetime,
) -> None:
    listeners = [one for one in all_subscriptions(connection) if one.interest.conversations]
    if not (new and listeners):
        return
    groupings = load_groupings(settings)
    for busy in new:
        subjects = subjects_of(groupings, busy.concepts)
        message = messages.about_conversation(busy, dataset.name, now)
        for subscription in listeners:
            interest = subscription.interest
            grave_enough = busy.serious > 0 or not interest.serious
            if grave_enough and is_about(interest, dataset, subjects, country=None):
                queue(connection, subscription, f"conversation/{busy.id}", "busy", message, now)
