"""Backbones built from torsion angles, and the fragments of real chains that supply the angles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qacore.jit import kernel
from qacore.structure import chemistry as chem
from qacore.structure.geometry import backbone_atoms, backbone_torsions, follows
from qacore.structure.neighbours import pairs_within
from qacore.structure.secondary import secondary_structure
from qacore.structure.structure import Structure

# The bonds that end at N, CA and C, and the angles that they close (Engh and Huber 1991).
_LENGTHS = (1.329, 1.458, 1.525)
_ANGLES = (2.028, 2.124, 1.941)


@dataclass(frozen=True)
class Trace:
    """A backbone with its sequence."""

    atoms: np.ndarray  # (R, 5, 3) N, CA, C, O and CB
    torsions: np.ndarray  # (R, 3) phi, psi and omega
    kind: np.ndarray  # (R,)
    bonded: np.ndarray  # (R - 1,)

    @classmethod
    def of(cls, structure: Structure) -> "Trace":
        atoms = backbone_atoms(structure)
        torsions, bonded = backbone_torsions(atoms), follows(atoms, structure.chain_index)
        torsions[1:, 0][~bonded], torsions[:-1, 1:][~bonded] = torsions[0, 0], torsions[-1, 1:]
        return cls(atoms, torsions, structure.kind, bonded)

    @cached_property
    def burial(self) -> np.ndarray:
        """(R,) how many CB atoms lie within 10 A of each."""
        i, j, _ = pairs_within(self.atoms[:, chem.CB].copy(), 10.0)
        return np.bincount(np.append(i, j), minlength=len(self.kind))

    @cached_property
    def secondary(self) -> np.ndarray:
        return secondary_structure(self.torsions)


class Fragments:
    """The torsions of some real chains, searched by sequence and secondary structure as predictors do."""

    def __init__(self, traces: list[Trace]) -> None:
        self.torsions = np.concatenate([trace.torsions for trace in traces])
        self.kind = np.concatenate([trace.kind for trace in traces])
        self.secondary = np.concatenate([trace.secondary for trace in traces])

    def pick(
        self, kind: np.ndarray, secondary: np.ndarray, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """(count, ..., L, 3) torsions that suit windows of (..., L) residues, each the best of 24 tries."""
        length = kind.shape[-1]
        rows = rng.integers(0, len(self.kind) - length + 1, (24, count, *kind.shape[:-1], 1)) + np.arange(
            length
        )
        found, positive_phi = self.kind[rows], self.torsions[rows, 0] > 0
        fit = 1.0 * (self.secondary[rows] == secondary) + 0.5 * (found == kind)
        fit -= 2 * (positive_phi & (found == chem.GLY) & (kind != chem.GLY))
        fit -= 3 * ((kind == chem.PRO) & (np.abs(self.torsions[rows, 0] + 1.15) > 0.5))
        best = np.take_along_axis(rows, fit.sum(axis=-1, keepdims=True).argmax(axis=0)[None], axis=0)[0]
        return self.torsions[best]


def build(torsions: np.ndarray) -> np.ndarray:
    """(R, 5, 3) backbone atoms of ideal geometry, from (R, 3) torsions."""
    atoms = np.zeros((len(torsions), 5, 3), np.float32)
    rebuild(atoms, torsions, 0)
    return atoms


@kernel
def rebuild(atoms: np.ndarray, torsions: np.ndarray, start: int) -> None:
    """Place the residues from `start` on, each after the one before it."""
    for i in range(start, len(atoms)):
        if i == 0:
            atoms[0, :3] = 0
            atoms[0, chem.N, 0], atoms[0, chem.N, 1], atoms[0, chem.C, 0] = -0.527, 1.359, _LENGTHS[2]
        else:
            _place(
                atoms, (i - 1, 0), (i - 1, 1), (i - 1, 2), (i, 0), _LENGTHS[0], _ANGLES[0], torsions[i - 1, 1]
            )
            _place(atoms, (i - 1, 1), (i - 1, 2), (i, 0), (i, 1), _LENGTHS[1], _ANGLES[1], torsions[i - 1, 2])
            _place(atoms, (i - 1, 2), (i, 0), (i, 1), (i, 2), _LENGTHS[2], _ANGLES[2], torsions[i, 0])
        _place(atoms, (i, 0), (i, 1), (i, 2), (i, 3), 1.231, 2.103, torsions[i, 1] + np.pi)
        _place(atoms, (i, 2), (i, 0), (i, 1), (i, 4), 1.53, 1.927, -2.14)


Atom = tuple[int, int]  # residue and slot


@kernel
def _place(
    atoms: np.ndarray, a: Atom, b: Atom, c: Atom, new: Atom, length: float, angle: float, torsion: float
) -> None:
    """Put `new` after the atoms a, b and c, by its bond length, angle and torsion."""
    ux, uy, uz = (
        atoms[(*c, 0)] - atoms[(*b, 0)],
        atoms[(*c, 1)] - atoms[(*b, 1)],
        atoms[(*c, 2)] - atoms[(*b, 2)],
    )
    vx, vy, vz = (
        atoms[(*b, 0)] - atoms[(*a, 0)],
        atoms[(*b, 1)] - atoms[(*a, 1)],
        atoms[(*b, 2)] - atoms[(*a, 2)],
    )
    nx, ny, nz = vy * uz - vz * uy, vz * ux - vx * uz, vx * uy - vy * ux
    bond, normal = np.sqrt(ux * ux + uy * uy + uz * uz), np.sqrt(nx * nx + ny * ny + nz * nz)
    along = -length * np.cos(angle) / bond
    across = length * np.sin(angle) * np.cos(np.float32(torsion)) / (normal * bond)
    up = length * np.sin(angle) * np.sin(np.float32(torsion)) / normal
    atoms[(*new, 0)] = atoms[(*c, 0)] + along * ux + across * (ny * uz - nz * uy) + up * nx
    atoms[(*new, 1)] = atoms[(*c, 1)] + along * uy + across * (nz * ux - nx * uz) + up * ny
    atoms[(*new, 2)] = atoms[(*c, 2)] + along * uz + across * (nx * uy - ny * ux) + up * nz
