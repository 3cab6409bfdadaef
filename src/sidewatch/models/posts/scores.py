"""Run a network over a batch of posts, and find its answers and entities. All is whole arrays."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from sidewatch.models.backends import Backend, backend_here
from sidewatch.models.batching import Integers, ranges, starts_of
from sidewatch.models.bundle import Bundle
from sidewatch.models.encoder_shape import Shape
from sidewatch.models.gpu_sharing import run_on
from sidewatch.models.posts import layout
from sidewatch.models.posts.reading import TokenEncoder, Tokens, Words
from sidewatch.models.tagging import OUTSIDE, Floats, begin_tag, best_tags
from sidewatch.settings import Device

# A word whose best entity tag is this far behind "outside" is outside, whatever its neighbours.
_HOPELESS = 6.0
_LARGEST_WEIGHT = 40.0  # Its exponential, times a vote, still fits a float32.


class Summary(NamedTuple):
    """All that has to leave the device: about a tenth of the network's outputs."""

    answers: Floats
    """Logits, `[window, question]`."""
    words: Integers
    """Those that may be in an entity, by their place in the batch."""
    outputs: Floats
    """Of those words."""


class Summariser:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def __call__(self, tokens: Tokens) -> Summary:
        backend, xp = self._backend, self._backend.arrays
        scores = backend.score(tokens.ids, tokens.window_lengths)
        if lacking := layout.OUTPUTS - scores.shape[1]:
            filler = xp.full(
                (len(scores), lacking), layout.NO, dtype=xp.float32, device=scores.device
            )
            scores = xp.concatenate([scores, filler], 1)

        weights = xp.exp(xp.clip(scores[:, layout.WEIGHTS], -_LARGEST_WEIGHT, _LARGEST_WEIGHT))
        votes = backend.sums(weights * scores[:, layout.VOTES], tokens.window_lengths)
        answers = votes / backend.sums(weights, tokens.window_lengths)

        rows = backend.put(tokens.rows)
        tags = scores[:, layout.TAGS][rows]
        wanted = backend.fetch(xp.amax(tags[:, 1:], 1) > tags[:, OUTSIDE] - _HOPELESS)
        wanted[ranges(starts_of(tokens.words), tokens.titles)] = True
        words = np.flatnonzero(wanted)
        outputs = scores[rows[backend.put(words)]]
        return Summary(backend.fetch(answers), words, backend.fetch(outputs))


class Scores(NamedTuple):
    """Of a batch. Each of the other arrays has a row for each entity, in the order of the posts."""

    answers: Floats
    """Logits, `[post, question]`."""
    posts: Integers
    starts: Integers
    """Its first word, counted within its post."""
    ends: Integers
    kinds: Integers
    outputs: Floats
    """Of its first word."""

    def of(self, chosen: np.ndarray) -> "Scores":
        """Only of the posts for which `chosen` is true."""
        kept, numbers = chosen[self.posts], chosen.cumsum() - 1
        rest = (values[kept] for values in (self.starts, self.ends, self.kinds, self.outputs))
        return Scores(self.answers[chosen], numbers[self.posts[kept]], *rest)


class Scorer:
    def __init__(
        self, encode: TokenEncoder, summarise: Callable[[Tokens], Summary], config: layout.Config
    ) -> None:
        self._encode, self._summarise = encode, summarise
        self._transitions = np.array(config.transitions, np.float32)[:-1]
        self._gap_scores = np.array(config.gap_scores, np.float32)
        self.decisions = [
            config.decisions.get(name, layout.Decision()) for name in layout.QUESTIONS
        ]

    def score(self, readings: Sequence[Words]) -> Scores:
        """There is at least one reading, and each has a word."""
        tokens = self._encode(readings)
        by_window, words, outputs = self._summarise(tokens)
        # What any part of a long post says, the post says.
        answers = np.maximum.reduceat(by_window, starts_of(tokens.windows))

        first_words = starts_of(tokens.words)
        posts = np.searchsorted(first_words, words, "right") - 1
        words = words - first_words[posts]
        titles = tokens.titles[posts]
        follows = np.zeros(len(words), bool)
        follows[1:] = (np.diff(words) == 1) & (np.diff(posts) == 0)
        tags = self._best_tags(outputs[:, layout.TAGS], follows & (words != titles))
        # The title is a drug, whatever the network thinks, and its last word is the colon.
        tags[words < titles] = OUTSIDE
        tags[(words == 0) & (titles > 0)] = begin_tag(layout.TYPES.index("drug"))

        goes_on = (tags != OUTSIDE) & (tags % 2 == 0)
        begins, stops = np.flatnonzero(tags % 2), np.append(np.flatnonzero(~goes_on), len(tags))
        lengths = stops[np.searchsorted(stops, begins, "right")] - begins
        starts = words[begins]
        kinds = tags[begins] // 2
        return Scores(answers, posts[begins], starts, starts + lengths, kinds, outputs[begins])

    def chances(self, scores: Scores) -> Floats:
        """The calibrated answers, `[post, question]`."""
        slopes, shifts = np.array([(one.slope, one.shift) for one in self.decisions]).T
        return sigmoid(scores.answers * slopes + shifts)

    def relations(self, scores: Scores, drugs: Integers, conditions: Integers) -> Floats:
        """Chances, `[pair, relation]`, for pairs of the batch's entities."""
        outputs, starts = scores.outputs, scores.starts
        products = outputs[drugs, layout.AS_DRUG] * outputs[conditions, layout.AS_CONDITION]
        logits = products.reshape(-1, len(layout.RELATIONS), layout.PAIR_WIDTH).sum(2)
        return sigmoid(
            logits + self._gap_scores[layout.gap_classes(starts[drugs], starts[conditions])]
        )

    def _best_tags(self, emissions: Floats, follows: np.ndarray) -> Integers:
        """Each run of neighbouring words is decoded alone, as if between two outside words."""
        if not len(emissions):
            return np.zeros(0, np.intp)
        bounds = np.append(np.flatnonzero(~follows), len(follows))
        emissions = emissions.copy()
        emissions[bounds[1:] - 1] += self._transitions[:, OUTSIDE]
        return best_tags(emissions, np.diff(bounds), self._transitions[OUTSIDE], self._transitions)


def open_encoder(bundle: Bundle) -> TokenEncoder:
    tokenizer = Tokenizer.from_file(str(bundle.folder / layout.TOKENIZER))
    return TokenEncoder(tokenizer, bundle.config(layout.Config).shape.positions)


def open_scorer(bundle: Bundle, device: Device, encode: TokenEncoder | None = None) -> Scorer:
    config = bundle.config(layout.Config)
    summarise = run_on(device, _summariser, bundle.folder / layout.GRAPH, config.shape)
    return Scorer(encode or open_encoder(bundle), summarise, config)


def sigmoid(logits: Floats) -> Floats:
    chances: Floats = 0.5 + 0.5 * np.tanh(logits.astype(float) / 2)
    return chances


def _summariser(device: Device, graph: Path, shape: Shape) -> Summariser:
    return Summariser(backend_here(device, graph, shape))
