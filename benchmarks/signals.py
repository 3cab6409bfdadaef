"""The default detector beside its comparators, on a simulated year: `python -m benchmarks.signals`.

Each comparator is tuned on the very data that it is scored on: of many thresholds and minimum
counts, it gets those that catch the most outbreaks at no more false alerts than the default's.
"""

import argparse
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.simulated_series import COUNTRIES, SHAPES, SIZES, Simulation
from sidewatch.buckets import hour_number, hour_start
from sidewatch.cli.output import print_rows
from sidewatch.settings import Settings
from sidewatch.signals.detectors import METHODS, Method
from sidewatch.signals.rule import Rule
from sidewatch.signals.run import DetectorRun, Progress

SEED = 2027
_YEARS_BEFORE = 3 * 364 + 32  # Enough for Farrington's trend; this day is a Monday.
_DAYS_TO_CATCH = 2
"""After an outbreak's last day. A weekly method has until the week ends."""
_DAYS_OF_AFTERMATH = 7
_MINIMUM_COUNTS = (1, 5, 7, 9, 12, 16, 24)


class Score(NamedTuple):
    false_alerts: float
    """Per week and 1,000 series."""
    hours: np.ndarray
    """From each outbreak's first midnight to its alert, or NaN."""

    @property
    def caught(self) -> float:
        return float(np.isfinite(self.hours).mean())


def score_default(simulation: Simulation, *, slices: bool = True) -> Score:
    """An alert is an event's first signal, or an escalation. `slices` says whether theirs count."""
    run = _judge(simulation, range(simulation.first_day, simulation.days))
    changes = [change for change in run.changes if slices or not change.signal.country]
    alerts = [
        (
            int(c.signal.concept),
            hour_number(c.at),
            c.what == "escalated" or c.signal.event == c.signal.id,
        )
        for c in changes
        if c.what in ("raised", "escalated")
    ]
    series, hours, fresh = np.array(alerts, int).reshape(-1, 3).T
    return _score(simulation, series, hours, fresh > 0, _DAYS_TO_CATCH)


def first_week_false_alerts(series: int, seed: int) -> float:
    """In the seven days after the first, for a dataset that starts on each weekday in turn."""
    weeks = (Simulation(series, 57 + n, 7, seed + n, starts_on=56 + n) for n in range(7))
    return float(np.mean([score_default(week).false_alerts for week in weeks]))


