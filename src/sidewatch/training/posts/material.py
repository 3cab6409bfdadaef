"""Gather what a recipe trains on, and keep every held-out post out of it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from random import Random

from msgspec.structs import replace

from sidewatch.errors import SidewatchError
from sidewatch.training.examples import Example
from sidewatch.training.posts import sources
from sidewatch.training.posts.conventions import CONVENTIONS
from sidewatch.training.posts.plan import Plan
from sidewatch.training.recipe import Job

WRITTEN = "written"

# Two label only one side of a question, which would skew its calibration. The third has no test
# split, so its dev split is kept for reporting.
_NO_DEV = ("rhmd", "vaers", "forum_passages")
_DEV_SHARE = 0.15
_FEWEST_POSTS = 10
_MOST_REPEATS = 5
_LONGEST_PASSAGE = 360
_PASSAGE = re.compile(rf"\S.{{,{_LONGEST_PASSAGE}}}(?:[.!?](?=\s)|$)", re.MULTILINE)


@dataclass(frozen=True)
class Material:
    labelled: list[Example]
    unlabelled: list[Example]
    dev: list[Example]


def gather(plan: Plan, job: Job) -> Material:
    labelled, unlabelled, seed = plan.labelled, plan.unlabelled, plan.schedule.seed
    own, dev = _own_posts(job, Random(seed))
    if not dev and not {*labelled} - {WRITTEN}:
        raise SidewatchError("Name a file of labelled posts to train on.")
    held_out: list[Example] = []
    if {*labelled, *unlabelled} - {WRITTEN}:
        dev = dev or _public_dev(labelled, job)
        corpora = job.corpus("medication_phm").parent
        for name, split in product(sources.LABEL_SETS, ("dev", "test")):
            held_out += sources.model_labelled(corpora, split, name)

    taken = {key for post in held_out for key in _keys(post)} | set(map(_wording, dev))
    own = [post for post in own if _wording(post) not in taken]
    if job.data and not own:
        raise SidewatchError("Every post to train on is also held out. Give --dev other posts.")
    taken.update(map(_wording, own))
    train = []
    for name, most in labelled.items():
        train += _draw(_labelled_source(name, job), most, taken, Random(f"{seed} {name}"))
    extra = []
    for name, most in unlabelled.items():
        extra += _draw(_passages(job.corpus(name)), most, taken, Random(f"{seed} {name}"))
    # A few labels of the user's would be drowned by the rest, so they come round more often.
    times = min(max(len(train) // (2 * len(own) or 1), 1), _MOST_REPEATS)
    dev = Random(seed).sample(dev, min(len(dev), plan.dev_posts))
    return Material(own * times + train, extra, dev)


def _own_posts(job: Job, random: Random) -> tuple[list[Example], list[Example]]:
    own = _labelled_in(job.data, "train")
    if job.data and len(own) < _FEWEST_POSTS:
        raise SidewatchError(
            f"Training needs at least {_FEWEST_POSTS} posts that have `adr`, `voice` or "
            f"`entities`, and found {len(own)}."
        )
    dev = _labelled_in(job.dev, "dev")
    return own, dev or random.sample(own, round(len(own) * _DEV_SHARE))


def _labelled_in(paths: Iterable[Path], split: str) -> list[Example]:
    posts = []
    for path in paths:
        if not (found := list(filter(_has_labels, sources.read_labels(path, split)))):
            raise SidewatchError(f"{path} has no posts with `adr`, `voice` or `entities`.")
        posts += found
    return posts


def _public_dev(names: Iterable[str], job: Job) -> list[Example]:
    return [
        post for name in names if name not in _NO_DEV for post in _labelled_source(name, job, "dev")
    ]


def _labelled_source(name: str, job: Job, split: str = "train") -> list[Example]:
    if name == WRITTEN:
        return sources.written(split)
    if name in sources.LABEL_SETS:
        posts = sources.model_labelled(job.corpus("medication_phm").parent, split, name)
        return list(map(_with_human_voice, posts))
    return list(filter(_has_labels, sources.read_labels(job.corpus(name), split)))


def _with_human_voice(post: Example) -> Example:
    """People's word on whether a post is personal wins, unless it reports a reaction."""
    human = CONVENTIONS["medication_phm"](post).voice
    return post if not human or post.adr or str(post.voice) in human else replace(post, voice=human)


def _passages(corpus: Path) -> list[Example]:
    split = "unlabelled" if any(corpus.glob("unlabelled.*")) else "train"
    return [
        Example(passage, post.id)
        for post in sources.posts_by_id(corpus, split).values()
        for passage in (
            _PASSAGE.findall(post.text) if len(post.text) > _LONGEST_PASSAGE else [post.text]
        )
    ]


def _draw(posts: list[Example], most: int, taken: set[str], random: Random) -> list[Example]:
    free = [post for post in posts if taken.isdisjoint(_keys(post))]
    drawn = random.sample(free, min(most, len(free)))
    taken.update(_wording(post) for post in drawn)
    return drawn


def _keys(post: Example) -> list[str]:
    return [_wording(post), *([f"id {post.id}"] if post.id else [])]


def _wording(post: Example) -> str:
    return re.sub(r"\W+", "", post.text.lower())


def _has_labels(post: Example) -> bool:
    labels = post.adr, post.voice, post.serious, post.entities, post.situations
    return any(label is not None for label in labels)
