"""Trained networks, loaded once a process."""

import threading
from functools import lru_cache
from pathlib import Path

import torch

from qacore.errors import InputError
from qacore.models.cnn3d import Cnn3d
from qacore.models.devices import pick_device
from qacore.models.local import LocalModel
from qacore.models.sparse.network import SparseCnn3d
from qacore.models.weights import read_weights, weights_path

_lock = threading.Lock()


def load_model(model: str | Path, device: str | torch.device | None = None) -> LocalModel | SparseCnn3d:
    """A shipped model by name, or a weight file. A file that has changed is read again."""
    path = weights_path(model).resolve()
    with _lock:
        return _load(path, path.stat().st_mtime_ns, pick_device(device))


def load_3dcnn(model: str | Path, device: str | torch.device | None = None) -> SparseCnn3d:
    if not isinstance(network := load_model(model, device), SparseCnn3d):
        raise InputError(f"Grad-CAM needs a 3dcnn model, and {model} is not one")
    return network


@lru_cache(maxsize=4)
def _load(path: Path, _changed: int, device: torch.device) -> LocalModel | SparseCnn3d:
    weights = read_weights(path, "local", "3dcnn")
    with torch.random.fork_rng(devices=[]):  # making a network draws numbers, and the user's seed is theirs
        network = LocalModel() if weights.kind == "local" else Cnn3d()
    weights.load_into(network)
    network.to(device).eval().requires_grad_(False)
    return SparseCnn3d(network, frozen=True) if isinstance(network, Cnn3d) else network
