"""Get stored messages off Kafka's disk. It would keep their text for weeks, even if deleted."""

from sidewatch.agents.cluster import dead_letters
from sidewatch.streams.kafka.broker import Broker
from sidewatch.streams.kafka.messages import FILLER

TIDY_EVERY_SECONDS = 300


def tidy(broker: Broker) -> None:
    """Kafka frees only whole segments, and never a partition's last.

    It begins a new segment only when a message comes, so a quiet partition is sent a filler.
    """
    topics = broker.topics
    broker.renew_topic_settings()
    for topic in (topics.live, topics.replay):
        unread = broker.unread(topic)
        for partition, offsets in unread.items():
            # Behind a backlog, a filler would only wait, and the segment cannot go yet.
            if offsets.stop and not offsets:
                broker.send(topic, FILLER, partition=partition)
        broker.delete_before(topic, {partition: left.start for partition, left in unread.items()})
    dead_letters.tidy(broker)
