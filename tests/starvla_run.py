"""A folder as StarVLA's trainer leaves it, with a small random Qwen3-VL and a head under StarVLA's names."""

import json

import numpy as np
import torch
import yaml
from torch import nn
from transformers import AutoModelForImageTextToText

LOW, HIGH = np.append(-1 - np.arange(12) / 10, [0, 0]), np.append(2 + np.arange(12) / 5, [1, 1])
RANGES = {"min": LOW.tolist(), "max": HIGH.tolist(), "mask": [True] * 12 + [False] * 2}


class Head(nn.Module):
    def __init__(self, width):
        super().__init__()
        wide = 2 * width
        self.layer_norm1, self.fc1 = nn.LayerNorm(width), nn.Linear(width, wide)
        self.mlp_resnet_blocks = nn.ModuleList(
            nn.ModuleDict({"ffn": nn.Sequential(nn.LayerNorm(wide), nn.Linear(wide, wide), nn.ReLU())}) for _ in "ab"
        )
        self.layer_norm2, self.fc2 = nn.LayerNorm(wide), nn.Linear(wide, 14)

    def forward(self, hidden):
        hidden = self.fc1(self.layer_norm1(hidden)).relu()
        for block in self.mlp_resnet_blocks:
            hidden = hidden + block["ffn"](hidden)
        return self.fc2(self.layer_norm2(hidden))


def write_settings(folder, base, name="QwenOFT", head=None, **data):
    framework = {"name": name, "qwenvl": {"base_vlm": str(base)}, "action_model": head or {"action_horizon": 50}}
    data = {"data_mix": "robotwin_all_50", "action_mode": "abs", "obs_image_size": [224, 224]} | data
    (folder / "config.yaml").write_text(yaml.safe_dump({"framework": framework, "datasets": {"vla_data": data}}))


@torch.no_grad()
def write_run(folder, base, **data):
    """Returns the policy in float32. The file has it in bfloat16."""
    torch.manual_seed(0)
    parts = {"qwen_vl_interface": AutoModelForImageTextToText.from_pretrained(base), "action_model": Head(32)}
    policy = nn.ModuleDict({name: nn.ModuleDict({"model": part}) for name, part in parts.items()})
    for weight in (weight for weight in policy.parameters() if weight.ndim == 1):
        weight += 0.2 * torch.randn_like(weight)
    last = parts["action_model"].fc2
    last.weight[12:] *= 0.1
    last.bias[12:] = torch.tensor([0.3, 0.8])
    last.weight[0, 0] = 1e-9  # which float16 can't hold
    weights = {name: weight.bfloat16() for name, weight in policy.state_dict().items()}
    (folder / "checkpoints").mkdir(parents=True)
    torch.save(weights, folder / "checkpoints/steps_10_pytorch_model.pt")
    write_settings(folder, base, **data)
    (folder / "dataset_statistics.json").write_text(json.dumps({"new_embodiment": {"action": RANGES}}))
    policy.load_state_dict(weights)
    return policy.eval()
