"""A segment's advantage, learned from comparisons by the Bradley-Terry model."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from spt_training.paws.segments import Pairs, Segments

Architecture = Literal["mlp", "transformer"]

_SEGMENTS_AT_ONCE = 256


@dataclass(frozen=True)
class AdvantageRecipe:
    architecture: Architecture = "mlp"
    width: int = 64
    layers: int = 2
    steps_per_token: int = 4  # the Transformer reads steps in runs, which divides its cost by as much
    updates: int = 200
    batch_pairs: int = 32
    rate: float = 2e-3
    weight_decay: float = 0.1


class Advantage(nn.Module):
    """Scores steps and adds them up. The comparisons constrain only the sum, so only the sum is to be trusted."""

    mean: Tensor
    spread: Tensor

    def __init__(self, recipe: AdvantageRecipe, seen: Segments) -> None:
        super().__init__()
        steps = seen.steps[seen.present]
        spread = steps.std(0, correction=0)
        self.register_buffer("mean", steps.mean(0))
        self.register_buffer("spread", torch.where(spread > 1e-6, spread, torch.inf))  # a constant says nothing
        self._usual_length = float(seen.lengths.float().mean())
        self.body = (_StepMlp if recipe.architecture == "mlp" else _Encoder)(recipe, steps.shape[1])

    def per_step(self, segments: Segments) -> Tensor:
        """(segments, steps): each step's part of the sum, and zero on padding."""
        present = segments.present
        steps = (segments.steps - self.mean) / self.spread * present[..., None]
        parts: Tensor = self.body(steps, present)
        return parts * present / self._usual_length

    def forward(self, segments: Segments) -> Tensor:
        return self.per_step(segments).sum(1)

    @torch.no_grad()
    def score(self, segments: Segments) -> Tensor:
        """The advantage of any number of segments, in bounded memory."""
        starts = range(0, len(segments), _SEGMENTS_AT_ONCE)
        return torch.cat([self(segments[start : start + _SEGMENTS_AT_ONCE]) for start in starts])


def fit_advantage(segments: Segments, pairs: Pairs, recipe: AdvantageRecipe, seed: int) -> Advantage:
    """Make sigmoid(A(first) - A(second)) the chance that the first wins. A tie is half a win for each."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        advantage = Advantage(recipe, segments)
        optimizer = torch.optim.AdamW(advantage.parameters(), recipe.rate, weight_decay=recipe.weight_decay, fused=True)
        for _ in range(recipe.updates):
            batch = pairs[torch.randperm(len(pairs))[: recipe.batch_pairs]]
            rows, places = batch.rows.unique(return_inverse=True)
            margins = Pairs(places, batch.first_wins).margins(advantage(segments[rows]))
            optimizer.zero_grad()
            functional.binary_cross_entropy_with_logits(margins, batch.first_wins).backward()
            optimizer.step()
    return advantage.eval()


class _StepMlp(nn.Module):
    def __init__(self, recipe: AdvantageRecipe, features: int) -> None:
        super().__init__()
        inputs = [features] + [recipe.width] * (recipe.layers - 1)
        hidden = [part for size in inputs for part in (nn.Linear(size, recipe.width), nn.ReLU(inplace=True))]
        self.layers = nn.Sequential(*hidden, nn.Linear(recipe.width, 1))

    def forward(self, steps: Tensor, present: Tensor) -> Tensor:
        parts: Tensor = self.layers(steps.flatten(0, 1))
        return parts.view(present.shape)


class _Encoder(nn.Module):
    def __init__(self, recipe: AdvantageRecipe, features: int) -> None:
        super().__init__()
        self._run, width = recipe.steps_per_token, recipe.width
        self.embed = nn.Linear(self._run * features, width)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, 2, 2 * width, dropout=0.0, batch_first=True, norm_first=True)
            for _ in range(recipe.layers)
        )
        self.read = nn.Linear(width, self._run)

    def forward(self, steps: Tensor, present: Tensor) -> Tensor:
        count, length, features = steps.shape
        runs = functional.pad(steps, (0, 0, 0, -length % self._run)).view(count, -1, self._run * features)
        tokens = self.embed(runs) + _positions(runs.shape[1], self.embed.out_features)
        padding = None if present.all() else ~present[:, :: self._run]
        for layer in self.layers:
            tokens = layer(tokens, src_key_padding_mask=padding)
        parts: Tensor = self.read(tokens)
        return parts.flatten(1)[:, :length]


def _positions(tokens: int, width: int) -> Tensor:
    """Sinusoids, which unlike a learned table serve segments of any length."""
    angles = torch.arange(tokens)[:, None] * torch.logspace(0, -3, width // 2)
    return torch.cat([angles.sin(), angles.cos()], dim=1)