class Comparator:
    """A published method over the whole year. Like the product's, it skips the gaps."""

    def __init__(self, simulation: Simulation, method: Method, alpha: float) -> None:
        self._simulation, self._period = simulation, method.period
        first = simulation.first_day % method.period
        periods = (simulation.days - first) // method.period
        days = np.s_[first : first + periods * method.period]
        counts = simulation.counts[:, days].reshape(-1, periods, method.period).sum(axis=2)
        usable = simulation.observed[days].reshape(periods, -1).mean(axis=1) >= 0.75
        judged = np.arange(simulation.first_day // method.period, periods)
        if method.period == 1:
            windows = sliding_window_view(counts[:, usable].astype(float), method.needs, axis=1)
            before = np.cumsum(usable)[judged - 1] - method.needs
            self._expected, limit = method.limits(windows[:, before], alpha)
        else:
            past = np.where(usable, counts, np.nan)
            fits = [method.limits(past[:, :week], alpha) for week in judged]
            self._expected, limit = np.transpose(fits, (1, 2, 0))
        self._margin = limit - self._expected
        self._counts = counts[:, judged]
        self._ends = (first + (judged + 1) * method.period) * 24

    def score(self, stretch: float = 1, minimum: int = 1) -> Score:
        """`stretch` scales the distance from the expected count to the limit."""
        above = self._counts > self._expected + stretch * self._margin
        series, periods = np.nonzero(above & (self._counts >= minimum))
        hours = self._ends[periods]
        # Alarms in a run make one alert, as the default's do.
        apart = np.diff(hours, prepend=0) > max(3, self._period) * 24
        fresh = apart | (np.diff(series, prepend=-1) != 0)
        return _score(self._simulation, series, hours, fresh, max(_DAYS_TO_CATCH, self._period - 1))

    def tunings(self, false_alerts: float) -> Iterator[Score]:
        for minimum in _MINIMUM_COUNTS:
            low, high = 0.2, 50.0
            for _ in range(10):
                middle = np.sqrt(low * high)
                score = self.score(middle, minimum)
                if score.false_alerts <= false_alerts:
                    high = middle
                    yield score
                else:
                    low = middle


def tuned(simulation: Simulation, method: Method, false_alerts: float) -> Score:
    alphas = (method.alpha, 1e-6) if method.period == 1 else (1e-3,)
    comparators = (Comparator(simulation, method, alpha) for alpha in alphas)
    scores = (score for comparator in comparators for score in comparator.tunings(false_alerts))
    return max(scores, key=lambda score: score.caught)


def seconds_to_judge(series: int) -> float:
    """CPU time for one day of that many series: the baselines, and all 24 hourly checks."""
    simulation = Simulation(series, 56, 1, SEED)
    for day in range(57):
        simulation.day(day)
    started = time.process_time()
    _judge(simulation, [56])
    return time.process_time() - started


def _judge(simulation: Simulation, days: range | list[int]) -> DetectorRun:
    run = DetectorRun("simulated", simulation, Rule.of(Settings()), Progress())
    for day in days:
        run.judge(day, None, hour_start(simulation.days * 24))
    return run


def _score(
    simulation: Simulation, series: np.ndarray, hours: np.ndarray, fresh: np.ndarray, grace: int
) -> Score:
    first, last = np.full((2, len(simulation.means)), np.inf)
    for outbreak in simulation.outbreaks:
        first[outbreak.series], last[outbreak.series] = outbreak.first_day, outbreak.last_day
    day = (hours - 1) // 24
    begun = day >= first[series]
    false = fresh & ~(begun & (day <= last[series] + _DAYS_OF_AFTERMATH))
    catches = begun & (day <= last[series] + grace)
    delay = np.full(len(first), np.nan)
    np.fmin.at(delay, series[catches], hours[catches] - first[series[catches]] * 24)
    weeks = (simulation.days - simulation.first_day) / 7
    return Score(false.sum() / weeks / len(first) * 1000, delay[np.isfinite(first)])


def _row(name: str, score: Score, ours: Score) -> dict[str, object]:
    both = np.isfinite(score.hours + ours.hours)
    return {
        "detector": name,
        "false alerts": score.false_alerts,
        "caught %": 100 * score.caught,
        "hours to alert": float(score.hours[both].mean()),
        "default's hours": float(ours.hours[both].mean()),
        "default's, by days": float((np.ceil(ours.hours[both] / 24) * 24).mean()),
    }


def _by_size_and_shape(simulation: Simulation, ours: Score) -> Iterator[dict[str, object]]:
    kinds = np.array([(outbreak.shape, str(outbreak.size)) for outbreak in simulation.outbreaks])
    for shape in SHAPES:
        groups = {size: (kinds == (shape, str(size))).all(axis=1) for size in SIZES}
        yield {"caught %": shape} | {
            f"{size} SD": round(100 * np.isfinite(ours.hours[group]).mean())
            for size, group in groups.items()
            if group.any()
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--seed", type=int, default=SEED)
    given = parser.parse_args()
    series, days, many = (400, 112, 5_000) if given.quick else (2_000, 364, 50_000)
    simulation = Simulation(series, _YEARS_BEFORE, days, given.seed)
    ours = score_default(simulation)
    epitweetr = METHODS["epitweetr"]
    scores = {
        "default": ours,
        "epitweetr at its defaults": Comparator(simulation, epitweetr, epitweetr.alpha).score(),
    } | {f"{name}, tuned": tuned(simulation, m, ours.false_alerts) for name, m in METHODS.items()}

    print(f"{series:,} series, {days} days, {len(simulation.outbreaks):,} outbreaks.")
    print("False alerts are per week and 1,000 series. Hours are means over the outbreaks that")
    print("both caught; 'by days' holds the default's alerts back until midnight.")
    for table in (
        [_row(name, score, ours) for name, score in scores.items()],
        list(_by_size_and_shape(simulation, ours)),
    ):
        print_rows(table, "table", list(table[0]))
        print()
    print(f"False alerts in the first week: {first_week_false_alerts(series, given.seed):.2f}")
    sliced = Simulation(series // 2, 60, days, given.seed, by_country=True)
    by_country, in_total = score_default(sliced), score_default(sliced, slices=False)
    print(
        f"With {len(COUNTRIES)} countries: {by_country.false_alerts / (1 + len(COUNTRIES)):.2f}"
        f" false alerts, or {by_country.false_alerts:.2f} if slices do not count as series. Of"
        f" outbreaks in the smallest, {by_country.caught:.1%} are caught, and"
        f" {in_total.caught:.1%} show in the total."
    )
    print(f"Judging a day of {many:,} series: {seconds_to_judge(many):.1f} CPU seconds")


if __name__ == "__main__":
    main()
