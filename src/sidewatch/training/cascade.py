"""Put a fast and an accurate model of posts together as one."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from sidewatch.models import cascade
from sidewatch.models.bundle import MANIFEST, open_bundle, writing_bundle
from sidewatch.models.posts.model import PassOn
from sidewatch.settings import Settings
from sidewatch.training.posts import evaluate
from sidewatch.training.recipe import Job, parse_recipe
from sidewatch.training.scoring import Score

__all__ = ["PARTS", "evaluate", "train", "write_cascade"]

PARTS = ("fast", "accurate")


class Plan(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    fast: str
    accurate: str
    pass_on: PassOn = PassOn()


def train(recipe: Mapping[str, Any], job: Job) -> list[Score]:
    """Nothing is learnt. It is scored on the user's labels, or else on the corpora's dev splits."""
    plan = parse_recipe(recipe, Plan)
    parts = open_bundle(plan.fast), open_bundle(plan.accurate)
    cascade.check_parts(*parts)
    for name, part in zip(PARTS, parts, strict=True):
        (job.output / name).mkdir(parents=True, exist_ok=True)
        if not part.folder.samefile(job.output / name):
            for file in (*part.manifest.files, MANIFEST):
                shutil.copyfile(part.folder / file, job.output / name / file)
    write_cascade(job.output, plan.pass_on)
    labels = [*job.data, *job.dev] or ([job.corpora] if job.corpora else [])
    return evaluate(Settings(model=str(job.output.resolve()), device=job.device), labels, "dev")


def write_cascade(folder: Path, pass_on: PassOn) -> None:
    """Its parts are already in `folder`, each under its name."""
    config = cascade.Config(fast=PARTS[0], accurate=PARTS[1], pass_on=pass_on)
    with writing_bundle(folder, kind=cascade.KIND, task="posts", config=config):
        pass
