"""Confirmed cases as one batch of ICH E2B(R3) safety reports: drafts for a safety database.

Numbers such as C.1.1 are the data elements of ICH's implementation guide.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_URL, uuid4, uuid5

import jinja2
from more_itertools import first_true, map_reduce
from msgspec import Struct

from sidewatch.desk.cases.meddra import Meddra, Term
from sidewatch.desk.cases.rows import Case, Row
from sidewatch.desk.details import Amount
from sidewatch.errors import SidewatchError
from sidewatch.files.spreadsheets import xml_safe
from sidewatch.settings import Settings
from sidewatch.text.countries import find_country

SENDER_TYPES = {
    "company": 1,
    "regulator": 2,
    "professional": 3,
    "regional-centre": 4,
    "who-centre": 5,
    "other": 6,
}

_CRITERIA = {
    "death": (34, "resultsInDeath"),
    "life_threatening": (21, "isLifeThreatening"),
    "hospital": (33, "requiresInpatientHospitalization"),
    "disability": (35, "resultsInPersistentOrSignificantDisability"),
    "birth_defect": (12, "congenitalAnomalyBirthDefect"),
    "medically_important": (26, "otherMedicallyImportantCondition"),
}
_OUTCOMES = {None: 0, "recovered": 1, "recovering": 2, "not_recovered": 3, "fatal": 5}  # E.i.7
_SEXES = {"male": 1, "female": 2}  # D.5
_DRUG_FLAGS = {"overdose": 2, "medication_error": 7, "misuse": 8}  # G.k.10.r
_SITUATION_WORDS = {
    "withdrawal": "Withdrawal syndrome",
    "lack_of_effect": "Drug ineffective",
    "pregnancy": "Exposure during pregnancy or breastfeeding",
    "misuse": "Product misuse",
    "overdose": "Overdose",
    "medication_error": "Medication error",
    "product_quality": "Product quality issue",
}
_UCUM = {"mg": "mg", "mcg": "ug", "g": "g", "ml": "mL", "IU": "[iU]"}
_UCUM |= {"minute": "min", "hour": "h", "day": "d", "week": "wk", "month": "mo", "year": "a"}
_UNKNOWN_COUNTRY = "ZZ"
_LONGEST_ID = 60


class Sender(Struct, frozen=True):
    id: str
    """As agreed with the receiver."""
    type: str = "other"
    country: str | None = None
    """Stands in for a case's country, where the post gives none."""


class SafetyReports(Struct, frozen=True):
    xml: bytes
    notices: list[str]
    """What someone must still do before the reports can be submitted."""


class _Reaction(Struct, frozen=True):
    id: str
    words: str
    name: str | None
    term: Term | None
    criteria: set[str]
    outcome: int


class _Drug(Struct, frozen=True):
    id: str
    words: str
    substance: str | None
    dose: str | None
    withdrawn: bool
    flags: list[int]
    onsets: dict[str, str | None]
    """By the id of each reaction that is blamed on it."""


def safety_reports(
    cases: Sequence[Case], sender: Sender, receiver: str, settings: Settings, now: datetime
) -> SafetyReports:
    _check(cases, sender, receiver)
    meddra = Meddra(settings)
    reports = [_report(case, sender, meddra) for case in cases]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["moment"] = lambda time: f"{time.astimezone(UTC):%Y%m%d%H%M%S}+0000"
    environment.filters["quantity"] = _quantity
    xml = environment.get_template("e2b.xml").render(
        batch=uuid4(),
        now=now,
        sender=sender.id.strip(),
        sender_type=SENDER_TYPES[sender.type],
        receiver=receiver.strip(),
        reports=reports,
        criteria=_CRITERIA,
    )
    cases_by_notice = map_reduce(
        ((notice, report["case"].id) for report in reports for notice in report["notices"]),
        lambda pair: pair[0],
        lambda pair: pair[1],
    )
    notices = [f"{notice} ({', '.join(ids)})" for notice, ids in cases_by_notice.items()]
    return SafetyReports(xml_safe(xml).encode(), notices)


def _report(case: Case, sender: Sender, meddra: Meddra) -> dict[str, Any]:
    by_reaction = map_reduce(case.rows, lambda row: _uuid(case, row.effect or row.situation))
    reactions = [_reaction(id, rows, meddra) for id, rows in by_reaction.items()]
    by_drug = map_reduce((row for row in case.rows if row.drug), lambda row: row.drug)
    country = case.country or (sender.country and find_country(sender.country))
    # C.1.1 is country-sender-number, so the sender's part must have no hyphen.
    name = re.sub(r"[^A-Za-z0-9]", "", sender.id).upper() or "SENDER"
    return {
        "case": case,
        "id": f"{country or _UNKNOWN_COUNTRY}-{name}-{case.id}",
        "reporter_country": country,
        "first_reviewed": case.trail[0].at,
        "last_reviewed": case.trail[-1].at,
        "narrative": _narrative(case),
        "age": case.rows[0].age,
        "sex": _SEXES.get(case.rows[0].sex or ""),
        "serious": any(row.serious for row in case.rows),
        "reactions": reactions,
        "drugs": [_drug(case, rows) for rows in by_drug.values()],
        "notices": list(_notices(case, reactions, country)),
    }


