import pytest

from sidewatch.errors import SidewatchError
from sidewatch.models.backends import OnnxBackend
from sidewatch.models.bundle import open_bundle
from sidewatch.models.loading import load_model
from sidewatch.models.posts import layout
from sidewatch.models.posts.model import PostModel
from sidewatch.models.posts.scores import Scorer, Summariser, open_encoder
from sidewatch.settings import Settings
from sidewatch.training.tasks import train

PLAIN, REACTION = "FDA approves a new generic of Lipitor", "Zoloft gave me a rash"


def test_only_posts_that_may_tell_of_harm_get_the_accurate_reading(model):
    fast, accurate = (
        load_model(Settings(model=name, device="cpu")) for name in ("fast", "accurate")
    )
    assert model.analyze([PLAIN, REACTION]) == fast.analyze([PLAIN]) + accurate.analyze([REACTION])
    assert fast.analyze([REACTION]) != accurate.analyze([REACTION])
    assert len({model.version, fast.version, accurate.version}) == 3


def test_a_recipe_puts_two_models_together(tmp_path):
    changes = ["fast=fast", "accurate=accurate", "pass_on.reaction=0"]
    train(recipe="default", changes=changes, output=tmp_path / "own")
    own, accurate = (
        load_model(Settings(model=str(m), device="cpu")) for m in (tmp_path / "own", "accurate")
    )
    assert own.analyze([PLAIN]) == accurate.analyze([PLAIN])
    with pytest.raises(SidewatchError, match="two models of posts"):
        train(recipe="default", changes=["fast=fast", "accurate=linker"], output=tmp_path / "bad")


def test_a_network_with_only_the_outputs_of_0_1_0_still_reads_posts():
    class Narrow(OnnxBackend):
        def score(self, tokens, lengths):
            return super().score(tokens, lengths)[:, : layout.BASIC_OUTPUTS]

    bundle = open_bundle("accurate")
    summarise = Summariser(Narrow(bundle.folder / layout.GRAPH))
    scorer = Scorer(open_encoder(bundle), summarise, bundle.config(layout.Config))
    post = "I stopped Effexor and the vomiting from withdrawal put me in intensive care"

    (found,) = PostModel(scorer, None, "", Settings(device="cpu")).analyze([post])

    assert (found.adr, found.serious, found.situations) == (True, True, ())
    assert {(r.serious, r.on_stopping) for r in found.relations} == {("medically_important", False)}
