"""The paper's reference for labels: an off-the-shelf vision-language model, shown three frames and the question."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import softmax
from transformers import AutoModelForImageTextToText, AutoProcessor

from spt.arrays import Floats, Pixels
from spt.data.episode import Dataset
from spt.data.labels import Label
from spt.errors import UserError
from spt.model.precision import best_device, quick_dtype
from spt.preference import Axes, Axis
from spt.progress import track
from spt_training.recipes import paper_shares

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


class _Model:
    def __init__(self) -> None:
        dtype = quick_dtype(best_device())
        try:
            self._processor = AutoProcessor.from_pretrained(MODEL, do_image_splitting=False)
            self._model = AutoModelForImageTextToText.from_pretrained(MODEL, dtype=dtype)
        except OSError as error:
            raise UserError(f"the zero-shot control needs {MODEL}, which did not download: {error}") from None
        self._model.to("cuda" if torch.cuda.is_available() else "cpu")

    @torch.inference_mode()
    def log_odds(self, frames: Sequence[Pixels], axis: Axis) -> Floats:
        """Of each value as the answer's first word, capitalised or not."""
        content = [
            *({"type": "image"} for _ in frames),
            {"type": "text", "text": f"{axis.question} Answer in one word."},
        ]
        text = self._processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
        inputs = self._processor(text=text, images=[list(frames)], return_tensors="pt").to(self._model.device)
        logits = self._model(**inputs, logits_to_keep=1).logits[0, -1].float()
        spellings = [[f" {value}", f" {value.capitalize()}"] for value in axis.values]
        tokens = [[ids[0] for ids in self._processor.tokenizer(words).input_ids] for words in spellings]
        return np.asarray(logits[torch.tensor(tokens)].logsumexp(dim=1).double().cpu().numpy())


def label(dataset: Dataset, axes: Axes) -> list[Label]:
    """What the model answers to black pictures is its prior, and is taken off."""
    model, camera, labels = _Model(), dataset.cameras[0], []
    for name, axis in axes.items():
        black = np.zeros_like(dataset.episodes[0].image(camera, 0))
        prior = model.log_odds([black] * len(paper_shares(name)), axis)
        for episode in track(dataset, f"Asking SmolVLM of {name}", len(dataset)):
            frames = [episode.image(camera, round(share * (len(episode) - 1))) for share in paper_shares(name)]
            shares = softmax(model.log_odds(frames, axis) - prior)
            labels.append(Label(episode.index, name, axis.answers[shares.argmax()], float(shares.max()), by="model"))
    return labels
