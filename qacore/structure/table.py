"""A model's atoms as a file or a viewer lists them, and which of them make one residue."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np


@dataclass(frozen=True)
class AtomTable:
    """A row an atom. Text columns are stripped str arrays."""

    chain: np.ndarray
    number: np.ndarray
    insertion: np.ndarray
    residue_name: np.ndarray
    atom_name: np.ndarray
    altloc: np.ndarray
    occupancy: np.ndarray
    coords: np.ndarray
    b_factor: np.ndarray

    def residues(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's residue, and each residue's first row."""
        starts = np.zeros(len(self.coords), bool)
        starts[0] = True
        for column in (self.chain, self.number, self.insertion):
            starts[1:] |= column[1:] != column[:-1]
        # Two names at one position are one residue if they are alternate locations of it.
        alternate = self.altloc != ""
        starts[1:] |= (self.residue_name[1:] != self.residue_name[:-1]) & ~(alternate[1:] & alternate[:-1])
        first, residue = np.unique(self._rejoined(np.flatnonzero(starts)), return_inverse=True)
        return residue[np.cumsum(starts) - 1], first

    def _rejoined(self, starts: np.ndarray) -> np.ndarray:
        """For each run of rows, the row where its residue starts.

        Programs append hydrogens, side chains or a second conformation at the end. A run that repeats an atom
        of its namesake is a residue of its own, as in a second unnamed chain.
        """
        columns = (self.chain, self.number, self.insertion, self.residue_name)
        keys = list(zip(*(column[starts].tolist() for column in columns), strict=True))
        if len(set(keys)) == len(keys):
            return starts
        atoms = list(
            zip(self.atom_name.tolist(), np.where(self.altloc == "", "A", self.altloc).tolist(), strict=True)
        )
        latest: dict[tuple, tuple[int, set[tuple]]] = {}
        firsts = []
        for key, (start, stop) in zip(keys, pairwise([*starts.tolist(), len(atoms)]), strict=True):
            if key not in latest or not latest[key][1].isdisjoint(atoms[start:stop]):
                latest[key] = start, set()
            latest[key][1].update(atoms[start:stop])
            firsts.append(latest[key][0])
        return np.array(firsts)

    def spread(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """A value for every row, from those of some `rows`. The others get their residue's mean, or NaN."""
        (residue, first), known = self.residues(), np.isfinite(values)
        owners = residue[rows[known]]
        counts = np.bincount(owners, minlength=len(first))
        every = (np.bincount(owners, values[known], len(counts)) / np.where(counts, counts, np.nan))[residue]
        every[rows] = values
        return every
