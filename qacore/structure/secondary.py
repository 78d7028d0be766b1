"""Helices and strands, from backbone torsions."""

import numpy as np

from qacore.structure.geometry import backbone_atoms, backbone_torsions, follows
from qacore.structure.structure import Structure

COIL, HELIX, STRAND = range(3)
NAMES = ("coil", "helix", "strand")


def secondary_structure(torsions: np.ndarray) -> np.ndarray:
    """(R,) HELIX or STRAND where three residues in a row have those (R, >=2) phi and psi, else COIL."""
    phi, psi = np.degrees(torsions[:, :2].T)
    regions = {HELIX: (abs(phi + 65) < 35) & (abs(psi + 40) < 30), STRAND: (phi < -70) & (abs(psi) > 95)}
    return np.select([_of_three(inside) == 3 for inside in regions.values()], list(regions), COIL)


def elements(structure: Structure) -> list[tuple[str, np.ndarray]]:
    """Each helix, strand and coil in order, with its residue indices. A gap in the chain ends one."""
    atoms = backbone_atoms(structure)
    middles = secondary_structure(backbone_torsions(atoms))
    kinds = np.select([_of_three(middles == kind) > 0 for kind in (HELIX, STRAND)], [HELIX, STRAND], COIL)
    starts = np.flatnonzero((np.diff(kinds) != 0) | ~follows(atoms, structure.chain_index)) + 1
    return [(NAMES[kinds[rows[0]]], rows) for rows in np.split(np.arange(len(structure)), starts)]


def _of_three(flags: np.ndarray) -> np.ndarray:
    """How many of each residue and its two neighbours are flagged."""
    return np.convolve(flags, np.ones(3))[1:-1]
