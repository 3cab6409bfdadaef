"""What a post states about a reaction and its patient. When in doubt, a detail is left empty.

Details are read from the text each time that they are shown, so they expire with it.
"""

from msgspec import Struct

from sidewatch.desk.details.amounts import Amount
from sidewatch.desk.details.doses import dose_in
from sidewatch.desk.details.onset import onset_in
from sidewatch.desk.details.outcome import Outcome, outcome_in, stopping_helped
from sidewatch.desk.details.passage import Passage
from sidewatch.desk.details.patient import Sex, patient_in
from sidewatch.records import Analysis
from sidewatch.storage.cases.findings import Finding

__all__ = ["Amount", "Details", "Outcome", "Sex", "details_of"]


class Details(Struct, frozen=True, kw_only=True):
    dose: str | None = None
    onset: str | None = None
    """From starting the drug, or from stopping it if that caused the effect, to the effect."""
    outcome: Outcome | None = None
    stopping_helped: bool | None = None
    age: int | None = None
    sex: Sex | None = None


def details_of(analysis: Analysis, finding: Finding) -> Details:
    passage = Passage(analysis, finding)
    age, sex = patient_in(passage)
    outcome = "fatal" if finding.serious == "death" else outcome_in(passage)
    return Details(
        dose=dose_in(passage),
        onset=onset_in(passage, on_stopping=finding.on_stopping),
        outcome=outcome,
        stopping_helped=None if finding.on_stopping else stopping_helped(passage, outcome),
        age=age,
        sex=sex,
    )
