"""The losses of one training step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from spt.arrays import Floats
from spt.model.network import Network
from spt.preference import Axes
from spt_training.corpus import ActionBatch, Corpus
from spt_training.recognition import Quiz, recognition_loss

RECOGNITION_WEIGHT = 0.5  # the paper's lambda
_CLIPS_PER_ACTION = 1 / 4
_MOVING_WEIGHT = 5  # against frames in which the robot only waits, which are soon learned


@dataclass(frozen=True)
class Batch:
    actions: ActionBatch
    quiz: Quiz | None


class Sampler:
    """Draws batches from some of a corpus's examples, with a quiz on one of `axes` where any are given.

    With `weights`, one for each of `examples`, an example's frames are drawn that much more often.
    """

    def __init__(
        self,
        corpus: Corpus,
        examples: Sequence[int],
        axes: Axes,
        size: int,
        *,
        augment: bool,
        weights: Floats | None = None,
    ) -> None:
        self._corpus, self._size, self._augment, self._axes = corpus, size, augment, axes
        rows = corpus.rows(examples)
        repeats = np.where(corpus.moving(rows), _MOVING_WEIGHT, 1)
        self._rows, self._odds = rows.repeat(repeats), None
        if weights is not None:
            odds = weights.repeat([len(corpus.examples[index].episode) for index in examples]).repeat(repeats)
            self._odds = odds / odds.sum()
        self._by_value: dict[str, dict[int, list[int]]] = {}
        for index in examples:
            for axis, value in corpus.examples[index].preference.items():
                if axis in axes:
                    self._by_value.setdefault(axis, {}).setdefault(round(axes[axis].place(value)), []).append(index)

    def draw(self, rng: np.random.Generator, progress: float) -> Batch:
        """`progress` is the share of training that is done."""
        actions = self._corpus.actions(rng.choice(self._rows, self._size, p=self._odds))
        if self._augment and not actions.images.is_floating_point():  # cached features can't be changed
            actions = replace(actions, images=_recolour(actions.images, rng))
        return Batch(actions, self._quiz(rng, progress) if self._by_value else None)

    def _quiz(self, rng: np.random.Generator, progress: float) -> Quiz:
        axis = list(self._by_value)[rng.integers(len(self._by_value))]
        groups = list(self._by_value[axis].values())
        # Values are drawn evenly, so that the source's share of each does not become a prior on the target.
        count = max(round(self._size * _CLIPS_PER_ACTION), 2)
        drawn = np.resize(rng.permutation(len(groups)), count)  # and in turn, so that neighbours differ
        examples = [int(rng.choice(groups[group])) for group in drawn]
        places = torch.tensor([self._axes[axis].place(self._corpus.examples[i].preference[axis]) for i in examples])
        answers = (1 - (torch.arange(len(self._axes[axis].answers)) - places[:, None]).abs()).clamp(min=0).float()
        clips = self._corpus.clips(examples, axis, rng, varied=self._augment)
        graded = self._augment and self._corpus.config.grades(axis)
        return Quiz(clips, axis, answers, _blends(len(examples), rng) if graded else None, progress)


def _blends(clips: int, rng: np.random.Generator) -> Tensor:
    """A clip stays as it is, or moves along the line to the one before it: part of the way, or away from it."""
    moves = np.column_stack([np.zeros(clips), rng.uniform(0.1, 0.6, clips), rng.uniform(-1.0, 0.0, clips)])
    shares = moves[np.arange(clips), rng.integers(3, size=clips)][:, None]
    return torch.from_numpy((1 - shares) * np.eye(clips) + shares * np.roll(np.eye(clips), 1, axis=0)).float()


def _recolour(images: Tensor, rng: np.random.Generator) -> Tensor:
    """Another exposure and white balance. Hues stay, because an instruction may name them."""
    pictures = images.flatten(0, 1).numpy()
    gains = rng.uniform(0.75, 1.25, (len(pictures), 1)) * rng.uniform(0.85, 1.15, (len(pictures), 3))
    recoloured = np.empty_like(pictures)
    for picture, gain, into in zip(pictures, gains, recoloured, strict=True):
        cv2.transform(picture, np.diag(gain), into)
    return torch.from_numpy(recoloured).view_as(images)


class Objective(nn.Module):
    """Both losses in one forward pass, which is what `accelerate` needs to keep processes in step."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        actions, device = batch.actions, next(self.parameters()).device
        queries = self.network.read_queries(actions.images.to(device), actions.features.to(device), actions.prompts)
        action = self.network.head.loss(queries, actions.codes.to(device))
        if (quiz := batch.quiz) is None:
            return {"total": action, "action": action}
        recognition, gates = recognition_loss(self.network.recognizer, quiz)
        total = action + RECOGNITION_WEIGHT * (recognition + gates)
        return {"total": total, "action": action, "recognition": recognition}
