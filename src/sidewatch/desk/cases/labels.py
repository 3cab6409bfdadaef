"""Reviewed cases as labels for `sidewatch train`, with the keys that `analyze` prints."""

from typing import Any

from msgspec.structs import asdict

from sidewatch.desk.cases.rows import Case


def label_of(case: Case) -> dict[str, Any] | None:
    """Only what the reviewer vouched for. None if the case teaches nothing."""
    analysis = case.analysis
    if analysis is None:
        return None
    label: dict[str, Any] = {"id": case.id, "text": analysis.text}
    if case.status == "rejected":
        # A duplicate is rejected for being one, and may well report a true reaction.
        is_duplicate = case.duplicate_of or "duplicate" in case.trail[-1].why.lower()
        return None if is_duplicate else label | {"adr": False, "serious": False}
    label |= {"adr": analysis.adr, "voice": analysis.voice, "serious": analysis.serious}
    unpaired = analysis.adr and not any(r.type == "adverse_effect" for r in analysis.relations)
    unmarked = any(e.start == e.end and not e.from_context for e in analysis.entities)
    if unpaired or unmarked:
        return label  # Its entities would teach that the missing words are none.
    parts = "entities", "relations", "situations"
    return label | {part: [asdict(one) for one in getattr(analysis, part)] for part in parts}