def _reaction(id: str, rows: Sequence[Row], meddra: Meddra) -> _Reaction:
    row = rows[0]
    words = row.effect_words or row.effect or _SITUATION_WORDS[row.situation or ""]
    criteria: set[str] = {row.serious for row in rows if row.serious}
    outcome = first_true(row.outcome for row in rows)
    term = meddra.term_for(words, row.effect_concept)
    return _Reaction(id, words, row.effect, term, criteria, _OUTCOMES[outcome])


def _drug(case: Case, rows: Sequence[Row]) -> _Drug:
    row = rows[0]
    return _Drug(
        id=_uuid(case, f"drug {row.drug}"),
        words=row.drug_words or row.drug or "",
        substance=row.drug if row.drug_concept else None,
        dose=first_true(row.dose for row in rows),
        withdrawn=any(row.on_stopping or row.stopping_helped is not None for row in rows),
        flags=sorted({_DRUG_FLAGS[r.situation] for r in rows if r.situation in _DRUG_FLAGS}),
        # An effect of stopping is timed from the last dose, and G.k.9.i.3.1 from the first.
        onsets={
            _uuid(case, row.effect or row.situation): None if row.on_stopping else row.onset
            for row in rows
        },
    )


def _narrative(case: Case) -> str:
    source = f"A public post of {case.created_at:%Y-%m-%d}"
    if case.simulated:
        source = f"SIMULATED: no real person wrote this. {source}"
    if case.analysis is None:
        return f"{source}, whose text is not kept."
    where = f", at {case.link}," if case.link else ""
    return f"{source}{where} reads, with handles and links masked:\n\n{case.analysis.text}"


def _notices(case: Case, reactions: Sequence[_Reaction], country: str | None) -> Iterator[str]:
    if case.simulated:
        yield "The post is simulated, so this report must never be submitted."
    if any(reaction.term is None for reaction in reactions):
        yield "Reactions need MedDRA coding (E.i.2.1): they carry only their words."
    if any(reaction.term and not reaction.term.version for reaction in reactions):
        yield "The MedDRA version is missing (E.i.2.1a): the vocabulary file does not give it."
    if any("unspecified" in reaction.criteria for reaction in reactions):
        yield "The case is serious, but its criterion is still to be chosen (E.i.3.2)."
    if not country:
        yield f"The reporter's country is unknown (C.2.r.3), so its id has {_UNKNOWN_COUNTRY}."
    if case.duplicate_of:
        yield f"It may be a duplicate of case {case.duplicate_of}."


def _quantity(words: str | None) -> tuple[str, str] | None:
    """A value and its UCUM unit, unless the post was vague: "a few days", "10-20 mg"."""
    amount = Amount.parse(words or "")
    return (f"{amount.value:g}", _UCUM[amount.unit]) if amount and amount.unit in _UCUM else None


def _uuid(case: Case, part: str | None) -> str:
    return str(uuid5(NAMESPACE_URL, f"{case.id}/{xml_safe(part or '')}"))


def _check(cases: Sequence[Case], sender: Sender, receiver: str) -> None:
    for role, name in (("sender", sender.id), ("receiver", receiver)):
        if not (0 < len(name.strip()) <= _LONGEST_ID and name.isprintable()):
            raise SidewatchError(f"The {role}'s id is one line of 1 to {_LONGEST_ID} characters.")
    if sender.type not in SENDER_TYPES:
        raise SidewatchError(f"A sender's type is one of {', '.join(SENDER_TYPES)}.")
    if sender.country:
        find_country(sender.country)  # A mistake is refused even if no case needs it yet.
    if not cases:
        raise SidewatchError("There is no confirmed case to write.")
    for case in cases:
        if case.status != "confirmed":
            raise SidewatchError(f"Case {case.id} is {case.status}. Confirm it first.")
        if not any(row.drug for row in case.rows):
            raise SidewatchError(f"A report needs a drug, and case {case.id} has none. Correct it.")
        if not all(row.effect or row.situation for row in case.rows):
            raise SidewatchError(f"Case {case.id} has a row without an effect. Correct it.")
