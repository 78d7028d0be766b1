"""Weight files and checkpoints: safetensors, with one JSON record that says what they are."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from qacore.errors import InputError
from qacore.files import replacing

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "weights"


@dataclass(frozen=True)
class Weights:
    kind: str  # "3dcnn", "local", "evidence", "capsnet" or "checkpoint"
    tensors: dict[str, torch.Tensor]
    record: dict[str, Any]  # data, command, seed and figures

    def load_into(self, network: torch.nn.Module) -> None:
        try:
            network.load_state_dict(self.tensors)
        except RuntimeError as error:
            raise InputError(
                f"damaged weights: the tensors are not those of a {self.kind} network"
            ) from error


def write_weights(path: Path, weights: Weights) -> None:
    header = json.dumps({"format": FORMAT_VERSION, "kind": weights.kind, "record": weights.record})
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in weights.tensors.items()}
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(tensors, {"qacore": header}))


def weights_path(model: str | Path) -> Path:
    """The file of a shipped model's name, or of a path."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.safetensors")}
    path = shipped.get(str(model), Path(model))
    if not path.is_file():
        raise InputError(f"unknown model {str(model)!r}: use {', '.join(sorted(shipped))} or a weight file")
    return path


def read_weights(model: str | Path, *kinds: str) -> Weights:
    """Read a shipped model by name, or a file, which must be of one of `kinds`."""
    path = weights_path(model)
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["qacore"])
            version, kind, record = int(header["format"]), header["kind"], header["record"]
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a qacore weight file") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, which needs a newer qacore")
    if kind not in kinds:
        raise InputError(f"{path} holds {kind} weights, not {' or '.join(kinds)}")
    if not all(tensor.sum(dtype=torch.float32).isfinite() for tensor in tensors.values()):
        raise InputError(f"{path} is damaged: it holds non-finite weights")
    return Weights(kind, tensors, record)
