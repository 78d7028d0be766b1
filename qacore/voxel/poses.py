"""Random placements of a structure in the 3DCNN's box."""

import numpy as np

from qacore.structure.geometry import quaternion_matrices

# The pools drop cells 117 to 119 of the box, and an atom reaches 2 A: atoms are seen whole from 2 to 114.
CENTRE, WIDTH = 58.0, 112.0


def random_poses(coords: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, A, 3) copies of (A, 3) `coords`: turned uniformly, centred, and shifted by up to a quarter of
    the free margin. The first poses of a generator are the same for any `count`.
    """
    draws = [(rng.normal(size=4), rng.uniform(-1, 1, 3)) for _ in range(count)]
    quaternions, shifts = map(np.array, zip(*draws, strict=True))
    posed = quaternion_matrices(quaternions) @ (coords - coords.mean(axis=0, dtype=np.float64)).T
    low, high = posed.min(axis=2), posed.max(axis=2)
    posed += (CENTRE - (low + high) / 2 + shifts * np.maximum(WIDTH - (high - low), 0) / 4)[:, :, None]
    return np.ascontiguousarray(posed.transpose(0, 2, 1), np.float32)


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
