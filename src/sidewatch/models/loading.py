"""The one way to get a model, whatever its kind."""

from collections.abc import Sequence
from importlib import import_module
from typing import Protocol

from sidewatch.errors import SidewatchError
from sidewatch.models.bundle import open_bundle
from sidewatch.records import Analysis
from sidewatch.settings import Settings


class Model(Protocol):
    @property
    def version(self) -> str:
        """Differs between any two models that could analyse a text differently."""

    def analyze(self, texts: Sequence[str], about: Sequence[str | None] = ()) -> list[Analysis]:
        """One result for each text, in order. It uses one thread.

        `about` is empty, or gives for each text the id of the drug that it is about, if any.
        """


def load_model(settings: Settings) -> Model:
    bundle = open_bundle(settings.model)
    name = f"{__package__}.{bundle.manifest.kind}"
    try:
        load = import_module(name).load
    except (ModuleNotFoundError, AttributeError) as error:
        if error.name != "load" and not name.startswith(str(error.name)):
            raise
        raise SidewatchError(
            f"{bundle.folder} holds a kind of model, '{bundle.manifest.kind}', "
            "that this version of Sidewatch does not know."
        ) from None
    model: Model = load(bundle, settings)
    return model
