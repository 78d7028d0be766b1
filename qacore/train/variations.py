"""Augmentation for the classifiers: the ways in which chains of one class differ."""

from dataclasses import dataclass

import numpy as np

from qacore.structure import chemistry as chem
from qacore.structure.geometry import quaternion_matrices
from qacore.structure.structure import Structure
from qacore.voxel.fills import Spheres
from qacore.voxel.frames import CENTRE, framed


@dataclass(frozen=True)
class Placed:
    """A chain in the grid."""

    atoms: np.ndarray  # (R, SLOTS, 3), NaN where there is no atom
    kind: np.ndarray  # (R,)
    place: np.ndarray  # (R,) the point of the reference that each residue lies on, or -1

    @classmethod
    def of(cls, chain: Structure, reference: np.ndarray) -> "Placed":
        atoms = chain.by_slot()
        atoms[chain.residue, chain.slot], place = framed(chain, reference)
        return cls(atoms, chain.kind, place)

    def __len__(self) -> int:
        return len(self.kind)

    def __getitem__(self, rows: np.ndarray) -> "Placed":
        return Placed(self.atoms[rows], self.kind[rows], self.place[rows])

    def __add__(self, other: "Placed") -> "Placed":
        return Placed(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def moved(self, rotation: np.ndarray, shift: np.ndarray) -> "Placed":
        """Turned about the grid's centre, then shifted."""
        atoms = (self.atoms.reshape(-1, 3) - CENTRE) @ rotation + CENTRE
        return Placed(atoms.reshape(self.atoms.shape) + shift, self.kind, self.place)

    def spheres(self) -> Spheres:
        residue, slot = np.isfinite(self.atoms[..., 0]).nonzero()
        return Spheres.of(self.atoms[residue, slot], self.kind[residue], slot)


def spliced(chain: Placed, donor: Placed, rng: np.random.Generator, same_kind: bool) -> Placed:
    """With stretches of the reference taken from `donor`; with `same_kind`, only where the residues agree."""
    size = max(chain.place.max(), donor.place.max()) + 2
    swapped = (np.cumsum(rng.random(size) < 0.04) + rng.integers(2)) % 2 == 1
    rows = np.full(size, -1)
    rows[donor.place] = np.arange(len(donor))
    rows = rows[chain.place]
    taken = (chain.place >= 0) & (rows >= 0) & swapped[chain.place]
    if same_kind:
        taken &= donor.kind[rows] == chain.kind
    both = chain + donor
    return both[np.where(taken, len(chain) + rows, np.arange(len(chain)))]


def trimmed(chain: Placed, rng: np.random.Generator) -> Placed:
    """Without some of its ends and loops, as in another crystal."""
    kept, longest = np.ones(len(chain), bool), len(chain) // 12 + 1
    starts = [-int(rng.integers(longest)), len(chain) - 1, *rng.integers(len(chain), size=2).tolist()]
    for start in starts:
        if rng.random() < 0.4:
            half = rng.integers(longest // 2 + 1)
            kept[max(start - half, 0) : max(start + half + 1, 0)] = False
    return chain[kept] if kept.any() else chain


def mutated(chain: Placed, rng: np.random.Generator) -> Placed:
    """With a few residues of another kind, and a few side chains cut back to CB."""
    draws = rng.random(len(chain)) / rng.random()
    kind = np.where(draws < 0.02, rng.integers(len(chem.RESIDUES), size=len(chain)), chain.kind)
    absent = np.arange(chem.SLOTS) >= np.where(draws > 0.1, chem.ATOM_COUNT[kind], chem.CB + 1)[:, None]
    absent |= chem.SLOT_NAME[kind] == ""
    return Placed(np.where(absent[..., None], np.nan, chain.atoms), kind, chain.place)


def tagged(chain: Placed, donor: Placed, rng: np.random.Generator) -> Placed:
    """With a piece of `donor` beside it, as a tag, a tail or another domain would lie."""
    start = rng.integers(len(donor))
    piece = donor[np.arange(start, min(start + rng.choice([8, 25, 80]), len(donor)))]
    direction = rng.normal(size=3)
    piece = piece.moved(random_rotation(rng), np.zeros(3))
    middle = np.nanmean(piece.atoms, axis=(0, 1))
    piece = piece.moved(
        np.eye(3), CENTRE + direction / np.linalg.norm(direction) * rng.uniform(18, 30) - middle
    )
    gaps = np.linalg.norm(piece.atoms[:, None, chem.CA] - chain.atoms[:, chem.CA], axis=2)
    return chain + piece[~(gaps < 6).any(axis=1)]


def shaken(chain: Placed, rotation: np.ndarray, rng: np.random.Generator) -> Placed:
    """Turned, and slightly shifted as a whole and residue by residue."""
    return chain.moved(
        rotation, rng.normal(0, 0.3, 3) + rng.normal(0, 0.4 * rng.random(), (len(chain), 1, 3))
    )


def spoiled(chain: Placed, rng: np.random.Generator) -> Placed:
    """No longer of its class in a reference frame: a small part of it, or out of the frame."""
    if rng.random() < 0.3:
        start = rng.integers(len(chain))
        return chain[np.arange(len(chain))[start : start + 1 + rng.integers(len(chain) // 2 + 1)]]
    return chain.moved(random_rotation(rng), rng.normal(0, 3, 3))


def random_rotation(rng: np.random.Generator) -> np.ndarray:
    return quaternion_matrices(rng.normal(size=(1, 4)))[0]
