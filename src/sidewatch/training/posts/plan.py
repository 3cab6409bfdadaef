"""A recipe of the `posts` task, and the network that it starts from."""

from collections.abc import Sequence
from typing import Annotated

import torch
from msgspec import Meta, Struct
from msgspec.structs import replace

from sidewatch.errors import SidewatchError
from sidewatch.models.bundle import Bundle, open_bundle
from sidewatch.models.encoder import TokenScorer, read_weights
from sidewatch.models.posts import layout
from sidewatch.models.posts.reading import TokenEncoder
from sidewatch.models.posts.scores import open_encoder
from sidewatch.models.pretrained import read_pretrained
from sidewatch.settings import Positive
from sidewatch.training.narrowing import narrow
from sidewatch.training.posts.network import Network, windows_of
from sidewatch.training.recipe import Schedule

Count = Annotated[int, Meta(ge=0)]
Share = Annotated[float, Meta(ge=0, le=1)]

_POSITIONS = 128
_UNLIKELY = -4.0
_TEXTS_FOR_NARROWING = 500


class Plan(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """docs/models.md explains each key."""

    start: str = "default"
    encoder: str | None = None
    layers: tuple[Count, ...] = ()
    inner_width: Positive | None = None
    frozen_layers: Count = 0
    trained_layers: Positive | None = None
    freeze_words: bool = False
    dropout: Share = 0.1
    drug_swap: Share = 0.3
    keep_start: Share = 0.0
    teacher: str | tuple[str, ...] | None = None
    label_rounds: Count = 1
    rare_rounds: Count = 0
    presume_no_situation: bool = False
    variants: Count = 0
    joined: Count = 0
    labelled: dict[str, Count] = {}
    unlabelled: dict[str, Count] = {}
    dev_posts: Positive = 10_000
    schedule: Schedule = Schedule()

    def __post_init__(self) -> None:
        if (self.unlabelled or self.variants) and not self.teacher:
            raise ValueError("`unlabelled` and `variants` need a `teacher`")

    @property
    def teachers(self) -> tuple[str, ...]:
        return (self.teacher,) if isinstance(self.teacher, str) else self.teacher or ()


def open_post_bundle(name: str) -> Bundle:
    bundle = open_bundle(name)
    if bundle.manifest.kind != layout.KIND:
        raise SidewatchError(f"'{name}' is another kind of model than this recipe trains.")
    return bundle


def starting_network(plan: Plan, texts: Sequence[str]) -> Network:
    """The `texts` show which parts of the encoder are needed."""
    if plan.encoder:
        shape, weights, tokenizer = read_pretrained(plan.encoder, _POSITIONS, layout.OUTPUTS)
        encode, config = TokenEncoder(tokenizer, shape.positions), None
    else:
        bundle = open_post_bundle(plan.start)
        encode, config = open_encoder(bundle), bundle.config(layout.Config)
        shape, weights = config.shape, read_weights(bundle.folder / layout.GRAPH)
    if max(plan.layers, default=0) >= shape.layers:
        raise SidewatchError(f"Bad recipe: `layers` are numbered from 0 to {shape.layers - 1}.")

    shape = replace(shape, outputs=layout.OUTPUTS)
    scorer = TokenScorer(shape, plan.dropout)
    with torch.no_grad():
        scorer.head.weight.normal_(std=0.01)
        scorer.head.bias.zero_()
        # Outputs that are new to the network begin by saying no, as it did without them.
        scorer.head.bias[layout.VOTES[len(layout.BASIC_QUESTIONS) :] + layout.FLAGS[1:]] = _UNLIKELY
        for name, values in scorer.head.named_parameters("head"):
            if (known := weights.pop(name, None)) is not None:
                values[: len(known)] = known
    scorer.load_state_dict(scorer.state_dict() | weights)
    encoder = scorer.encoder
    if plan.layers:
        encoder.layers = torch.nn.ModuleList(encoder.layers[i] for i in dict.fromkeys(plan.layers))
        scorer.shape = replace(shape, layers=len(encoder.layers))
    if plan.inner_width and plan.inner_width < shape.inner_width:
        sample = texts[:: max(len(texts) // _TEXTS_FOR_NARROWING, 1)]
        narrow(scorer, plan.inner_width, windows_of(sample, encode))
    depth = len(encoder.layers)
    if frozen := max(plan.frozen_layers, depth - (plan.trained_layers or depth)):
        encoder.requires_grad_(False)
        encoder.layers[frozen:].requires_grad_(True)
    if plan.freeze_words:
        encoder.words.requires_grad_(False)

    network = Network(scorer, encode)
    if plan.teachers:
        config = open_post_bundle(plan.teachers[0]).config(layout.Config)
    if config:
        network.adopt(config)
    return network
