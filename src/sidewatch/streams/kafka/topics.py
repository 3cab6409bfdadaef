"""The topics, all named after the `kafka_topic` setting."""

from typing import Any

from sidewatch.settings import Settings

DEAD_LETTER_BYTES = 2 << 20
"""Room for the largest message of the other topics, and a note of what was wrong with it."""

_MINUTE_MS = 60_000
KEPT_UP = {
    # Kafka frees only whole segments, and these hold text that should go once it is stored.
    "segment.ms": str(5 * _MINUTE_MS),
    # By the broker's clock. A collector's could have its messages refused, or expire them unread.
    "message.timestamp.type": "LogAppendTime",
}
"""The leader also sets these on topics that exist already."""
_CONFIGS = KEPT_UP | {
    "retention.ms": 30 * 24 * 60 * _MINUTE_MS,
    # So that no producer can choose a codec that the workers lack.
    "compression.type": "uncompressed",
}


class Topics:
    """Dumps have a topic of their own, so that live posts never wait for a whole archive."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.live = f"{settings.kafka_topic}.live"
        self.replay = f"{settings.kafka_topic}.replay"
        self.dead = f"{settings.kafka_topic}.dead"
        self.group = f"{settings.kafka_topic}-workers"

    def layouts(self) -> dict[str, dict[str, Any]]:
        """How to create each, as kafka-python takes it."""
        partitions = self._settings.kafka_partitions
        return {
            self.live: self._layout(partitions, 1 << 20),
            self.replay: self._layout(partitions, 1 << 20),
            self.dead: self._layout(1, DEAD_LETTER_BYTES),
        }

    def _layout(self, partitions: int, message_bytes: int) -> dict[str, Any]:
        replicas = self._settings.kafka_replicas
        configs = _CONFIGS | {
            "max.message.bytes": message_bytes,
            "min.insync.replicas": replicas // 2 + 1,
        }
        return {
            "num_partitions": partitions,
            "replication_factor": replicas,
            "configs": {name: str(value) for name, value in configs.items()},
        }
