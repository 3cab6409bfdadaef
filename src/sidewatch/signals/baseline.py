"""Fit each series' usual level, weekly pattern and spread to whole weeks of daily counts.

Arrays are by measure, series and day. A weekday is a day's position modulo 7.
"""

import numpy as np
from msgspec import Struct

from sidewatch.signals.history import Floats, Mask

_HALF_LIFE_DAYS = 28
UNSEEN_POSTS = 0.5  # Jeffreys' prior: a series without posts is rare, not impossible.

# What is assumed of a series until its own days say otherwise. Posts come in bunches, as a story
# goes round, more than personal reports do.
_PRIOR_BUNCHING = np.array([1.2, 1.4]).reshape(2, 1, 1)
_PRIOR_DAILY_SWING = 0.25
_PRIOR_DAYS = 20
_PRIOR_WEEKDAY_SWING = 0.15
_PRIOR_PERSISTENCE = 0.1

_OUTLYING_DEVIATIONS = 3.0
_LONE_OUTLIER_WEIGHT = 0.5
_OUTBREAK_WEIGHT = 0.02


class Baseline(Struct, frozen=True):
    """The last axis has one entry, or one for each weekday."""

    rate: Floats
    """Posts per unit of exposure."""
    weekday: Floats
    usual_exposure: Floats
    dispersion: Floats
    """A day's variance over its mean."""
    persistence: Floats
    """The correlation between one day's surprise and the next."""
    days: Floats
    """How many equally weighted days the fit is worth."""
    trimmed: Floats
    """The counts by day, with outbreaks capped."""
    weight: Floats
    """What each of those days counted for."""

    @property
    def usual_day(self) -> Floats:
        return np.asarray(self.rate * self.usual_exposure.mean(axis=-1, keepdims=True))


def fit_baseline(counts: Floats, exposure: Floats, usable: Mask) -> Baseline:
    """`exposure` is by series and day. Days that are not `usable` have no influence."""
    exposure = np.where(usable, exposure, 1.0)
    recency = usable * 0.5 ** (np.arange(len(usable))[::-1] / _HALF_LIFE_DAYS)
    counts, trust = _discount_outbreaks(counts, exposure, usable)
    weight = trust * recency

    posts, exposed = _by_weekday(weight * counts), _by_weekday(weight * exposure)
    rate = (_total(posts) + UNSEEN_POSTS) / _total(exposed)
    weekday = _weekday_factors(posts, rate * exposed, _prior_dispersion(rate))
    mean = rate * np.tile(weekday, len(usable) // 7) * exposure

    # The spread changes slowly and is hard to estimate, so old days count in full.
    surprise = (counts - mean) * np.sqrt(trust * usable / mean)
    squares = _total(surprise**2)
    # The level takes up one day's freedom, and the shrunk weekday factors about two.
    freedom = np.maximum(_total(trust * usable) - 3, 1)
    evidence = freedom + _PRIOR_DAYS
    dispersion = (squares + _PRIOR_DAYS * _prior_dispersion(rate)) / evidence
    # Against no less than chance's variance, or a run of empty days would pass for persistence.
    carried_over = _total(surprise[..., 1:] * surprise[..., :-1]) / np.maximum(squares, freedom)
    persistence = (freedom * carried_over + _PRIOR_DAYS * _PRIOR_PERSISTENCE) / evidence

    # Weighted as the rate is, so that the two multiply to the usual count even if volume fell.
    overall = _total(exposed) / _total(weight)
    return Baseline(
        rate=rate,
        weekday=weekday,
        usual_exposure=(exposed + 0.1 * overall) / (_by_weekday(weight) + 0.1),
        dispersion=np.maximum(dispersion, _PRIOR_BUNCHING),
        persistence=np.maximum(persistence, _PRIOR_PERSISTENCE),
        days=_total(weight) ** 2 / _total(weight**2),
        trimmed=counts,
        weight=weight,
    )


def median(values: Floats) -> Floats:
    """Along the last axis, which is kept. On short rows a full sort beats `np.median`."""
    size = values.shape[-1]
    middle = np.sort(np.ascontiguousarray(values))[..., (size - 1) // 2 : size // 2 + 1]
    return np.asarray(middle.mean(axis=-1, keepdims=True))


def _discount_outbreaks(counts: Floats, exposure: Floats, usable: Mask) -> tuple[Floats, Floats]:
    """Cap the days that stand far above the median, and say how far to trust each day.

    A lone spike tells how jumpy the series is. A run of them is an outbreak, and tells nothing.
    """
    rates = counts / exposure
    level = median(rates[..., usable])
    typical = np.maximum(level, np.tile(_weekday_medians(rates, usable), len(usable) // 7))
    # Square roots of Poisson counts vary by a half, whatever their mean.
    distance = np.abs(np.sqrt(counts + 3 / 8) - np.sqrt(level * exposure + 3 / 8))
    spread = 1.4826 * median(distance[..., usable])
    spread = np.maximum(spread, np.sqrt(_prior_dispersion(level)) / 2)
    ceiling = (np.sqrt(typical * exposure + 3 / 8) + _OUTLYING_DEVIATIONS * spread) ** 2

    outlying = (counts > ceiling) & usable
    in_run = np.zeros_like(outlying)
    in_run[..., 1:] = outlying[..., :-1]
    in_run[..., :-1] |= outlying[..., 1:]
    trust = np.where(outlying, np.where(in_run, _OUTBREAK_WEIGHT, _LONE_OUTLIER_WEIGHT), 1.0)
    return np.minimum(counts, ceiling), trust


def _weekday_medians(rates: Floats, usable: Mask) -> Floats:
    """So that a peak every Monday is no outbreak. Zero for a weekday that was seen only once."""
    seen = usable.reshape(-1, 7).sum(axis=0)
    weeks = np.where(usable, rates, np.inf).reshape(*rates.shape[:-1], len(usable) // 7, 7)
    lower_medians = np.sort(weeks, axis=-2)[..., (seen - 1) // 2, np.arange(7)]
    return np.where(seen > 1, lower_medians, 0.0)


def _weekday_factors(posts: Floats, expected: Floats, dispersion: Floats) -> Floats:
    """Each weekday's ratio, shrunk towards 1 as far as chance could explain the differences."""
    excess = _total((posts - expected) ** 2 / np.maximum(expected, 1e-9)) - 6 * dispersion
    variance = np.maximum(excess / _total(expected), _PRIOR_WEEKDAY_SWING**2)
    prior_posts = dispersion / variance
    return (posts + prior_posts) / (expected + prior_posts)


def _prior_dispersion(mean: Floats) -> Floats:
    return np.asarray(_PRIOR_BUNCHING + _PRIOR_DAILY_SWING**2 * mean)


def _by_weekday(values: Floats) -> Floats:
    weeks = values.reshape(*values.shape[:-1], values.shape[-1] // 7, 7)
    return np.asarray(weeks.sum(axis=-2))


def _total(values: Floats) -> Floats:
    return np.asarray(values.sum(axis=-1, keepdims=True))
