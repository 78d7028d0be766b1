"""A structure as batches of poses for the 3DCNN, and its score in each."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from qacore.models.devices import thread_map
from qacore.models.sparse.field import Batch
from qacore.models.sparse.network import SparseCnn3d
from qacore.structure.structure import Structure
from qacore.voxel.poses import random_poses, tiles

# Poses in a batch, and atoms in them. On a CPU, more would leave the cache; elsewhere, they bound memory.
_CPU_LIMITS = (15, 30_000)
_DEVICE_LIMITS = (30, 40_000)


@dataclass(frozen=True)
class Part:
    """Some poses of one tile of a structure."""

    atoms: np.ndarray  # indices of the tile's atoms
    share: float  # of the structure's atoms, which is the tile's weight in its score
    poses: slice
    batch: Batch


def posed_parts(
    structure: Structure, poses: int, seed: int, device: torch.device, fine: bool = False
) -> Iterator[Part]:
    """Every pose of every tile, once. `fine` makes small batches, for work at the input's resolution."""
    most_poses, most_atoms = _CPU_LIMITS if device.type == "cpu" else _DEVICE_LIMITS
    types = structure.atom_types
    for atoms in tiles(structure.coords):
        rng = np.random.default_rng(seed)
        size = min(most_poses, -(-most_atoms // (len(atoms) * (10 if fine else 1))))
        tile_types = torch.as_tensor(types[atoms], device=device)
        for numbers in np.array_split(np.arange(poses), min(2 * -(-poses // (2 * size)), poses)):
            coords = torch.as_tensor(random_poses(structure.coords[atoms], len(numbers), rng), device=device)
            yield Part(
                atoms,
                len(atoms) / len(types),
                slice(numbers[0], numbers[-1] + 1),
                Batch.of_poses(coords, tile_types),
            )


def pose_scores(network: SparseCnn3d, structure: Structure, poses: int, seed: int) -> np.ndarray:
    """(poses,) raw scores. A structure wider than the box gets the mean of its tiles', weighted by atoms."""

    @torch.no_grad()
    def run(part: Part) -> tuple[Part, np.ndarray]:
        return part, network(part.batch).cpu().numpy()

    scores = np.zeros(poses)
    for part, raw in thread_map(run, posed_parts(structure, poses, seed, network.device), network.device):
        scores[part.poses] += raw * part.share
    return scores
