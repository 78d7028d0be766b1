"""What experimental structures teach: how well each residue suits its surroundings.

Each network here predicts one part of a native from another, such as the amino acids of a pair from their
relative pose. Its evidence is a log-likelihood ratio: the log of how much likelier the true answer is
given the surroundings than without them. No decoy is seen, so neat geometry alone earns nothing.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from qacore.models import surroundings as around
from qacore.models.surroundings import Backbone, ResiduePairs
from qacore.structure import chemistry as chem

KINDS = len(chem.RESIDUES)
_MESSAGE = 32
_SEQUENCE_REACH, _TORSION_REACH = 10, 3
# Centres of the regions of the Ramachandran plot, as (phi, psi) in degrees.
_TORSION_CENTRES = np.radians(
    [(-62, -42), (-70, -20), (-100, 0), (-110, -50), (-120, 130), (-150, 160), (-70, 140), (-100, 170),
     (-100, 90), (55, 42), (88, 0), (90, 180)]
)  # fmt: skip
_BURIAL_CENTRES = np.arange(0, 25, 3)
STATES = (len(_TORSION_CENTRES), len(_BURIAL_CENTRES))


def perceptron(*widths: int) -> nn.Sequential:
    """Linear layers of the given widths, with ReLU between them."""
    layers = [layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), nn.ReLU(inplace=True))]
    return nn.Sequential(*layers[:-1])


@dataclass(frozen=True)
class PairOutputs:
    kinds: Tensor  # (P, KINDS * KINDS) log P(both amino acids | pose)
    native: Tensor  # (P,) log odds that the orientation is a native's and not a random one
    messages: Tensor  # (P, 2, _MESSAGE) to the first and the second residue


class Evidence(nn.Module):
    kind_prior: Tensor
    class_prior: Tensor
    state_prior: Tensor
    contact_table: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.pose = perceptron(around.PAIR_FEATURES, 128, 128, 64 + 2 * _MESSAGE + 1)
        self.pair_kinds = nn.Linear(64, KINDS * KINDS)
        self.from_contacts = perceptron(_MESSAGE, 128, 64, KINDS)
        self.from_torsions = perceptron(5 * (2 * _TORSION_REACH + 1), 64, 32, KINDS)
        self.from_both = perceptron(2 * _MESSAGE + 5 * (2 * _TORSION_REACH + 1), 128, 128, KINDS)
        self.letters = nn.Embedding(KINDS + 1, 8)
        self.from_sequence = perceptron(8 * (2 * _SEQUENCE_REACH + 1), 128, 128, sum(STATES))
        self.from_shells = perceptron(around.SHELL_FEATURES, 96, 64, around.ATOM_CLASSES)
        self.from_burial = perceptron(around.BURIAL_FEATURES, 32, 16, around.ATOM_CLASSES)
        # Log frequencies, and log ratios of observed to expected atom contacts, counted in training.
        self.register_buffer("kind_prior", torch.zeros(KINDS))
        self.register_buffer("class_prior", torch.zeros(around.ATOM_CLASSES))
        self.register_buffer("state_prior", torch.zeros(sum(STATES)))
        self.register_buffer(
            "contact_table", torch.zeros(2, around.ATOM_CLASSES, around.ATOM_CLASSES, around.DISTANCE_BINS)
        )

    def tensor(self, array: np.ndarray) -> Tensor:
        """`array` on this network's device, as float32 or int64."""
        dtype = torch.float32 if array.dtype.kind in "fb" else torch.int64
        return torch.as_tensor(array, dtype=dtype, device=self.kind_prior.device)

    def pairs(self, features: np.ndarray) -> PairOutputs:
        hidden, messages, native = self.pose(self.tensor(features)).split([64, 2 * _MESSAGE, 1], dim=1)
        logits = F.linear(hidden, self.pair_kinds.weight, self.pair_kinds.bias + self.pair_prior)
        return PairOutputs(logits.log_softmax(1), native[:, 0], messages.unflatten(1, (2, _MESSAGE)))

    @property
    def pair_prior(self) -> Tensor:
        return (self.kind_prior[:, None] + self.kind_prior).flatten()

    def residue_kinds(self, backbone: Backbone, pairs: ResiduePairs, messages: Tensor) -> Tensor:
        """(R, 3, KINDS) log P(amino acid) given its non-local contacts, its torsions, and both."""
        count = len(backbone.kind)
        local = pairs.separation <= around.NEAR_IN_CHAIN
        rows = 2 * np.column_stack([pairs.first, pairs.second]) + local[:, None]
        weighted = (messages * self.tensor(pairs.weight / 4)[:, None, None]).flatten(0, 1)
        sums = weighted.new_zeros(2 * count, _MESSAGE).index_add(0, self.tensor(rows.ravel()), weighted)
        sums = sums.view(count, 2 * _MESSAGE)
        angles = backbone.torsions[:, :2]
        codes = np.nan_to_num(np.hstack([np.sin(angles), np.cos(angles), np.ones((count, 1), np.float32)]))
        torsions = self.tensor(np.pad(codes, ((0, 1), (0, 0)))[backbone.window(_TORSION_REACH)]).flatten(1)
        logits = [
            self.from_contacts(sums[:, :_MESSAGE]),
            self.from_torsions(torsions),
            self.from_both(torch.cat([sums, torsions], 1)),
        ]
        return (torch.stack(logits, 1) + self.kind_prior).log_softmax(2)

    def residue_states(self, backbone: Backbone) -> Tensor:
        """(R, sum(STATES)) log P(torsion region) and log P(burial), given the sequence alone."""
        letters = self.letters(self.tensor(np.append(backbone.kind, KINDS)[backbone.window(_SEQUENCE_REACH)]))
        logits = self.from_sequence(F.dropout(letters.flatten(1), 0.1, self.training)) + self.state_prior
        return torch.cat([part.log_softmax(1) for part in logits.split(STATES, 1)], 1)

    def atom_classes(self, shells: np.ndarray, burial: np.ndarray) -> list[Tensor]:
        """(A, ATOM_CLASSES) log P(which atom of which amino acid), given its neighbours and its burial."""
        logits = self.from_shells(self.tensor(shells)), self.from_burial(self.tensor(burial))
        return [(part + self.class_prior).log_softmax(1) for part in logits]


def observed_states(backbone: Backbone, pairs: ResiduePairs) -> np.ndarray:
    """(R, sum(STATES)) each residue's soft membership of the torsion regions and of the burial levels."""
    closeness = np.nan_to_num(np.cos(backbone.torsions[:, None, :2] - _TORSION_CENTRES)).sum(axis=2)
    regions = np.exp(14 * (closeness - 2))
    burial = pairs.sums(pairs.closeness * (pairs.separation > around.NEAR_IN_CHAIN), len(backbone.kind))
    levels = np.maximum(1 - np.abs(np.minimum(burial, _BURIAL_CENTRES[-1])[:, None] - _BURIAL_CENTRES) / 3, 0)
    return np.hstack([regions / regions.sum(axis=1, keepdims=True), levels]).astype(np.float32)
