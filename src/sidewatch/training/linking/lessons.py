"""What the linker learns from: phrases, each with the number of its concept."""

from collections.abc import Sequence
from random import Random

import torch

from sidewatch.text.vocabulary import Concept
from sidewatch.training.linking.contrasts import read_contrasts

Lesson = tuple[str, int]


class Lessons:
    """Concepts are numbered through all the `tasks`. The first task is the shipped vocabulary."""

    def __init__(
        self, tasks: Sequence[Sequence[Concept]], labelled: Sequence[tuple[str, str | None]]
    ) -> None:
        concepts = [concept for task in tasks for concept in task]
        self.no_concept = len(concepts)
        self.ids = [concept.id for concept in tasks[0]]
        self.place = {id: at for at, id in enumerate(self.ids)}
        self._by_title = {c.name: at for at, c in enumerate(tasks[0]) if c.common}
        self._task_of = torch.tensor([*(at for at, task in enumerate(tasks) for _ in task), 0])
        self._contrasts = read_contrasts()
        self.names = [(name, at) for at, concept in enumerate(concepts) for name in concept.names]
        self.names += [(text, self.place[id] if id else self.no_concept) for text, id in labelled]

    def contrasts(self, random: Random) -> list[Lesson]:
        return [(text, self._by_title[title]) for text, title in self._contrasts.wordings(random)]

    def epoch(self, random: Random, corpus_share: float) -> list[Lesson]:
        """All of the shipped vocabulary's phrases, and a share of the other tasks'."""
        others = range(len(self.place), self.no_concept)
        kept = [one for one in self.names if one[1] not in others or random.random() < corpus_share]
        return kept + self.contrasts(random)

    def offsets(self, margin: float) -> torch.Tensor:
        """`[wanted, other]`: what is added to a phrase's likeness to `other` in training.

        Other tasks' concepts are ruled out, and a rival must lose by `margin`.
        """
        offsets = torch.where(self._task_of[:, None] == self._task_of, 0.0, -2.0)
        for title, rivals in self._contrasts.rivals_by_title().items():
            offsets[self._by_title[title], [self._by_title[rival] for rival in rivals]] = margin
        return offsets
