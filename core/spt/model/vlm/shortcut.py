"""What an action query starts from, and what it is given back after the decoder.

A pretrained decoder takes long to learn to carry a state or a position to the queries. With this it need not.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from spt.preference import Prompt

_GLANCE = 1024  # numbers kept of each view
_HIDDEN = 512


class Shortcut(nn.Module):
    def __init__(self, width: int, queries: int, cameras: int, image_tokens: int) -> None:
        super().__init__()
        per_token = max(_GLANCE // image_tokens, 4)
        self.queries = nn.Parameter(0.3 * torch.randn(queries, width))
        self.glance = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, per_token),
            nn.Flatten(),
            nn.Linear(cameras * image_tokens * per_token, _HIDDEN),
            nn.GELU(),
            nn.Linear(_HIDDEN, width),
        )
        self.phrase = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, _HIDDEN // 4), nn.GELU(), nn.Linear(_HIDDEN // 4, 2 * width)
        )

    def asked(self, prompts: Sequence[Prompt], embed: Callable[[str], Tensor]) -> Tensor:
        """(batch, width). A number scales its phrase's token: as text, 12 would be no nearer to 13 than to 3."""
        settings = [
            dict.fromkeys(prompt.phrases, 0.0) | {dial.phrase: dial.setting for dial in prompt.dials}
            for prompt in prompts
        ]
        phrases = list(dict.fromkeys(phrase for each in settings for phrase in each)) or ["none"]
        shares = [[(phrase in each, each.get(phrase, 0.0)) for phrase in phrases] for each in settings]
        tokens = self.phrase(torch.stack([embed(phrase) for phrase in phrases])).unflatten(1, (2, -1))
        return 2 * self.queries.new_tensor(shares).flatten(1) @ tokens.flatten(0, 1)  # type: ignore[no-any-return]

    def forward(self, tokens: Tensor, states: Tensor, asked: Tensor) -> Tensor:
        """(batch, queries, width), from image tokens (batch, cameras, tokens, width) and (batch, states, width)."""
        return self.queries + (self.glance(tokens.float()) + states.sum(dim=1) + asked)[:, None]  # type: ignore[no-any-return]
