"""Which optimizer moves each weight, and how fast."""

from collections import defaultdict
from dataclasses import dataclass

from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from spt.model.precision import best_device, quick_dtype
from spt_training.muon import Muon


@dataclass(frozen=True)
class Rates:
    """Peak learning rates."""

    head: float  # and whatever else is new, which is all of `nano`
    projectors: float  # of states into tokens
    pretrained: float
    adapters: float
    muon: bool = True  # for the matrices that are new. Pretrained ones stay with the optimizer that made them
    weight_decay: float = 0.01  # AdamW's

    @classmethod
    def around(cls, rate: float) -> "Rates":
        return cls(head=rate, projectors=rate, pretrained=rate / 100, adapters=rate / 4)

    def of(self, name: str) -> float:
        if ".lora_" in name:
            return self.adapters
        if is_pretrained(name):
            return self.pretrained
        return self.projectors if ".backbone.path." in name or ".backbone.state." in name else self.head


def is_pretrained(name: str) -> bool:
    return (".backbone.model." in name or ".backbone.lm_head." in name) and ".lora_" not in name


def make_optimizers(model: nn.Module, rates: Rates) -> list[Optimizer]:
    """Each group of weights has its `peak` rate."""
    matrices = {layer.weight for layer in model.modules() if isinstance(layer, nn.Linear | nn.Conv2d)}
    groups: defaultdict[tuple[bool, float], list[Tensor]] = defaultdict(list)
    for name, weight in model.named_parameters():
        if weight.requires_grad:
            groups[rates.muon and weight in matrices and ".backbone.model." not in name, rates.of(name)].append(weight)
    for_muon, for_adam = (
        [{"params": weights, "peak": peak} for (muon, peak), weights in groups.items() if muon == wanted]
        for wanted in (True, False)
    )
    adam = AdamW(for_adam, betas=(0.9, 0.95), weight_decay=rates.weight_decay, fused=True)
    return [Muon(for_muon, quick_dtype(best_device())), adam] if for_muon else [adam]
