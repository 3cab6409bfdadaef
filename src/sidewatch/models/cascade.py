"""A fast model on every post, and an accurate one on those that may tell of harm."""

from msgspec import Struct

from sidewatch.errors import SidewatchError
from sidewatch.models.bundle import Bundle, open_bundle
from sidewatch.models.posts import layout
from sidewatch.models.posts.model import PassOn, PostModel, SecondReading
from sidewatch.models.posts.scores import open_encoder, open_scorer
from sidewatch.settings import Settings

KIND = "cascade"


class Config(Struct, frozen=True, kw_only=True):
    fast: str
    """The folder of a bundle, from this one's."""
    accurate: str
    pass_on: PassOn


def load(bundle: Bundle, settings: Settings) -> PostModel:
    fast, accurate = parts_of(bundle)
    pass_on = bundle.config(Config).pass_on
    encode = open_encoder(fast)
    second = SecondReading(open_scorer(accurate, settings.device, encode), pass_on)
    digest = repr((fast.manifest.digest, accurate.manifest.digest, pass_on))
    return PostModel(open_scorer(fast, settings.device, encode), second, digest, settings)


def parts_of(bundle: Bundle) -> tuple[Bundle, Bundle]:
    config = bundle.config(Config)
    fast, accurate = (open_bundle(bundle.folder / name) for name in (config.fast, config.accurate))
    check_parts(fast, accurate)
    return fast, accurate


def check_parts(fast: Bundle, accurate: Bundle) -> None:
    def reads(part: Bundle) -> tuple[int, bytes]:
        tokenizer = (part.folder / layout.TOKENIZER).read_bytes()
        return part.config(layout.Config).shape.positions, tokenizer

    kinds = {fast.manifest.kind, accurate.manifest.kind}
    if kinds != {layout.KIND} or reads(fast) != reads(accurate):
        raise SidewatchError("A cascade needs two models of posts that share a tokenizer.")
