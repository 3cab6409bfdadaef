"""Phrases as unit vectors, near each other when they mean the same."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import platformdirs
from msgspec import Struct
from numpy.typing import NDArray
from tokenizers import Tokenizer

from sidewatch.models.backends import Backend, OnnxBackend, backend_here
from sidewatch.models.bundle import Bundle
from sidewatch.models.encoder_shape import Shape
from sidewatch.models.gpu_sharing import run_on
from sidewatch.settings import Device

GRAPH, TOKENIZER, NAMES, VECTORS = "model.onnx", "tokenizer.json", "names.txt", "vectors.npy"
EXAMPLES, EXAMPLE_VECTORS = "examples.txt", "examples.npy"
_NAMES_WORTH_CACHING = 500


class LinkerConfig(Struct, frozen=True):
    threshold: float
    """A phrase that is less like every concept than this stays unlinked."""
    shape: Shape | None = None
    """Bundles made by 0.1.0 do not state it, and so run on the processor only."""
    labelled_threshold: float | None = None
    """Takes the place of `threshold` among concepts that have labelled phrases to go by."""


class Embedder:
    def __init__(self, folder: Path, shape: Shape | None = None, device: Device = "cpu") -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        graph = folder / GRAPH
        self._sums = run_on(device, _open, graph, shape) if shape else TokenSums(OnnxBackend(graph))

    def __call__(self, phrases: Sequence[str]) -> NDArray[np.int8]:
        """As int8, the form in which vectors are stored, so a stored one equals a fresh one."""
        return as_int8(self._sums([self._tokenizer.encode(phrase).ids for phrase in phrases]))


class TokenSums:
    """Adds up each phrase's outputs on the device, so that only one row a phrase comes back."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def __call__(self, phrases: Sequence[Sequence[int]]) -> NDArray[np.float32]:
        lengths = np.array([len(tokens) for tokens in phrases])
        outputs = self._backend.score(np.fromiter(chain.from_iterable(phrases), np.int32), lengths)
        sums: NDArray[np.float32] = self._backend.fetch(self._backend.sums(outputs, lengths))
        return sums


def _open(device: Device, graph: Path, shape: Shape) -> TokenSums:
    return TokenSums(backend_here(device, graph, shape))


def as_int8(vectors: NDArray[np.float32]) -> NDArray[np.int8]:
    rounded: NDArray[np.int8] = np.rint(
        vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True))
    ).astype(np.int8)
    return rounded


def write_index(
    folder: Path, names: Sequence[str], examples: Sequence[tuple[str, str | None]]
) -> None:
    """Store the vectors of names, and of labelled phrases, whose own words are left out."""
    embed = Embedder(folder)
    (folder / NAMES).write_text("\n".join(names), "utf-8")
    np.save(folder / VECTORS, embed(names))
    (folder / EXAMPLES).write_text(
        "".join(f"{concept or ''}\n" for _, concept in examples), "utf-8"
    )
    np.save(folder / EXAMPLE_VECTORS, embed([phrase for phrase, _ in examples]))


def example_vectors(bundle: Bundle) -> list[tuple[str, NDArray[np.int8]]]:
    """Each labelled phrase's vector, with its concept's id or with "" if it states no condition."""
    if EXAMPLES not in bundle.manifest.files:
        return []
    concepts = (bundle.folder / EXAMPLES).read_text("utf-8").splitlines()
    return list(zip(concepts, np.load(bundle.folder / EXAMPLE_VECTORS), strict=True))


def name_vectors(bundle: Bundle, embed: Embedder, names: Sequence[str]) -> NDArray[np.int8]:
    """The bundle holds the shipped names' vectors. A user's are worked out here."""
    stored = (bundle.folder / NAMES).read_text("utf-8").splitlines()
    known = dict(zip(stored, np.load(bundle.folder / VECTORS), strict=True))
    if new := [name for name in names if name not in known]:
        vectors = _cached(bundle, embed, new) if len(new) >= _NAMES_WORTH_CACHING else embed(new)
        known.update(zip(new, vectors, strict=True))
    return np.array([known[name] for name in names])


def _cached(bundle: Bundle, embed: Embedder, names: Sequence[str]) -> NDArray[np.int8]:
    """A vocabulary the size of MedDRA takes a minute, which should be spent once."""
    digest = hashlib.sha256("\n".join([bundle.manifest.digest, *names]).encode()).hexdigest()
    path = platformdirs.user_cache_path("sidewatch") / f"names-{digest[:16]}.npy"
    if path.exists():
        vectors: NDArray[np.int8] = np.load(path)
        return vectors
    vectors = embed(names)
    with suppress(OSError):  # Without a writable cache it is only slower.
        path.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            np.save(draft, vectors)
        Path(draft.name).replace(path)
    return vectors
