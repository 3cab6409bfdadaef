"""The figures of a periodic report on a drug or a class: a period against all time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from msgspec import Struct

from sidewatch.desk.cases.rows import Case
from sidewatch.records import Signal, Subject
from sidewatch.storage.cases.queue import AlikeCases
from sidewatch.storage.signals.triage import Decision
from sidewatch.text.known_effects import KnownEffects
from sidewatch.text.names import Names
from sidewatch.text.situations import SITUATIONS

MOST_SERIOUS_CASES = 500
METHOD = (
    "A case is one public post in which a person reports an adverse reaction or a special "
    "situation, as a language model read it. It has been checked by a person only where it is "
    "marked as confirmed, and none is medically confirmed.",
    "Rejected cases are left out. Likely duplicates are counted until a reviewer rejects them.",
    "A case counts once in each line, so a body system may have fewer cases than its effects "
    "add up to. All time runs from the first stored post to the end of the period.",
    "The model misses some reports and misreads others. People who post are not typical of "
    "patients, and nobody knows how many took the drug, so these numbers give no incidence "
    "and are not evidence of cause.",
    "Effects are named by Sidewatch's vocabulary and grouped by its body systems, which are not "
    "MedDRA's. An effect is known if the list of known effects has it for that drug.",
)

_NO_SYSTEM = "Other"
_NO_EFFECT = "effect not identified"


class Figures(Struct):
    """Numbers of cases."""

    period: int = 0
    period_serious: int = 0
    all_time: int = 0
    all_time_serious: int = 0


class Line(Struct, frozen=True):
    name: str
    concept: str | None
    figures: Figures
    known: bool | None = None
    """Of an effect: False unless the list has it for each listed drug that it was blamed on."""


class BodySystem(Struct, frozen=True):
    name: str
    figures: Figures
    effects: list[Line]


class Tabulation(Struct, frozen=True, kw_only=True):
    """Each list has the most cases in the period first."""

    cases: Figures
    confirmed: Figures
    systems: list[BodySystem]
    situations: list[Line]
    unknown_effects: list[Line] | None
    """Those reported in the period. None if no list says what is known of the drug."""


class DecidedSignal(Struct, frozen=True):
    signal: Signal
    trail: list[Decision]


class Periodic(Struct, frozen=True, kw_only=True):
    subject: Subject
    dataset: str
    simulated: bool
    since: datetime | None
    until: datetime | None
    table: Tabulation
    serious_cases: list[Case]
    """The period's, up to `MOST_SERIOUS_CASES`. They hold text, to be shown only if asked for."""
    signals: list[DecidedSignal]
    signals_note: str | None
    """Why the period could not be judged, or what to bear in mind."""
    method: Sequence[str] = METHOD


def tabulate(
    alike: Iterable[AlikeCases],
    drugs: Iterable[str],
    names: Names,
    known: KnownEffects | None,
) -> Tabulation:
    """`alike` holds all the cases of the `drugs`, up to the period's end."""
    lines: defaultdict[tuple[str, ...], Figures] = defaultdict(Figures)
    effects: dict[str, str] = {}
    verdicts: defaultdict[str, set[bool | None]] = defaultdict(set)
    for findings, in_period, cases in alike:
        serious_in: defaultdict[tuple[str, ...], bool] = defaultdict(bool)
        for status, drug, effect, effect_name, situation, criterion in findings:
            keys: list[tuple[str, ...]] = [("all",), (status,)]
            if situation:
                keys.append(("situation", situation))
            else:
                effects[effect] = effect_name or _NO_EFFECT
                listing = known.verdict(drug, effect) if known and effect else None
                verdict = None if listing is None else listing == "yes"
                verdicts[effect].add(verdict)
                keys += [("effect", effect), ("system", _system_of(effect, names))]
                keys += [("unknown", effect)] * (verdict is False)
            for key in keys:
                serious_in[key] |= bool(criterion)
        for key, serious in serious_in.items():
            _add(lines[key], cases, serious=serious, in_period=in_period)

    def line(kind: str, effect: str) -> Line:
        verdict = min(verdicts[effect] - {None}, default=None)  # type: ignore[type-var]
        return Line(effects[effect], effect or None, lines[kind, effect], verdict)

    by_system = defaultdict(list)
    for effect in effects:
        by_system[_system_of(effect, names)].append(line("effect", effect))
    systems = [
        BodySystem(name, lines["system", name], sorted(its_effects, key=_largest_first))
        for name, its_effects in by_system.items()
    ]
    situations = [
        Line(subject.name, subject.concept, lines["situation", situation])
        for situation, subject in SITUATIONS.items()
        if ("situation", situation) in lines
    ]
    unknown = [line("unknown", effect) for effect in effects if lines["unknown", effect].period]
    listed = known and not known.by_drug.keys().isdisjoint(drugs)
    return Tabulation(
        cases=lines[("all",)],
        confirmed=lines[("confirmed",)],
        systems=sorted(systems, key=lambda s: (s.name == _NO_SYSTEM, _largest_first(s))),
        situations=sorted(situations, key=_largest_first),
        unknown_effects=sorted(unknown, key=_largest_first) if listed else None,
    )


def _system_of(effect: str, names: Names) -> str:
    system = names.groupings.body_system(effect)
    return system.name if system else _NO_SYSTEM


def _add(figures: Figures, cases: int, *, serious: bool, in_period: bool) -> None:
    figures.all_time += cases
    figures.all_time_serious += cases * serious
    figures.period += cases * in_period
    figures.period_serious += cases * (in_period and serious)


def _largest_first(line: Line | BodySystem) -> tuple[int, int, str]:
    return -line.figures.period, -line.figures.all_time, line.name
