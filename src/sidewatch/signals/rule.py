"""The detector to use, and how much it takes to raise a signal."""

from typing import Self

from msgspec import Struct

from sidewatch.settings import Settings

_SEVERAL_CONVERSATIONS = 4


class Rule(Struct, frozen=True):
    detector: str
    min_authors: int
    min_ratio: float
    alpha: float | None
    """The chance of a false alarm that one test may take. None is the detector's own default."""
    false_discovery_rate: float

    @property
    def min_conversations(self) -> int:
        return min(self.min_authors, _SEVERAL_CONVERSATIONS)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(*(getattr(settings, name) for name in cls.__struct_fields__))
