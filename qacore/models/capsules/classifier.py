"""A trained classifier: its frame, its network, and what its capsules' lengths mean."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from qacore.errors import InputError
from qacore.models.capsules.design import UNKNOWN, Design
from qacore.models.capsules.network import CapsuleNetwork
from qacore.models.weights import Weights
from qacore.structure.structure import Structure
from qacore.voxel.fills import Spheres, filled_grid
from qacore.voxel.frames import framed


class Classifier(nn.Module):
    reference: Tensor  # (N, 3) the CA trace that chains are superposed on; empty for principal axes
    threshold: Tensor  # a chain with no capsule this long is unknown
    sharpness: Tensor  # turns lengths into logits

    def __init__(self, design: Design, classes: list[str], reference: Tensor) -> None:
        super().__init__()
        self.labels = (*classes, UNKNOWN)
        self.network = CapsuleNetwork(design, len(classes))
        self.register_buffer("reference", reference)
        self.register_buffer("threshold", torch.tensor(0.5))
        self.register_buffer("sharpness", torch.tensor(1.0))

    @property
    def record(self) -> dict[str, Any]:
        """What a weight file needs besides the tensors."""
        return {"design": asdict(self.network.design), "classes": self.labels[:-1]}

    @classmethod
    def from_weights(cls, weights: Weights) -> "Classifier":
        try:
            design, classes = Design(**weights.record["design"]), list(map(str, weights.record["classes"]))
            with torch.device("meta"):  # so that a damaged record cannot ask for memory
                classifier = cls(design, classes, weights.tensors["reference"].view(-1, 3))
            classifier.load_state_dict(weights.tensors, assign=True)
        except (KeyError, TypeError, ValueError, RuntimeError, ZeroDivisionError) as error:
            raise InputError("damaged weights: they do not describe a capsule network") from error
        return classifier

    @property
    def device(self) -> torch.device:
        return self.threshold.device

    def spheres(self, chain: Structure) -> Spheres:
        """The chain in the network's frame. The first spheres are its atoms, in order."""
        coords, _ = framed(chain, self.reference.cpu().numpy())
        return Spheres.of(coords, chain.kind[chain.residue], chain.slot)

    def capsules(self, spheres: Spheres) -> Tensor:
        """(K, D) the class capsules."""
        return self.network(filled_grid(spheres, self.device)[None])[0]

    def evidence(self, capsules: Tensor) -> Tensor:
        """(..., K + 1) the lengths of (..., K, D) `capsules`, then the length that stands for `unknown`."""
        lengths = capsules.norm(dim=-1)
        return torch.cat([lengths, self.threshold.expand(*lengths.shape[:-1], 1)], -1)

    def probabilities(self, capsules: Tensor) -> np.ndarray:
        """(..., K + 1) the calibrated probability of each of `labels`."""
        return (self.sharpness * self.evidence(capsules)).softmax(-1).cpu().numpy()
