"""The part of a recipe that says what to build. A bundle's manifest repeats it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from sidewatch.settings import Positive

Count = Annotated[int, Meta(ge=0)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of a recipe."""


class Lookup(Table, frozen=True, kw_only=True, tag="lookup", tag_field="kind"):
    """Embeddings learned from nothing, one for each word or character seen twice in training."""

    dimensions: Positive = 100
    unit: Literal["word", "character"] = "word"
    vocabulary: tuple[str, ...] = ()


class Elmo(Table, frozen=True, kw_only=True, tag="elmo", tag_field="kind"):
    """A character CNN under LSTM language models that read in each direction."""

    dimensions: Positive = 128
    layers: Positive = 2
    dropout: Share = 0.0
    """Within the language models."""
    lookup: Lookup | None = None
    """Word embeddings to stand beside ELMo's."""


class Transformer(Table, frozen=True, kw_only=True, tag="transformer", tag_field="kind"):
    encoder: str
    """A hub id or a folder."""
    rank: Count = 0
    """Of the low-rank adapters, which are then all that is trained and stored. 0 trains it all."""
    top_layers: Positive | None = None
    """How many layers learn. By default, all."""
    dropout: Share = 0.1


class Architecture(Table, frozen=True, kw_only=True):
    embedder: Lookup | Elmo | Transformer
    words: Annotated[int, Meta(ge=16)] = 64
    """How many words the network reads at once."""
    concepts: Count = 0
    """How many medical concepts the embeddings are normalised toward."""
    lstm_units: Count = 0
    """In each direction."""
    filters: Count = 0
    """Of each width, in a convolution over the embeddings."""
    dropout: Share = 0.1
