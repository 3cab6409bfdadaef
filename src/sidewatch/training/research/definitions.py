"""Make a relation model from descriptions and a few examples, with no training."""

import os
from collections.abc import Mapping
from pathlib import Path

from torch import nn

from sidewatch.errors import SidewatchError
from sidewatch.models.bundle import shipped_names, writing_bundle
from sidewatch.models.loading import load_model
from sidewatch.models.research.entailment import EntailmentJudge
from sidewatch.models.research.matcher import Definition
from sidewatch.models.research.network import save_weights
from sidewatch.models.research.pairs import HEAD, TAIL
from sidewatch.models.research.relations import RelationExtractor, RelationsConfig
from sidewatch.models.research.tagger import Tagger, open_tagger
from sidewatch.settings import Settings
from sidewatch.training.recipe import load_recipe, parse_recipe

KIND = "research.relations"


def define_relations(
    definitions: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    model: str = "relations",
    tagger: str | None = None,
) -> list[str]:
    """Write a bundle that finds the relations of a TOML file, and return their names.

    It has the matcher of `model`, and its tagger too unless another is named.
    """
    if not Path(definitions).is_file():
        raise SidewatchError(f"No such file: {definitions}")
    relations = {}
    for name, table in load_recipe(Path(definitions)).items():
        try:
            relations[name] = parse_recipe(table, Definition)
        except SidewatchError as error:
            raise SidewatchError(f"{definitions}, [{name}]: {error}") from None
    settings = Settings.load(model=model)
    base = load_model(settings)
    if not isinstance(base, RelationExtractor):
        raise SidewatchError(f"'{model}' is not a relation model, such as 'relations'.")
    chosen = open_tagger(tagger, settings) if tagger else base.tagger
    check(relations, chosen)
    save(RelationExtractor(base.matcher, chosen, relations), tagger, Path(output))
    return list(relations)


def check(relations: Mapping[str, Definition], tagger: Tagger) -> None:
    if not relations:
        raise SidewatchError("No relation is defined.")
    types = tagger.config.types
    for name, definition in relations.items():
        if not definition.description.strip() or not definition.admitted:
            raise SidewatchError(f"'{name}' needs a description, a head type and a tail type.")
        if unknown := {*definition.head, *definition.tail} - set(types):
            raise SidewatchError(
                f"'{name}' joins a {min(unknown)}, but the tagger finds only: {', '.join(types)}."
            )
        for example in definition.examples:
            if len(HEAD.findall(example)) != 1 or len(TAIL.findall(example)) != 1:
                raise SidewatchError(f"Mark one [head] and one {{tail}} in: {example}")


def save(extractor: RelationExtractor, tagger_name: str | None, folder: Path) -> None:
    """A shipped tagger is named. Any other is copied in, so that the bundle stands alone."""
    shipped = tagger_name if tagger_name in shipped_names() else None
    matcher = extractor.matcher
    config = RelationsConfig(
        network=matcher.plan,
        tagger=shipped or extractor.tagger.config,
        relations=extractor.relations,
        novelty=matcher.novelty,
        entailment=matcher.entailment.name if isinstance(matcher, EntailmentJudge) else None,
    )
    with writing_bundle(folder, kind=KIND, task=KIND, config=config) as staging:
        save_weights(nn.ModuleDict({"matcher": matcher}) if shipped else extractor, staging)
