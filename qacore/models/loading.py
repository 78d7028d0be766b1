"""Trained networks, loaded once a process."""

import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import torch

from qacore.errors import InputError
from qacore.models.capsules.classifier import Classifier
from qacore.models.cnn3d import Cnn3d
from qacore.models.devices import Device, pick_device
from qacore.models.local import LocalModel
from qacore.models.sparse.network import SparseCnn3d
from qacore.models.weights import read_weights, weights_path

Network = TypeVar("Network")
_lock = threading.Lock()


def load_model(model: str | Path, device: Device = None) -> LocalModel | SparseCnn3d:
    """A shipped model by name, or a weight file. A file that has changed is read again."""
    return _cached(_load_scorer, model, device)


def load_classifier(model: str | Path, device: Device = None) -> Classifier:
    return _cached(_load_classifier, model, device)


def load_3dcnn(model: str | Path, device: Device = None) -> SparseCnn3d:
    if not isinstance(network := load_model(model, device), SparseCnn3d):
        raise InputError(f"Grad-CAM needs a 3dcnn model, and {model} is not one")
    return network


def _cached(load: Callable[[Path, int, torch.device], Network], model: str | Path, device: Device) -> Network:
    path = weights_path(model).resolve()
    with _lock:
        return load(path, path.stat().st_mtime_ns, pick_device(device))


@lru_cache(maxsize=4)
def _load_classifier(path: Path, _changed: int, device: torch.device) -> Classifier:
    return (
        Classifier.from_weights(read_weights(path, "capsnet")).to(device).float().eval().requires_grad_(False)
    )


@lru_cache(maxsize=4)
def _load_scorer(path: Path, _changed: int, device: torch.device) -> LocalModel | SparseCnn3d:
    weights = read_weights(path, "local", "3dcnn")
    with torch.random.fork_rng(devices=[]):  # making a network draws numbers, and the user's seed is theirs
        network = LocalModel() if weights.kind == "local" else Cnn3d()
    weights.load_into(network)
    network.to(device).eval().requires_grad_(False)
    return SparseCnn3d(network, frozen=True) if isinstance(network, Cnn3d) else network
