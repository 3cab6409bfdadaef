"""Have larger models label texts for a smaller one."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from filelock import FileLock
from more_itertools import sliced
from safetensors.torch import load_file, save_file
from torch import Tensor
from tqdm import tqdm

from sidewatch.models.posts import layout
from sidewatch.models.posts.reading import TokenEncoder
from sidewatch.models.posts.scores import Scorer, Summariser
from sidewatch.models.tagging import begin_tag
from sidewatch.models.torch_backend import TorchBackend
from sidewatch.training.posts.network import TAUGHT_OUTPUTS, Inputs, Network, Taught
from sidewatch.training.posts.plan import Plan, open_post_bundle, starting_network
from sidewatch.training.posts.pool import PoolBatch, pool
from sidewatch.training.trainer import has_bfloat16

# Pairs are taught wherever both ends may be entities, since the pupil's doubts will differ.
_POSSIBLE_ENTITY = 0.15
_DRUG = begin_tag(layout.TYPES.index("drug"))
_CONDITIONS = [begin_tag(layout.TYPES.index(kind)) for kind in layout.CONDITIONS]
_TENSORS_IN_A_BATCH = len(Inputs._fields) + len(Taught._fields) - 1


def teach(
    plan: Plan, texts: Sequence[str], pupil: TokenEncoder, device: torch.device
) -> list[Taught]:
    """Teaching takes long, so its result is kept beside the first teacher, for other pupils too."""
    path = _kept_at(plan, texts, pupil)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            batches = _teach(plan, texts, pupil, device)
            flat = [part.cpu() for batch in batches for part in (*batch.inputs, *batch[1:])]
            save_file({str(at): part for at, part in enumerate(flat)}, path.with_suffix(".partial"))
            path.with_suffix(".partial").replace(path)
    kept = load_file(path)
    groups = sliced([kept[str(at)].to(device) for at in range(len(kept))], _TENSORS_IN_A_BATCH)
    inputs = len(Inputs._fields)
    return [Taught(Inputs(*group[:inputs]), *group[inputs:]) for group in groups]


def _kept_at(plan: Plan, texts: Sequence[str], pupil: TokenEncoder) -> Path:
    teachers = list(map(open_post_bundle, plan.teachers))
    digests = [teacher.manifest.digest for teacher in teachers]
    sizes = plan.variants, plan.schedule.batch_tokens, plan.schedule.seed
    key = hashlib.sha256(repr((digests, sizes, texts, pupil.tokenizer.to_str())).encode())
    return teachers[0].folder / f"taught-{key.hexdigest()[:16]}.safetensors"


def _teach(
    plan: Plan, texts: Sequence[str], pupil: TokenEncoder, device: torch.device
) -> Iterator[Taught]:
    teachers = [starting_network(Plan(start=name), []).to(device).eval() for name in plan.teachers]
    if has_bfloat16(device):
        for teacher in teachers:
            teacher.scorer.to(torch.float16 if device.type == "cuda" else torch.bfloat16)
    first, schedule = teachers[0], plan.schedule
    tagger = Scorer(first.encode, Summariser(TorchBackend(first.scorer)), first.config())
    batches = pool(
        texts, plan.variants, tagger, (first.encode, pupil), schedule.batch_tokens, schedule.seed
    )
    for batch in tqdm(batches, "Teaching", unit=" batches", delay=2, mininterval=2, leave=False):
        yield _taught(teachers, batch, device)


@torch.no_grad()
def _taught(teachers: Sequence[Network], batch: PoolBatch, device: torch.device) -> Taught:
    """The teachers' mean logits."""
    inputs = Inputs(*(torch.from_numpy(part).to(device) for part in batch.for_teachers))
    answers, words = zip(*(teacher.forward(inputs) for teacher in teachers), strict=True)
    mean = _mean(words)
    counts = torch.from_numpy(batch.words).to(device)
    padding = (torch.arange(mean.shape[1], device=device) >= counts[:, None])[:, :, None]
    chances = mean[:, :, layout.TAGS].softmax(dim=2).masked_fill(padding, 0)
    drugs = chances[:, :, _DRUG] > _POSSIBLE_ENTITY
    conditions = chances[:, :, _CONDITIONS].sum(dim=2) > _POSSIBLE_ENTITY
    pairs = (drugs[:, :, None] & conditions[:, None, :]).nonzero().contiguous()
    return Taught(
        Inputs(*map(torch.from_numpy, batch.for_pupil)),
        _mean(answers),
        mean[:, :, TAUGHT_OUTPUTS].masked_fill(padding, torch.nan).half().contiguous(),
        pairs,
        _mean([one.relations(own, pairs) for one, own in zip(teachers, words, strict=True)]),
    )


def _mean(tensors: Sequence[Tensor]) -> Tensor:
    return torch.stack(list(tensors)).mean(dim=0)
