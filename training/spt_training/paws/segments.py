"""Stretches of behaviour, and verdicts on pairs of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


@dataclass(frozen=True)
class Segments:
    steps: Tensor  # (segments, steps, features), padded at the end
    lengths: Tensor  # (segments,)

    @classmethod
    def of(cls, segments: Tensor | Sequence[Tensor]) -> Self:
        """From one tensor of equally long segments, or from (steps, features) tensors of any lengths."""
        if isinstance(segments, Tensor):
            return cls(segments.float(), torch.full(segments.shape[:1], segments.shape[1]))
        return cls(pad_sequence(list(segments), batch_first=True).float(), torch.tensor([len(s) for s in segments]))

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: Tensor | slice) -> Self:
        lengths = self.lengths[rows]
        return type(self)(self.steps[rows, : int(lengths.max())], lengths)

    @property
    def present(self) -> Tensor:
        """(segments, steps): false on padding."""
        return torch.arange(self.steps.shape[1]) < self.lengths[:, None]


@dataclass(frozen=True)
class Pairs:
    rows: Tensor  # (pairs, 2): the two segments that were compared
    first_wins: Tensor  # (pairs,): 1, 0, or 0.5 for a tie

    def __len__(self) -> int:
        return len(self.first_wins)

    def __getitem__(self, chosen: Tensor | slice) -> Self:
        return type(self)(self.rows[chosen], self.first_wins[chosen])

    @property
    def decided(self) -> Tensor:
        return self.first_wins != 0.5

    def margins(self, advantages: Tensor) -> Tensor:
        """By how much each first segment is ahead, given every segment's advantage."""
        return advantages[self.rows[:, 0]] - advantages[self.rows[:, 1]]

    def accuracy(self, margins: Tensor) -> float:
        """The share of decided pairs whose winner is ahead. A margin of zero is half right."""
        agreement = torch.sign(margins * (self.first_wins - 0.5))[self.decided]
        return float((agreement.mean() + 1) / 2)
