"""What lies around each residue and atom, as numbers that do not depend on the pose.

Apart from where the chain counts as broken, every number is a continuous function of the coordinates, so
rounding them changes little.
"""

from dataclasses import dataclass

import numpy as np

from qacore.jit import kernel
from qacore.structure import chemistry as chem
from qacore.structure.geometry import backbone_atoms, backbone_torsions, follows, residue_frames
from qacore.structure.neighbours import pairs_within
from qacore.structure.structure import Structure

PAIR_CUTOFF = 11.5  # A between CB atoms; a pair's weight fades over the last 1.5 A
NEAR_IN_CHAIN = 4  # pairs further apart in sequence are the non-local evidence
_SEPARATIONS = np.array([1, 2, 3, 4, 5, 8, 12, 24])
PAIR_FEATURES = 40 + len(_SEPARATIONS)

ATOM_CUTOFF = 8.0
ATOM_CLASSES = int(chem.ATOM_COUNT.sum())  # one for each atom of each amino acid
_FIRST_CLASS = np.cumsum(chem.ATOM_COUNT) - chem.ATOM_COUNT
_ATOM_GROUPS = len(chem.ATOM_TYPES) + 4  # the backbone's atoms apart from the side chains'
_SHELLS = 4
SHELL_FEATURES = _ATOM_GROUPS * _SHELLS
BURIAL_FEATURES = 4
_ENCLOSURE_SCALE = np.array([4, 15, 6, 30], np.float32)
DISTANCE_BINS = 13  # 0.5 A apart, from 2 A to the cutoff


@dataclass(frozen=True)
class Backbone:
    atoms: np.ndarray  # (R, 5, 3) N, CA, C, O and ideal CB
    kind: np.ndarray  # (R,)
    chain: np.ndarray  # (R,)
    place: np.ndarray  # (R,) position in sequence, which jumps at a gap and leaps between chains
    torsions: np.ndarray  # (R, 3) phi, psi and omega, NaN where a bond is missing

    @classmethod
    def of(cls, structure: Structure) -> "Backbone":
        """Every residue of `structure` must have its N, CA and C."""
        atoms, chain = backbone_atoms(structure), structure.chain_index
        bonded = follows(atoms, chain)
        steps = np.where(bonded, 1, np.where(np.diff(chain) > 0, 1000, NEAR_IN_CHAIN + 1))
        torsions = backbone_torsions(atoms)
        torsions[~np.append(False, bonded), 0] = np.nan
        torsions[~np.append(bonded, False), 1:] = np.nan
        return cls(atoms, structure.kind, chain, np.append(0, np.cumsum(steps)), torsions)

    def window(self, reach: int) -> np.ndarray:
        """(R, 2 * reach + 1) the residues around each in sequence, and R where there is none."""
        offsets = np.arange(-reach, reach + 1)
        rows = np.clip(np.arange(len(self.place))[:, None] + offsets, 0, len(self.place) - 1)
        return np.where(self.place[rows] - self.place[:, None] == offsets, rows, len(self.place))


@dataclass(frozen=True)
class ResiduePairs:
    first: np.ndarray  # (P,) the earlier residue in its chain
    second: np.ndarray
    distance: np.ndarray
    separation: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, backbone: Backbone) -> "ResiduePairs":
        """A pair between chains has no earlier residue, so it is listed both ways at half weight."""
        i, j, distance = pairs_within(np.ascontiguousarray(backbone.atoms[:, chem.CB]), PAIR_CUTOFF)
        across = backbone.chain[i] != backbone.chain[j]
        weight = (np.minimum((PAIR_CUTOFF - distance) / 1.5, 1) / (1 + across)).astype(np.float32)
        i, j = np.append(i, j[across]), np.append(j, i[across])
        separation = np.abs(backbone.place[i] - backbone.place[j])
        return cls(i, j, np.append(distance, distance[across]), separation, np.append(weight, weight[across]))

    @property
    def closeness(self) -> np.ndarray:
        """(P,) a weight that fades from 8.5 A on."""
        return self.weight * np.minimum((12.5 - self.distance) / 4, 1)

    def sums(self, values: np.ndarray, residues: int) -> np.ndarray:
        """(R,) the sum of (P,) `values` over each residue's pairs."""
        return np.bincount(self.first, values, residues) + np.bincount(self.second, values, residues)

    def features(self, atoms: np.ndarray) -> np.ndarray:
        """(P, PAIR_FEATURES) the relative pose of each pair, for (R, 5, 3) backbone `atoms`."""
        spacing = np.searchsorted(_SEPARATIONS, self.separation, "right") - 1
        return _relative_poses(atoms, residue_frames(atoms), self.first, self.second, spacing)


