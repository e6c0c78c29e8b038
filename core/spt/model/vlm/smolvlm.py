"""SmolVLM: a SigLIP tower, whose patches are joined into few tokens for a Llama decoder."""

from typing import Any

from torch import Tensor, nn

from spt.model.vlm.family import Family


class SmolVlm(Family):
    user = "User: "
    assistant = ("<end_of_utterance>", "\nAssistant:")
    before_image = ("<fake_token_around_image>", "<global-img>")
    after_image = ("<fake_token_around_image>",)
    grid_positions = False

    def token_px(self, architecture: Any) -> int:
        return int(architecture.vision_config.patch_size * architecture.scale_factor)

    def language(self, model: Any) -> Any:
        return model.text_model

    def tower(self, model: Any) -> list[nn.Module]:
        return [model.vision_model, model.connector]

    def tower_layers(self, model: Any) -> Any:
        return model.vision_model.encoder.layers

    def see(self, model: Any, pixels: Tensor) -> Tensor:
        vision = model.vision_model
        side = pixels.shape[-1] // vision.patch_size
        hidden = vision.embeddings(pixels, pixels.new_ones(len(pixels), side, side).bool()).float()
        for layer in vision.encoder.layers:
            hidden = layer(hidden, None)
        tokens: Tensor = model.connector(vision.post_layernorm(hidden).to(pixels.dtype))
        return tokens[:, None]
