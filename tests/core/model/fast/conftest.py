import pytest
import torch

from spt.model.checkpoint import Checkpoint
from spt.model.network import Network
from spt.model.vlm.hub import Pretrained

LAYOUTS = {
    "smolvlm": ("idefics3", 64, None, {}),
    "qwen": ("qwen3_vl", 64, None, {}),
    "starvla": ("qwen3_vl", 224, "{instruction} Act: <action>", {"head": "l1", "proprioception": False}),
}


@pytest.fixture(scope="session")
def vlm_checkpoints(small_vlms, tmp_path_factory):
    made = {}
    for name, (kind, size, template, changes) in LAYOUTS.items():
        pretrained = Pretrained.open(str(small_vlms[kind]))
        described = pretrained.describe(size, 4, "full", template)
        config = Checkpoint.open("push_bowl").config
        config = config.model_copy(update={"backbone": described, "image_size": size, "adapted": False, **changes})
        torch.manual_seed(0)
        network = Network(config)
        network.backbone.load_state_dict(pretrained.weights(described), strict=False)
        for weight in network.backbone.model.parameters():  # norms and biases start as ones and zeros
            weight.data += 0.2 * torch.randn_like(weight) * (weight.ndim == 1)
        made[name] = Checkpoint.save(tmp_path_factory.mktemp(name), config, network.state_dict())
    return made


@pytest.fixture(params=LAYOUTS)
def vlm_checkpoint(request, vlm_checkpoints):
    return vlm_checkpoints[request.param]
