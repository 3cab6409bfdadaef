"""Whether a drug is already known to have an effect, by a user's list."""

from collections.abc import Mapping, Set
from typing import Literal

from msgspec import Struct

Verdict = Literal["yes", "no", "unsure"]


class KnownEffects(Struct, frozen=True):
    by_drug: Mapping[str, Set[str]]
    """Concept ids. A drug's effects include each group that holds one of them."""
    partly_understood: Set[str]
    """The drugs whose lists have a term that was not understood, which might be any effect."""
    members: Mapping[str, Set[str]]
    """For each class, those of its drugs that the list speaks of."""
    unknown_names: list[str]
    """What the list names and neither the vocabulary nor the linker knows."""

    def verdict(self, drug: str, effect: str) -> Verdict | None:
        """None if the list says nothing of the drug. A class needs its listed drugs to agree."""
        if effect.startswith("situation:"):
            return None
        if drug in self.members:
            verdicts = {self.verdict(member, effect) for member in self.members[drug]}
            return verdicts.pop() if len(verdicts) == 1 else "unsure"
        if drug not in self.by_drug:
            return None
        if effect in self.by_drug[drug]:
            return "yes"
        return "unsure" if drug in self.partly_understood else "no"

    def knows(self, drug: str, effect: str) -> bool | None:
        """None if the list is unsure, or says nothing of the drug."""
        verdict = self.verdict(drug, effect)
        return verdict == "yes" if verdict in ("yes", "no") else None
