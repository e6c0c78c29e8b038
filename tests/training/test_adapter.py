import copy

import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import nn

from spt.model.vlm.packing import Packing
from spt.model.vlm.script import Script
from spt_training.adapter import Adapted


def test_adapter_has_the_values_and_gradients_of_pefts_own():
    torch.manual_seed(0)
    plain, x, results = nn.Sequential(nn.Linear(12, 7)), torch.randn(2, 5, 12, requires_grad=True), []
    for custom in ({}, {nn.Linear: Adapted}):
        torch.manual_seed(1)
        config = LoraConfig(r=4, lora_alpha=4, target_modules=["0"], init_lora_weights=False)
        config._register_custom_module(custom)
        model = inject_adapter_in_model(config, copy.deepcopy(plain))
        assert isinstance(model[0], Adapted) == bool(custom)
        y, trained = model(x), [weight for weight in model.parameters() if weight.requires_grad]
        results.append((y, *torch.autograd.grad(y.square().sum(), [x, *trained])))
    torch.testing.assert_close(*results)


def test_attention_is_the_same_while_learning():
    scripts = [Script((1, 2, 3), (4, 5), (), (0,)), Script((1,), (4, 5, 6), (), (0,))]
    packing = Packing.of(scripts, 1, False, torch.device("cpu"))
    query, key, value = (torch.randn(1, heads, len(packing.tokens), 8) for heads in (6, 2, 2))
    fused = packing.attend(query, key, value)
    torch.testing.assert_close(packing.attend(query.requires_grad_(), key, value), fused)
