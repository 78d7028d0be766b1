"""The structure type through which files and viewers reach the models."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from qacore.structure import chemistry as chem

PEPTIDE_BOND_LIMIT = 2.5  # A, from C to the next N; predicted models stretch the bond well past 1.33
CA_STEP_LIMIT = 4.5  # A, between the CA atoms of neighbours in a chain
_USUAL_SIDE_CHAIN = 3  # atoms past CB


@dataclass(frozen=True, eq=False)
class Structure:
    """The heavy protein atoms of one model: A atoms in R residues, with residues in their source's order."""

    coords: np.ndarray  # (A, 3) float32, in A
    residue: np.ndarray  # (A,) index of each atom's residue, ascending
    slot: np.ndarray  # (A,) each atom's place in its residue; see chemistry.SLOT_NAME
    source_index: np.ndarray  # (A,) each atom's row in the table it was built from
    kind: np.ndarray  # (R,) index into chemistry.RESIDUES; a modified residue has its parent's
    chain: np.ndarray  # (R,) str
    number: np.ndarray  # (R,) int
    insertion: np.ndarray  # (R,) str
    name: np.ndarray  # (R,) str, as in the source
    left_out: tuple[str, ...] = ()  # what the source held besides, such as "12 waters"

    def __len__(self) -> int:
        return len(self.kind)

    @cached_property
    def chain_index(self) -> np.ndarray:
        """(R,) chains numbered from 0. Two of one name part at a gap, after an OXT or where numbers repeat."""
        atoms = self.by_slot()
        starts = self.chain[1:] != self.chain[:-1]
        gaps = ~starts & (np.linalg.norm(np.diff(atoms[:, chem.CA], axis=0), axis=1) > CA_STEP_LIMIT)
        for last in np.flatnonzero(gaps).tolist():
            starts[last] = np.isfinite(atoms[last, chem.OXT, 0]) or self._numbers_repeat(last)
        return np.append(0, np.cumsum(starts))

    def _numbers_repeat(self, last: int) -> bool:
        """Whether the numbering falls back after residue `last`, into numbers that its chain has used."""
        if self.number[last + 1] >= self.number[last]:
            return False
        rows = np.flatnonzero((self.chain == self.chain[last]) & (self.insertion == ""))
        return bool(np.isin(self.number[rows[rows > last]], self.number[rows[rows <= last]]).any())

    @property
    def chains(self) -> list[np.ndarray]:
        """The residue indices of each chain."""
        return np.split(np.arange(len(self)), np.flatnonzero(np.diff(self.chain_index)) + 1)

    @property
    def sequences(self) -> list[str]:
        """The one-letter sequence of each chain."""
        return ["".join(chem.LETTERS[kind] for kind in self.kind[chain].tolist()) for chain in self.chains]

    @property
    def atom_types(self) -> np.ndarray:
        """(A,) indices into chemistry.ATOM_TYPES. A chain's last O is a carboxyl oxygen."""
        types = chem.SLOT_TYPE[self.kind[self.residue], self.slot]
        last = np.append(np.diff(self.chain_index) > 0, True)
        types[(self.slot == chem.O) & last[self.residue]] = chem.CARBOXYL_O
        return types

    @property
    def side_chain_share(self) -> float:
        """The share of the side-chain atoms past CB that are present. A bare backbone lacks the usual number."""
        counts = np.maximum(chem.ATOM_COUNT[self.kind] - chem.CB - 1, 0)
        expected = np.where(self.bare, _USUAL_SIDE_CHAIN, counts).sum()
        return float(((self.slot > chem.CB) & (self.slot < chem.OXT)).sum() / expected) if expected else 1.0

    @property
    def bare(self) -> np.ndarray:
        """(R,) residues of long chains that are nearly all GLY, ALA or UNK, as a backbone with no sequence is."""
        sizes = np.bincount(self.chain_index)
        plain = np.bincount(self.chain_index, chem.ATOM_COUNT[self.kind] <= chem.CB + 1)
        return ((sizes >= 40) & (plain > 0.9 * sizes))[self.chain_index]

    def by_slot(self) -> np.ndarray:
        """(R, SLOTS, 3) coordinates, NaN where there is no atom."""
        table = np.full((len(self), chem.SLOTS, 3), np.nan, np.float32)
        table[self.residue, self.slot] = self.coords
        return table

    def residue_means(self, values: np.ndarray) -> np.ndarray:
        """(R,) means of the (A,) `values` of atoms."""
        return np.bincount(self.residue, values) / np.bincount(self.residue)

    def rows_of(self, part: "Structure") -> np.ndarray:
        """The indices of the residues that `part`, a result of `select`, has kept."""
        return np.unique(self.residue[np.isin(self.source_index, part.source_index)])

    def span(self, first: int, last: int) -> str:
        """The numbers of a run of residues, such as "87-104" or "52A"."""
        ends = [f"{self.number[row]}{self.insertion[row]}" for row in (first, last)]
        return ends[0] if first == last else "-".join(ends)

    def spans(self, rows: np.ndarray, limit: int = 6) -> str:
        """The numbers of some residues, given as ascending indices, such as "1-3, 170"."""
        runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
        return ", ".join(
            [*(self.span(run[0], run[-1]) for run in runs[:limit]), *["..."] * (len(runs) > limit)]
        )

    def split_chains(self) -> list["Structure"]:
        starts = [rows[0] for rows in self.chains] + [len(self)]
        return [
            self._part(slice(start, stop), slice(first, last), self.residue[first:last] - start)
            for (start, stop), (first, last) in zip(
                pairwise(starts), pairwise(np.searchsorted(self.residue, starts)), strict=True
            )
        ]

    def select(self, residues: np.ndarray) -> "Structure":
        """The part made of the residues where the (R,) mask `residues` is true."""
        atoms = residues[self.residue]
        return self._part(residues, atoms, (np.cumsum(residues) - 1)[self.residue[atoms]])

    def _part(
        self, residues: np.ndarray | slice, atoms: np.ndarray | slice, residue: np.ndarray
    ) -> "Structure":
        return replace(
            self,
            residue=residue,
            **{field: getattr(self, field)[atoms] for field in ("coords", "slot", "source_index")},
            **{
                field: getattr(self, field)[residues]
                for field in ("kind", "chain", "number", "insertion", "name")
            },
        )
