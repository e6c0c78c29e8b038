"""The choices that Stage A makes once, and that its checkpoint keeps."""

from dataclasses import dataclass

from spt.model.config import HeadName, Tuning
from spt.model.precision import best_device

PAPER_BACKBONE = "Qwen/Qwen3-VL-4B-Instruct"

# Where in an episode the paper looks, by its authors' choice. Any other axis gets three evenly spread frames.
_PAPER_SHARES = {
    "contact_height": (0.4, 0.6, 0.8),
    "orientation": (0.4, 0.6, 0.8),
    "release_height": (0.9, 0.95, 1.0),
    "clearance": (0.6, 0.7, 0.8),
    "placement": (0.6, 0.8, 1.0),
}


@dataclass(frozen=True)
class Recipe:
    head: HeadName = "discrete"
    recognises: bool = True
    paper: bool = False  # absolute actions from pictures alone, and a recognizer that sees three fixed frames
    backbone: str = "nano"  # or a Hugging Face id, or a folder
    tuning: Tuning = "lora"
    image_size: int | None = None


RECIPES = {"default": Recipe(), "action-only": Recipe(recognises=False), "paper": Recipe("l1", paper=True)}


def usual_backbone() -> str:
    return PAPER_BACKBONE if best_device().type == "cuda" else "nano"


def paper_shares(axis: str) -> tuple[float, ...]:
    return _PAPER_SHARES.get(axis, (0.25, 0.5, 0.75))
