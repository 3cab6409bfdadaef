"""Tune a recipe's settings on dev with Hyperopt's tree of Parzen estimators."""

import copy
import math
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np
from msgspec import field

from sidewatch.errors import SidewatchError
from sidewatch.files.spreadsheets import write_csv
from sidewatch.models.research.architecture import Table
from sidewatch.settings import Positive
from sidewatch.training.recipe import Job, Rate
from sidewatch.training.research.building import stage

Recipe = Mapping[str, Any]


class Range(Table, frozen=True):
    """Drawn on a logarithmic scale."""

    low: Rate
    high: Rate


class Search(Table, frozen=True, kw_only=True):
    trials: Positive = 8
    space: dict[str, Range | list[int | float | str]]
    """By a setting's dotted name: its range, or its choices."""
    shorter: dict[str, int | float] = field(default_factory=dict)
    """Settings that hold in trials alone, to make them cheap."""


def tuned(
    recipe: Recipe, plan: Search, dev_score: Callable[[Recipe, Job], float], job: Job, seed: int
) -> Recipe:
    """`recipe` with the best settings found. Every trial is listed in `trials.csv`."""
    from hyperopt import fmin, hp, tpe

    if not plan.space or [] in plan.space.values():
        raise SidewatchError("Bad recipe: `search.space` offers no choice.")
    space = {
        name: hp.loguniform(name, math.log(options.low), math.log(options.high))
        if isinstance(options, Range)
        else hp.choice(name, options)
        for name, options in plan.space.items()
    }
    trials: list[dict[str, Any]] = []

    def loss(settings: dict[str, Any]) -> float:
        trial = stage(job, f"trial-{len(trials) + 1}")
        score = dev_score(_changed(recipe, settings | plan.shorter), trial)
        trials.append(settings | {"dev_score": score})
        return -score

    # By default the first twenty trials are random, which would be all of a short search.
    suggest = partial(tpe.suggest, n_startup_jobs=max(2, plan.trials // 3))
    fmin(loss, space, suggest, plan.trials, rstate=np.random.default_rng(seed), verbose=False)
    with (job.output / "trials.csv").open("w", encoding="utf-8", newline="") as file:
        write_csv(trials, [*space, "dev_score"], file)
    best = max(trials, key=lambda trial: trial["dev_score"])
    job.report("Best: " + ", ".join(f"{name}={best[name]}" for name in space))
    return _changed(recipe, {name: best[name] for name in space})


def _changed(recipe: Recipe, settings: Mapping[str, Any]) -> Recipe:
    changed = copy.deepcopy(dict(recipe))
    for name, value in settings.items():
        *tables, key = name.split(".")
        reduce(lambda table, inner: table.setdefault(inner, {}), tables, changed)[key] = value
    return changed