@kernel
def _relative_poses(
    atoms: np.ndarray, frames: np.ndarray, first: np.ndarray, second: np.ndarray, spacing: np.ndarray
) -> np.ndarray:
    """25 distances, each residue as seen from the other, their relative rotation, and their spacing."""
    out = np.zeros((len(first), PAIR_FEATURES), np.float32)
    for pair in range(len(first)):
        i, j = first[pair], second[pair]
        for a in range(5):
            for b in range(5):
                square = np.float32(0)
                for axis in range(3):
                    square += (atoms[i, a, axis] - atoms[j, b, axis]) ** 2
                out[pair, 5 * a + b] = 200 / (square + 20) - 2.5
        for a in range(3):
            for axis in range(3):
                step = (atoms[j, chem.CB, axis] - atoms[i, chem.CB, axis]) / 4
                out[pair, 25 + a] += frames[i, a, axis] * step
                out[pair, 28 + a] -= frames[j, a, axis] * step
                for b in range(3):
                    out[pair, 31 + 3 * a + b] += 1.5 * frames[i, a, axis] * frames[j, b, axis]
        out[pair, 40 + spacing[pair]] = 1
    return out


@kernel
def hydrogen_bonds(atoms: np.ndarray, place: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(P,) the backbone hydrogen bonds of each pair, from 0 to 2, by a soft form of DSSP's energy."""
    out = np.zeros(len(first), np.float32)
    for pair in range(len(first)):
        for donor, acceptor in ((first[pair], second[pair]), (second[pair], first[pair])):
            if donor == 0 or place[donor] - place[donor - 1] != 1 or abs(place[donor] - place[acceptor]) < 3:
                continue
            energy = 0.0
            for partner, sign in ((chem.O, 1), (chem.C, -1)):
                to_n, to_h = 0.0, 0.0
                for axis in range(3):
                    step = atoms[donor, chem.N, axis] - atoms[acceptor, partner, axis]
                    to_n += step**2
                    to_h += (
                        step + (atoms[donor - 1, chem.C, axis] - atoms[donor - 1, chem.O, axis]) / 1.23
                    ) ** 2
                energy += sign * 27.9 * (1 / np.sqrt(to_n + 0.01) - 1 / np.sqrt(to_h + 0.01))
            out[pair] += min(max((-energy - 0.3) / 1.2, 0.0), 1.0)
    return out


@dataclass(frozen=True)
class Atoms:
    """The atoms of a structure, OXT apart, and their close pairs."""

    coords: np.ndarray
    residue: np.ndarray
    classes: np.ndarray
    group: np.ndarray
    place: np.ndarray
    pairs: tuple[np.ndarray, np.ndarray, np.ndarray]

    @classmethod
    def of(cls, structure: Structure, backbone: Backbone) -> "Atoms":
        keep = structure.slot != chem.OXT
        coords, residue, slot = structure.coords[keep], structure.residue[keep], structure.slot[keep]
        kind = structure.kind[residue]
        group = np.where(slot < chem.CB, len(chem.ATOM_TYPES) + slot, chem.SLOT_TYPE[kind, slot])
        pairs = pairs_within(coords, ATOM_CUTOFF)
        return cls(coords, residue, _FIRST_CLASS[kind] + slot, group, backbone.place[residue], pairs)

    def environments(self) -> tuple[np.ndarray, np.ndarray]:
        """(A, SHELL_FEATURES) neighbours by group and distance, and (A, BURIAL_FEATURES) how they enclose it."""
        shells, enclosure = _environments(self.coords, self.group, self.place, *self.pairs)
        lopsided = np.linalg.norm(enclosure[:, 2:].reshape(-1, 2, 3), axis=2)
        return np.sqrt(shells + 0.1) - 0.6, np.hstack([enclosure[:, :2], lopsided]) / _ENCLOSURE_SCALE - 1

    def count_contacts(self, counts: np.ndarray) -> None:
        """Add to `counts`, (2, ATOM_CLASSES, ATOM_CLASSES, DISTANCE_BINS), of local and non-local pairs."""
        _count_contacts(counts, self.classes, self.place, *self.pairs)

    def contact_sums(self, table: np.ndarray) -> np.ndarray:
        """(A, 4) sums of `table` over local, touching and distant pairs, and the number of atoms touched."""
        return _contact_sums(table, self.classes, self.place, *self.pairs)


@kernel
def _environments(
    coords: np.ndarray,
    group: np.ndarray,
    place: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    far: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    shells = np.zeros((len(coords), _ATOM_GROUPS, _SHELLS + 1), np.float32)
    enclosure = np.zeros((len(coords), 8), np.float32)
    for pair in range(len(first)):
        i, j, distance = first[pair], second[pair], far[pair]
        if abs(place[i] - place[j]) < 2:
            continue
        position = min(max((distance - 2.8) / 1.3, 0.0), _SHELLS - 1e-4)
        shell = int(position)
        outer = np.float32(position - shell)
        close, wide = (
            np.float32(min(max((6 - distance) / 2, 0), 1)),
            np.float32(min((ATOM_CUTOFF - distance) / 3, 1)),
        )
        for atom, other in ((i, j), (j, i)):
            shells[atom, group[other], shell] += 1 - outer
            shells[atom, group[other], shell + 1] += outer
            enclosure[atom, 0] += close
            enclosure[atom, 1] += wide
            for axis in range(3):
                step = coords[other, axis] - coords[atom, axis]
                enclosure[atom, 2 + axis] += close * step
                enclosure[atom, 5 + axis] += wide * step
    return shells[:, :, :_SHELLS].copy().reshape(len(coords), SHELL_FEATURES), enclosure


@kernel
def _distance_bin(distance: float) -> tuple[int, float]:
    """The bin below a distance, and the share that belongs to the bin above."""
    position = min(max((distance - 2) * 2, 0.0), DISTANCE_BINS - 1.0001)
    return int(position), position - int(position)


@kernel
def _count_contacts(
    counts: np.ndarray,
    classes: np.ndarray,
    place: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    far: np.ndarray,
) -> None:
    for pair in range(len(first)):
        i, j = first[pair], second[pair]
        separation = abs(place[i] - place[j])
        if separation >= 2:
            low, upper = _distance_bin(far[pair])
            counts[int(separation > NEAR_IN_CHAIN), classes[i], classes[j], low] += 1 - upper
            counts[int(separation > NEAR_IN_CHAIN), classes[i], classes[j], low + 1] += upper


@kernel
def _contact_sums(
    table: np.ndarray,
    classes: np.ndarray,
    place: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    far: np.ndarray,
) -> np.ndarray:
    out = np.zeros((len(classes), 4), np.float32)
    for pair in range(len(first)):
        i, j, distance = first[pair], second[pair], far[pair]
        separation = abs(place[i] - place[j])
        if separation < 2:
            continue
        distant = int(separation > NEAR_IN_CHAIN)
        low, upper = _distance_bin(distance)
        value = table[distant, classes[i], classes[j], low] * (1 - upper)
        value = (value + table[distant, classes[i], classes[j], low + 1] * upper) * min(
            ATOM_CUTOFF - distance, 1
        )
        touching = min(max(5.5 - distance, 0.0), 1.0)
        for atom in (i, j):
            out[atom, 0] += value * (1 - distant)
            out[atom, 1] += value * distant * touching
            out[atom, 2] += value * distant * (1 - touching)
            out[atom, 3] += distant * touching
    return out
