"""Action heads: from the backbone's queries to a chunk of codes, (batch, horizon, action_dim) within -1 to 1."""

import math

import torch
from torch import Tensor, nn

_ROUNDS = 4
_L1_WEIGHT = 2.0
_SURE = 0.012  # an expected error this small, as a share of a dimension's reach, is not worth another look


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.ffn = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU())

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden + self.ffn(hidden)  # type: ignore[no-any-return]


class L1Head(nn.Module):
    """The paper's residual MLP. Each query gives the same number of consecutive steps."""

    def __init__(self, width: int, queries: int, horizon: int, action_dim: int) -> None:
        super().__init__()
        self._horizon, self._action_dim = horizon, action_dim
        hidden = 2 * width
        self.layers = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, hidden),
            nn.ReLU(),
            _Residual(hidden),
            _Residual(hidden),
            nn.LayerNorm(hidden),
            nn.Linear(hidden, math.ceil(horizon / queries) * action_dim),
        )

    def forward(self, queries: Tensor) -> Tensor:
        codes: Tensor = self.layers(queries).float()
        return codes.reshape(len(queries), -1, self._action_dim)[:, : self._horizon]

    def errors(self, queries: Tensor, codes: Tensor, known: Tensor, noise: Tensor) -> Tensor:
        return (self(queries) - codes).abs()  # type: ignore[no-any-return]

    def complete(self, queries: Tensor, codes: Tensor, known: Tensor, needed: Tensor) -> tuple[Tensor, Tensor]:
        """It can't be told what is committed, and so settles nothing."""
        return self(queries).clamp(-1, 1), torch.zeros_like(known)


class DiscreteHead(nn.Module):
    """Each code is a token of uniform bins. Given any of a chunk's tokens, it predicts the masked rest."""

    centers: Tensor
    units: Tensor
    window: Tensor

    def __init__(self, width: int, queries: int, bins: int, code_units: Tensor) -> None:
        super().__init__()
        horizon, action_dim = code_units.shape
        hidden, per_step = 256, 48
        self.register_buffer("centers", torch.linspace(-1, 1, bins), persistent=False)
        self.register_buffer("units", code_units, persistent=False)
        self.register_buffer("window", ((self.centers[:, None] - self.centers).abs() <= 0.3).float(), persistent=False)
        self._bin_width = 2 / (bins - 1)
        self.from_queries = nn.Linear(queries * width, hidden)
        self.from_tokens = nn.Linear(2 * horizon * action_dim, hidden)
        self.layers = nn.Sequential(
            _Residual(hidden),
            _Residual(hidden),
            nn.LayerNorm(hidden),
            nn.Linear(hidden, horizon * per_step),
            nn.GELU(),
            nn.Unflatten(-1, (horizon, per_step)),
            nn.Linear(per_step, action_dim * bins),
            nn.Unflatten(-1, (action_dim, bins)),
        )

    def forward(self, queries: Tensor, codes: Tensor, known: Tensor) -> Tensor:
        """Log-probabilities, (batch, horizon, action_dim, bins)."""
        tokens = torch.cat([2 * codes * known, known.float()], dim=-1)
        logits: Tensor = self.layers(self.from_queries(queries.flatten(1)) + self.from_tokens(tokens.flatten(1)))
        return logits.float().log_softmax(dim=-1)

    def errors(self, queries: Tensor, codes: Tensor, known: Tensor, noise: Tensor) -> Tensor:
        """The loss of each code, given the `known` ones with `noise` on them."""
        log_p = self(queries, codes + noise, known)
        # Neighbouring bins share the target, which teaches their order and lets decoding land between them.
        target = (-0.5 * ((self.centers - codes[..., None]) / self._bin_width).square().clamp(max=60)).softmax(dim=-1)
        errors = -(target * log_p).sum(dim=-1) + _L1_WEIGHT * ((log_p.exp() * self.centers).sum(dim=-1) - codes).abs()
        return errors  # type: ignore[no-any-return]

    def complete(self, queries: Tensor, codes: Tensor, known: Tensor, needed: Tensor) -> tuple[Tensor, Tensor]:
        """Unmask the most confident tokens each round, and stop once each chunk's first `needed` steps are whole.

        The schedule counts those steps alone. A later token is unmasked only when it is all but certain, because
        what is settled is carried into the next cycle, where a newer observation can no longer change it.
        Returns the codes, with the best guess wherever a token is still masked, and which tokens are settled.
        """
        soon = (torch.arange(known.shape[1], device=known.device) < needed[:, None])[..., None]
        masked_at_first = (soon & ~known).flatten(1).sum(dim=1, keepdim=True)
        busy = torch.ones_like(soon[:, :1])  # a chunk that is done is left alone, so that its batch makes no difference
        for done in range(1, _ROUNDS + 1):
            still_masked = (masked_at_first * math.cos(math.pi / 2 * done / _ROUNDS)).floor()
            codes, known, busy = self.unmask(queries, codes, known, busy, soon, still_masked)
            if busy.is_cpu and not busy.any():  # to ask a GPU would take longer than the rounds that are left
                break
        return codes, known

    def unmask(
        self, queries: Tensor, codes: Tensor, known: Tensor, busy: Tensor, soon: Tensor, still_masked: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """One round, which gives the next one's `codes`, `known` and `busy`."""
        guess, doubt = self._decode(self(queries, codes, known).exp())
        masked = busy & ~known
        wanted = soon & masked
        order = torch.where(wanted, doubt, -1).flatten(1).argsort(dim=1, descending=True, stable=True)
        unmasked = masked & (doubt < _SURE) | wanted & (order.argsort(dim=1) >= still_masked).view_as(known)
        return torch.where(masked, guess, codes), known | unmasked, (wanted > unmasked).any(dim=(1, 2), keepdim=True)

    def _decode(self, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        """The mean around the mode, so that two ways to act are never averaged; and the expected error of that."""
        around = probabilities * nn.functional.embedding((probabilities @ self.window).argmax(dim=-1), self.window)
        guess = around @ self.centers / around.sum(dim=-1)
        return guess, (probabilities * (self.centers - guess[..., None]).abs()).sum(dim=-1) * self.units
