"""The benchmark's claims, on a small simulation."""

from benchmarks.signals import Comparator, first_week_false_alerts, score_default, tuned
from benchmarks.simulated_series import Simulation
from sidewatch.signals.detectors import METHODS


def test_the_default_is_quiet_and_catches_more_than_an_equally_quiet_comparator():
    simulation = Simulation(series=600, first_day=60, days=112, seed=7)
    ours = score_default(simulation)
    epitweetr = METHODS["epitweetr"]

    assert ours.false_alerts < Comparator(simulation, epitweetr, 0.025).score().false_alerts / 100
    assert ours.caught > 1.5 * tuned(simulation, METHODS["ears-c2"], ours.false_alerts).caught


def test_the_first_week_is_as_quiet():
    assert first_week_false_alerts(series=300, seed=7) <= 1


def test_slices_catch_what_the_total_hides_and_stay_quiet():
    simulation = Simulation(series=150, first_day=60, days=56, seed=7, by_country=True)
    by_country, in_total = score_default(simulation), score_default(simulation, slices=False)
    assert by_country.caught > in_total.caught + 0.15
    assert by_country.false_alerts < 3
