"""The losses of one training step."""

import torch
from torch import Tensor, nn

from spt.model.network import Network
from spt_training.recognition import recognition_loss
from spt_training.sampler import Batch

RECOGNITION_WEIGHT = 0.5  # the paper's lambda


class Objective(nn.Module):
    """Both losses in one forward pass, which keeps processes in step. A step's are the sums of those of its pieces."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        actions, chance, images = batch.actions, batch.chance, batch.actions.images
        if chance.gains is not None and not images.is_floating_point():  # cached features can't be changed
            images = recolour(images, chance.gains)
        queries = self.network.read_queries(images, actions.features, actions.prompts)
        action = (chance.weights * self.network.head.errors(queries, actions.codes, chance.known, chance.noise)).sum()
        if (quiz := batch.quiz) is None:
            return {"total": action, "action": action}
        recognition, gates = recognition_loss(self.network.recognizer, quiz)
        total = action + RECOGNITION_WEIGHT * (recognition + gates)
        return {"total": total, "action": action, "recognition": recognition}


def recolour(images: Tensor, gains: Tensor) -> Tensor:
    """Each picture's channels times its three `gains`. Hues hardly change, because an instruction may name them."""
    # In 64ths, and a row at a time: floats, or three numbers at a time, take a CPU several times as long.
    along_row = (64 * gains).round().short().repeat(1, 1, images.shape[3])[:, :, None]
    scaled = images.flatten(3).short().mul_(along_row).add_(32).bitwise_right_shift_(6)
    return scaled.clamp_(max=255).to(torch.uint8).view_as(images)
