"""The `local` model: each residue's lDDT, from the evidence on it and around it."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from qacore.models.context import CONTEXTS, Neighbourhood
from qacore.models.evidence import Evidence
from qacore.models.features import FEATURES, residue_features
from qacore.models.surroundings import Backbone, ResiduePairs
from qacore.structure.structure import Structure

# Good packing and good local structure mark a near-perfect model, but also a polished wrong one. So of the
# committee's members, two cannot see the first, and two see neither. These are prefixes of feature names.
_PACKING = ("atom",)
_LOCAL_STRUCTURE = (
    *("pairs_short", "coupling_short", "contacts_short", "hydrogen_bonds_short", "helix", "strand"),
    *("kind_from_torsions", "kind_from_both", "register_from_both", "torsions_from_sequence"),
    *("expected_helix", "expected_strand"),
)
_HIDDEN_FEATURES = 4 * [()] + 2 * [_PACKING] + 2 * [_PACKING + _LOCAL_STRUCTURE]
_MEMBERS, _WIDTH = len(_HIDDEN_FEATURES), 24


class Head(nn.Module):
    """A committee of small perceptrons, each beside a linear term. It is the only part that sees decoys."""

    centre: Tensor
    spread: Tensor
    sight: Tensor  # which features each member may use

    def __init__(self) -> None:
        super().__init__()
        inputs = CONTEXTS * len(FEATURES)
        self.first = nn.Parameter(
            torch.randn(_MEMBERS, _WIDTH + 1, CONTEXTS, len(FEATURES)) / (3 * inputs) ** 0.5
        )
        self.first_bias = nn.Parameter(torch.zeros(_MEMBERS, _WIDTH + 1, 1))
        self.second = nn.Parameter(torch.randn(_MEMBERS, _WIDTH, _WIDTH) / (3 * _WIDTH) ** 0.5)
        self.second_bias = nn.Parameter(torch.zeros(_MEMBERS, _WIDTH, 1))
        self.last = nn.Parameter(torch.randn(_MEMBERS, 1, _WIDTH) / (3 * _WIDTH) ** 0.5)
        self.first.data[:, 0] /= 10
        self.register_buffer("centre", torch.zeros(len(FEATURES)))
        self.register_buffer("spread", torch.ones(CONTEXTS, len(FEATURES)))
        sight = [[not name.startswith(hidden) for name in FEATURES] for hidden in _HIDDEN_FEATURES]
        self.register_buffer("sight", torch.tensor(sight, dtype=torch.float32))

    def forward(self, contexts: Tensor) -> Tensor:
        """(members, R) logits of lDDT, from (R, CONTEXTS, FEATURES)."""
        inputs = ((contexts - self.centre) / self.spread).flatten(1)
        weights = (self.first * self.sight[:, None, None]).flatten(2).flatten(0, 1)
        linear, hidden = ((weights @ inputs.T).unflatten(0, (_MEMBERS, -1)) + self.first_bias).split(
            [1, _WIDTH], 1
        )
        hidden = F.silu(torch.baddbmm(self.second_bias, self.second, F.silu(hidden)))
        return torch.baddbmm(linear, self.last, hidden)[:, 0]


class LocalModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.evidence, self.head = Evidence(), Head()

    def describe(self, structure: Structure) -> tuple[np.ndarray, np.ndarray]:
        """The head's (R, CONTEXTS, FEATURES) input, and the (R,) weight of each residue in the whole.

        As in lDDT itself, a residue counts by its contacts. Every residue must have its N, CA and C.
        """
        backbone = Backbone.of(structure)
        pairs = ResiduePairs.of(backbone)
        around = Neighbourhood(backbone, pairs)
        return around.contexts(
            np.arcsinh(residue_features(self.evidence, structure, backbone, pairs))
        ), around.size

    @torch.no_grad()
    def judge(self, contexts: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The estimated lDDT of the whole, and of each residue, from the result of `describe`."""
        by_residue = self.head(self.evidence.tensor(contexts)).sigmoid().mean(0).cpu().numpy()
        return float(np.average(by_residue, weights=weights)), by_residue

    def estimate(self, structure: Structure) -> tuple[float, np.ndarray]:
        return self.judge(*self.describe(structure))
