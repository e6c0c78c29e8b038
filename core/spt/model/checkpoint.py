"""A checkpoint on disk: `checkpoint.json` and safetensors files, each with a digest of its own content."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from spt.errors import UserError, validating
from spt.files import JOB_FILE, staged, write_text
from spt.model.config import FORMAT_VERSION, Config
from spt.model.network import Network, Recognizer, Weights, filled

CONFIG_FILE = "checkpoint.json"
POLICY_FILE = "policy.safetensors"
RECOGNIZER_FILE = "recognizer.safetensors"

_BUNDLED = Path(__file__).parents[1] / "checkpoints"
_RESTORE = "Copy the checkpoint again from where it came, or train it again into a new folder."


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    config: Config

    @classmethod
    def open(cls, folder_or_name: str | Path) -> Self:
        """A folder, or the name of a bundled checkpoint. No weights are read yet."""
        folder = _find(folder_or_name)
        try:
            fields = json.loads((folder / CONFIG_FILE).read_bytes())
        except (ValueError, RecursionError) as error:
            raise UserError(f"{folder / CONFIG_FILE} is damaged: {error}. {_RESTORE}") from None
        if isinstance(fields, dict) and fields.get("version", FORMAT_VERSION) != FORMAT_VERSION:
            raise UserError(
                f"{folder} is in format {fields['version']}, and this SPT reads {FORMAT_VERSION}. Upgrade SPT."
            )
        with validating(folder / CONFIG_FILE):
            return cls(folder, Config.model_validate(fields))

    @classmethod
    def save(
        cls,
        folder: Path,
        config: Config,
        policy: Weights,
        recognizer: Weights | None = None,
        dtype: torch.dtype = torch.float16,
    ) -> Self:
        """The JSON comes last: a folder without it is an unfinished run, never a broken checkpoint."""
        write_weights(folder / POLICY_FILE, policy, dtype)
        if recognizer is not None:
            write_weights(folder / RECOGNIZER_FILE, recognizer, dtype)
        write_text(folder / CONFIG_FILE, config.model_dump_json(indent=1))
        return cls(folder, config)

    @cached_property
    def policy_weights(self) -> Weights:
        """Checked once, and mapped from the file, so that processes share them. Nobody may change them."""
        return _read_weights(self.folder / POLICY_FILE, lambda: Network(self.config))

    @cached_property
    def policy_digest(self) -> str:
        _ = self.policy_weights  # which checks it
        with safe_open(self.folder / POLICY_FILE, "pt") as file:
            return str(file.metadata()["sha256"])

    @cached_property
    def recognizer_weights(self) -> Weights:
        """As Stage A left them."""
        if self.config.adapted:
            return _read_weights(self.folder / RECOGNIZER_FILE, lambda: Recognizer(self.config))
        parts = ((name.partition("."), weight) for name, weight in self.policy_weights.items())
        return {name: weight for (owner, _, name), weight in parts if owner == "recognizer"}

    def network(self, dtype: torch.dtype = torch.float32) -> Network:
        weights = self.policy_weights
        return filled(Network(self.config, dtype), weights)

    def recognizer(self, dtype: torch.dtype = torch.float32) -> Recognizer:
        weights = self.recognizer_weights
        return filled(Recognizer(self.config, dtype), weights).requires_grad_(False)

    def fingerprint(self) -> str:
        return self.policy_digest + self.config.model_dump_json()


def _find(folder_or_name: str | Path) -> Path:
    bundled = {path.parent.name: path.parent for path in sorted(_BUNDLED.glob(f"*/{CONFIG_FILE}"))}
    folder = Path(folder_or_name)
    if (folder / CONFIG_FILE).is_file():
        return folder
    if (folder / JOB_FILE).is_file():
        raise UserError(f"{folder} has no {CONFIG_FILE}. If training was interrupted, run its command again to resume.")
    if str(folder_or_name) in bundled:
        return bundled[str(folder_or_name)]
    cause = f"has no {CONFIG_FILE}" if folder.exists() else "does not exist"
    raise UserError(
        f"checkpoint {folder} {cause}. Give a folder from `spt train` or `spt adapt`, or one of: {', '.join(bundled)}."
    )


def digest(weights: Mapping[str, Tensor]) -> str:
    summed = hashlib.sha256()
    for name in sorted(weights):
        summed.update(weights[name].cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return summed.hexdigest()


def write_weights(path: Path, weights: Weights, dtype: torch.dtype, **notes: str) -> None:
    weights = {
        name: value.to("cpu", dtype if value.is_floating_point() else value.dtype).contiguous()
        for name, value in weights.items()
    }
    write_tensors(path, weights, sha256=digest(weights), **notes)


def write_tensors(path: Path, tensors: Weights, **notes: str) -> None:
    with staged(path) as draft:
        draft.touch()
        usual_mode = draft.stat().st_mode
        try:
            save_file(tensors, draft, notes)
        except SafetensorError as error:
            raise UserError(f"can't write {path}: {error}. Make room, and run the command again.") from None
        draft.chmod(usual_mode)  # `save_file` lets only its owner read


def _read_weights(path: Path, build: Callable[[], nn.Module]) -> Weights:
    try:
        with safe_open(path, "pt") as file:
            weights, metadata = {name: file.get_tensor(name) for name in file.keys()}, file.metadata()  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise UserError(f"{path} is damaged or missing: {error}. {_RESTORE}") from None
    if (metadata or {}).get("sha256") != digest(weights):
        raise UserError(f"{path} is damaged: its weights are not those that were saved. {_RESTORE}")
    if _shapes(weights) != _shapes(build().state_dict()):
        raise UserError(f"{path} does not fit the model that {CONFIG_FILE} describes. {_RESTORE}")
    return weights


def _shapes(weights: Weights) -> dict[str, torch.Size]:
    return {name: weight.shape for name, weight in weights.items()}
