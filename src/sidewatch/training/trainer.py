"""The training loop that every task shares."""

import hashlib
import time
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from tqdm import tqdm

from sidewatch.models.batching import by_length as by_length
from sidewatch.models.devices import choose_device
from sidewatch.models.precision import has_bfloat16 as has_bfloat16
from sidewatch.models.precision import mixed_precision as mixed_precision
from sidewatch.training.checkpoints import Checkpoint, Epoch, Progress
from sidewatch.training.recipe import Job, Schedule
from sidewatch.training.reports import write_curves

Batch = TypeVar("Batch")

_SECONDS_BETWEEN_CHECKPOINTS = 300


def prepare(schedule: Schedule, job: Job) -> torch.device:
    """Call this before building the network, so that its first weights are seeded too."""
    torch.manual_seed(schedule.seed)
    job.output.mkdir(parents=True, exist_ok=True)
    return torch.device(choose_device(job.device))


def fit(
    network: nn.Module,
    batches: Callable[[Random], Sequence[Batch]],
    loss: Callable[[Batch], Tensor],
    dev_score: Callable[[], float],
    schedule: Schedule,
    job: Job,
    *,
    identity: object = "",
    half: bool = True,
) -> list[Epoch]:
    """Train `network`, already on its device, and leave it with the weights of its best epoch.

    `batches` gives one epoch. A higher `dev_score` is better. An interrupted run resumes from
    `job.output` if the schedule, the network and the `repr` of `identity` (the recipe and the data)
    are the same, and on the processor ends with the very weights that it would have had.
    """
    device = next(network.parameters()).device
    optimiser = _optimiser(network, schedule)
    rates = [group["lr"] for group in optimiser.param_groups]
    checkpoint = Checkpoint(job.output / "checkpoint.safetensors", network, optimiser)
    run = hashlib.sha256(repr((schedule, network, identity)).encode()).hexdigest()
    progress = checkpoint.resume(run)
    if progress.history or progress.batch:
        job.report(f"Resuming in epoch {len(progress.history) + 1}.")

    while not _finished(progress, schedule):
        epoch = len(progress.history)
        todo = batches(Random(f"{schedule.seed} {epoch}"))
        network.train()
        saved_at = time.monotonic()
        for index in _with_bar(range(progress.batch, len(todo)), f"Epoch {epoch + 1}"):
            torch.manual_seed(hash((schedule.seed, epoch, index)))
            pace = _pace((epoch + (index + 0.5) / len(todo)) / schedule.epochs, schedule)
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * pace
            with mixed_precision(device, half):
                value = loss(todo[index])
            torch.autograd.backward(value)
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimiser.step()
            optimiser.zero_grad()
            progress.batch, progress.loss = index + 1, progress.loss + value.item() / len(todo)
            if time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                checkpoint.save(progress)
                saved_at = time.monotonic()

        network.eval()
        with torch.no_grad(), mixed_precision(device, half):
            result = Epoch(epoch + 1, progress.loss, dev_score())
        if all(result.dev_score >= earlier.dev_score for earlier in progress.history):
            checkpoint.keep_as_best()
        progress = Progress(run, [*progress.history, result])
        if not _finished(progress, schedule):
            checkpoint.save(progress)
        job.report(f"Epoch {epoch + 1}: loss {result.loss:.4f}, dev score {result.dev_score:.4f}")

    write_curves(progress.history, job.output)
    checkpoint.finish()
    network.eval()
    return progress.history


def _finished(progress: Progress, schedule: Schedule) -> bool:
    scores = [epoch.dev_score for epoch in progress.history]
    stale = bool(scores) and max(scores[-schedule.patience :]) < max(scores)
    return stale or len(scores) >= schedule.epochs


def _pace(done: float, schedule: Schedule) -> float:
    if done < schedule.warmup:
        return done / schedule.warmup
    return (1 - done) / (1 - schedule.warmup) if schedule.decay else 1.0


def _optimiser(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    grouped: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            own_rate = None if "encoder" in name.split(".") else schedule.head_learning_rate
            decay = schedule.weight_decay if parameter.ndim > 1 else 0.0
            grouped.setdefault((own_rate or schedule.learning_rate, decay), []).append(parameter)
    groups: list[dict[str, Any]] = [
        {"params": parameters, "lr": rate, "weight_decay": decay}
        for (rate, decay), parameters in grouped.items()
    ]
    match schedule.optimiser:
        case "adamw":
            return torch.optim.AdamW(groups, fused=True)
        case "adam":
            return torch.optim.Adam(groups, fused=True)
        case "rmsprop":
            return torch.optim.RMSprop(groups)
        case "sgd":
            return torch.optim.SGD(groups, momentum=0.9)
        case "adamp":
            from sidewatch.training.adamp import BranchlessAdamP

            optimiser: torch.optim.Optimizer = BranchlessAdamP(groups)
            return optimiser


def _with_bar(steps: range, title: str) -> "tqdm[int]":
    return tqdm(steps, title, unit=" batches", delay=2, mininterval=2, leave=False)
