"""What differs between one kind of vision-language model and another."""

from typing import Any, Protocol

from torch import Tensor, nn


class Family(Protocol):
    """`model` is the `transformers` model without its language head. Strings in angle brackets are special tokens."""

    user: str  # after <|im_start|>
    assistant: tuple[str, ...]  # ends the user's turn and begins the answer
    before_image: tuple[str, ...]
    after_image: tuple[str, ...]
    grid_positions: bool  # an image's tokens are numbered by row and column, not one after the other

    def token_px(self, architecture: Any) -> int:
        """The side of the square that becomes one token."""

    def language(self, model: Any) -> Any: ...

    def tower(self, model: Any) -> list[nn.Module]:
        """All that `see` uses."""

    def tower_layers(self, model: Any) -> Any:
        """The list of its transformer layers."""

    def see(self, model: Any, pixels: Tensor) -> Tensor:
        """(images, levels, tokens, width) from (images, 3, side, side). Level n > 0 is added after the nth layer."""
