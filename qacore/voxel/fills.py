"""The capsule network's input (de Jesus et al. 2018, section 3.2): 8 channels of filled cells.

An atom fills the cells within its van der Waals radius, in its residue's channel. CA and CB also fill their own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor

from qacore.structure import chemistry as chem
from qacore.voxel.density import cells_within
from qacore.voxel.hilbert import cube_to_square

SIDE = 64
CELLS = SIDE**3
SHAPES = {3: (SIDE, SIDE, SIDE), 2: (512, 512)}
_RESIDUE_CHANNELS = {
    "aliphatic": "AILMV",
    "aromatic": "FWY",
    "neutral": "NCQST",
    "acidic": "DE",
    "basic": "RHK",
    "glycine": "GP",
}
CHANNELS = (*_RESIDUE_CHANNELS, "alpha_carbon", "beta_carbon")
RESIDUE_CHANNEL = np.array(
    [[letter in letters for letters in _RESIDUE_CHANNELS.values()].index(True) for letter in chem.LETTERS]
)
_RADII = {"C": 1.7, "N": 1.55, "O": 1.52, "S": 1.8, "": 0}  # Bondi 1964
_SLOT_RADIUS = np.array([[_RADII[name[:1]] for name in names] for names in chem.SLOT_NAME], np.float32)
_REACH = max(_RADII.values())


@dataclass(frozen=True)
class Spheres:
    """One sphere for each channel that an atom fills."""

    centre: np.ndarray  # (S, 3) float32, in cells
    radius: np.ndarray  # (S,)
    channel: np.ndarray  # (S,)
    atom: np.ndarray  # (S,) the index of its atom

    @classmethod
    def of(cls, coords: np.ndarray, kind: np.ndarray, slot: np.ndarray) -> "Spheres":
        """From (A, 3) atoms, with (A,) their residues' kinds and their slots."""
        carbons = np.flatnonzero((slot == chem.CA) | (slot == chem.CB))
        atom = np.append(np.arange(len(slot)), carbons)
        channel = np.append(RESIDUE_CHANNEL[kind], len(_RESIDUE_CHANNELS) + (slot[carbons] == chem.CB))
        return cls(coords[atom].astype(np.float32), _SLOT_RADIUS[kind, slot][atom], channel, atom)

    @classmethod
    def fills_of_each(cls, parts: Sequence["Spheres"], device: torch.device) -> tuple[Tensor, Tensor]:
        """As `fills`, with the index of the part in place of the sphere's."""
        joined = cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
        sphere, entry = joined.fills(device)
        owner = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        return torch.as_tensor(owner, device=device)[sphere], entry

    def __len__(self) -> int:
        return len(self.atom)

    def __getitem__(self, rows: np.ndarray) -> "Spheres":
        return Spheres(*(column[rows] for column in vars(self).values()))

    def fills(self, device: torch.device, shape: Sequence[int] = SHAPES[3]) -> tuple[Tensor, Tensor]:
        """(M,) a sphere, and (M,) the flat index into (CHANNELS, *shape) of a cell that it fills."""
        centre, radius, channel = (
            torch.as_tensor(column, device=device) for column in (self.centre, self.radius, self.channel)
        )
        sphere, cells, _ = cells_within(centre, shape, _REACH, radius[:, None])
        x, y, z = cells.unbind(1)
        return sphere, ((channel[sphere] * shape[0] + x) * shape[1] + y) * shape[2] + z


def filled_grid(spheres: Spheres, device: torch.device, shape: Sequence[int] = SHAPES[3]) -> Tensor:
    """(CHANNELS, *shape) 1 in the cells that are filled, else 0."""
    grid = torch.zeros(len(CHANNELS), *shape, device=device)
    grid.view(-1)[spheres.fills(device, shape)[1]] = 1
    return grid


def hilbert_image(grid: Tensor) -> Tensor:
    """(..., 512, 512) from (..., 64, 64, 64): the 3D Hilbert curve, laid along the 2D one."""
    cells = grid.flatten(-3)
    return torch.empty_like(cells).index_copy_(-1, image_cells(grid.device), cells).unflatten(-1, SHAPES[2])


@cache
def image_cells(device: torch.device) -> Tensor:
    """(CELLS,) where each cell of the grid goes in the image, as flat indices."""
    return torch.as_tensor(cube_to_square(), device=device)


def outside(coords: np.ndarray) -> np.ndarray:
    """(A,) which atoms lie off the grid."""
    return np.abs(coords - (SIDE - 1) / 2).max(axis=1) > SIDE / 2
