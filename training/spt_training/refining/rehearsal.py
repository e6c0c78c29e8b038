"""Keeps the styles that the episodes don't show, by training on what the old policy does when asked for them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from spt.arrays import Floats, Ints
from spt.model.network import Network
from spt.preference import Axes, Preference, Prompt
from spt_training.corpus import ActionBatch, Corpus
from spt_training.replay import plan, some_values
from spt_training.sampler import Sampler

_SHARE = 0.25  # of a batch
_FRAMES, _AT_ONCE = 2048, 32


def unshown(axes: Axes, shown: Sequence[Preference]) -> list[Preference]:
    """One for each value that no episode answers."""
    return [
        {name: value}
        for name, axis in axes.items()
        for value in some_values(axis)
        if not any(name in each and axis.agree(each[name], value) for each in shown)
    ]


class Rehearsing(Sampler):
    """Part of each batch asks for one of `styles` instead, and has for its target what `network` plans now."""

    def __init__(
        self,
        corpus: Corpus,
        examples: Sequence[int],
        size: int,
        weights: Floats,
        network: Network,
        styles: Sequence[Preference],
    ) -> None:
        self._extra = max(round(_SHARE * size), 1)
        super().__init__(corpus, examples, {}, size, augment=True, weights=weights)
        rng, axes = np.random.default_rng(0), corpus.config.axes
        owners = np.repeat(examples, [len(corpus.examples[index].episode) for index in examples])
        picks = np.resize(rng.permutation(len(owners)), min(_FRAMES, len(owners) * len(styles)))
        self._kept_rows = corpus.rows(examples)[picks]
        asked = zip(owners[picks], rng.integers(len(styles), size=len(picks)), strict=True)
        self._prompts = [
            Prompt.of(example.episode.instruction, {**example.preference, **style}, axes)
            for example, style in ((corpus.examples[owner], styles[choice]) for owner, choice in asked)
        ]
        parts = np.split(np.arange(len(picks)), range(_AT_ONCE, len(picks), _AT_ONCE))
        self._codes = torch.cat([plan(network, corpus.config, self._asked(part.tolist())) for part in parts]).float()

    def _asked(self, picks: list[int]) -> ActionBatch:
        return replace(self._corpus.actions(self._kept_rows[picks]), prompts=[self._prompts[pick] for pick in picks])

    def choose(self, rng: np.random.Generator) -> Ints:
        """Below zero, they count the rehearsed frames from the last."""
        return np.append(super().choose(rng)[self._extra :], rng.integers(-len(self._codes), 0, self._extra))

    def fetch(self, chosen: Ints) -> ActionBatch:
        batch = super().fetch(np.where(chosen < 0, self._kept_rows[chosen.clip(max=0)], chosen))
        for place in np.flatnonzero(chosen < 0):
            batch.prompts[place], batch.codes[place] = self._prompts[chosen[place]], self._codes[chosen[place]]
        return batch
