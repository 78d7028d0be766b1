"""Random placements of a structure in the 3DCNN's box."""

import numpy as np
import torch
from torch import Tensor

from qacore.structure.geometry import quaternion_matrices

# The pools drop cells 117 to 119 of the box, and an atom reaches 2 A: atoms are seen whole from 2 to 114.
CENTRE, WIDTH = 58.0, 112.0
_CPU = torch.device("cpu")


def random_poses(
    coords: np.ndarray, count: int, rng: np.random.Generator, device: torch.device = _CPU, riders: int = 0
) -> Tensor:
    """(count, A, 3) copies of (A, 3) `coords`: turned uniformly, centred, and shifted by up to a quarter of
    the free margin. The first poses of a generator are the same for any `count`.

    The last `riders` points move with the others, but have no say in the poses.
    """
    draws = [(rng.normal(size=4), rng.uniform(-1, 1, 3)) for _ in range(count)]
    quaternions, offsets = map(np.array, zip(*draws, strict=True))
    atoms = len(coords) - riders
    rotations, centred, shifts = (
        torch.as_tensor(array, dtype=torch.float64 if device == _CPU else torch.float32, device=device)
        for array in (quaternion_matrices(quaternions), coords - coords[:atoms].mean(0, np.float64), offsets)
    )
    posed = rotations @ centred.T
    low, high = posed[:, :, :atoms].amin(2), posed[:, :, :atoms].amax(2)
    posed += (CENTRE - (low + high) / 2 + shifts * (WIDTH - (high - low)).relu() / 4)[:, :, None]
    return posed.mT.to(torch.float32, memory_format=torch.contiguous_format)


def tiles(coords: np.ndarray) -> list[np.ndarray]:
    """The atom indices of parts that each fit the box in every pose: one part, unless `coords` is too wide."""
    centred = coords - coords.mean(axis=0, dtype=np.float64)
    if _fits(centred):
        return [np.arange(len(coords))]
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    near = along < (along.min() + along.max()) / 2
    return [
        half[tile] for half in (np.flatnonzero(near), np.flatnonzero(~near)) for tile in tiles(coords[half])
    ]


def _fits(centred: np.ndarray) -> bool:
    """Whether no two atoms are further apart than WIDTH."""
    radii = np.linalg.norm(centred, axis=1)
    if radii.max() > WIDTH:
        return False
    for atom in np.argsort(-radii)[: (radii > WIDTH / 2).sum()]:
        if (np.linalg.norm(centred[radii > WIDTH - radii[atom]] - centred[atom], axis=1) > WIDTH).any():
            return False
    return True
