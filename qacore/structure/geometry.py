"""Rigid motions and backbone geometry. Lengths are in A and angles in radians."""

import numpy as np

from qacore.jit import kernel
from qacore.structure import chemistry as chem
from qacore.structure.structure import CA_STEP_LIMIT, Structure

# N, CA, C and CB of an ideal residue in its own frame: origin at CA, C on x, N in the xy plane.
IDEAL_RESIDUE = np.array([[-0.525, 1.363, 0], [0, 0, 0], [1.526, 0, 0], [-0.529, -0.774, -1.205]], np.float32)


@kernel
def superposition(moving: np.ndarray, fixed: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The R and t for which ``moving[rows] @ R + t`` is closest to ``fixed[rows]`` (Kabsch 1976)."""
    sums, covariance = np.zeros((2, 3)), np.zeros((3, 3))
    for row in rows:
        for a in range(3):
            sums[0, a] += moving[row, a]
            sums[1, a] += fixed[row, a]
            for b in range(3):
                covariance[a, b] += np.float64(moving[row, a]) * fixed[row, b]
    u, _, vt = np.linalg.svd(covariance - np.outer(sums[0], sums[1]) / len(rows))
    if np.linalg.det(u @ vt) < 0:
        vt[2] = -vt[2]
    rotation = u @ vt
    return rotation, (sums[1] - sums[0] @ rotation) / len(rows)


def quaternion_matrices(quaternions: np.ndarray) -> np.ndarray:
    """(N, 3, 3) rotations from (N, 4) quaternions of any length. Normal deviates give uniform rotations."""
    w, x, y, z = unit(quaternions).T
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    ]
    return np.array(rows).transpose(2, 0, 1)


def small_rotations(count: int, angle: float, rng: np.random.Generator) -> np.ndarray:
    """(count, 3, 3) rotations by normal deviates of standard deviation `angle` about each axis."""
    return quaternion_matrices(np.column_stack([np.ones(count), rng.normal(0, angle / 2, (count, 3))]))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.square(vectors).sum(axis=-1, keepdims=True) + 1e-12)


def residue_frames(backbone: np.ndarray) -> np.ndarray:
    """(R, 3, 3) frames, an axis a row, from (R, >=3, 3) coordinates that start N, CA, C."""
    x = unit(backbone[:, chem.C] - backbone[:, chem.CA])
    z = unit(np.cross(x, backbone[:, chem.N] - backbone[:, chem.CA]))
    return np.stack([x, np.cross(z, x), z], axis=1)


def backbone_atoms(structure: Structure) -> np.ndarray:
    """(R, 5, 3) N, CA, C, O and an ideal CB, for glycine too. A missing O is put where a helix has it."""
    atoms = structure.by_slot()[:, : chem.CB + 1].copy()
    placed = np.array([[2.15, -0.80, -0.70], IDEAL_RESIDUE[3]], np.float32) @ residue_frames(atoms)
    placed += atoms[:, None, chem.CA]
    atoms[:, chem.O] = np.where(np.isnan(atoms[:, chem.O]), placed[:, 0], atoms[:, chem.O])
    atoms[:, chem.CB] = placed[:, 1]
    return atoms


def has_backbone(structure: Structure) -> np.ndarray:
    """(R,) whether each residue has its N, CA and C."""
    return np.bincount(structure.residue, structure.slot <= chem.C) == 3


def follows(backbone: np.ndarray, chain_index: np.ndarray) -> np.ndarray:
    """(R - 1,) whether each residue but the first is bonded to the one before it."""
    steps = np.linalg.norm(np.diff(backbone[:, chem.CA], axis=0), axis=1)
    return (steps < CA_STEP_LIMIT) & (np.diff(chain_index) == 0)


def dihedrals(points: np.ndarray) -> np.ndarray:
    """The (N - 3,) torsion angles along a path of (N, 3) points."""
    bonds = np.diff(points, axis=0)
    normals = np.cross(bonds[:-1], bonds[1:])
    sine = (bonds[:-2] * normals[1:]).sum(axis=1) * np.linalg.norm(bonds[1:-1], axis=1)
    return np.arctan2(sine, (normals[:-1] * normals[1:]).sum(axis=1))


def backbone_torsions(backbone: np.ndarray) -> np.ndarray:
    """(R, 3) phi, psi and the omega that follows. The three that the ends lack are those of a strand."""
    inner = dihedrals(backbone[:, : chem.C + 1].reshape(-1, 3))
    return np.concatenate([[-2.1], inner, [2.3, np.pi]]).reshape(-1, 3).astype(np.float32)
