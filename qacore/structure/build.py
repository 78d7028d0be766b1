"""From a flat table of atoms, out of a file or a viewer, to a `Structure`."""

from collections import Counter, defaultdict
from functools import lru_cache

import gemmi
import numpy as np

from qacore.errors import InputError
from qacore.structure import chemistry as chem
from qacore.structure.structure import PEPTIDE_BOND_LIMIT, Structure
from qacore.structure.table import AtomTable

MAX_ATOMS = 2_000_000
MAX_COORDINATE = 1e5  # A; past this, float32 no longer resolves 0.01 A
_REACH = 15.0  # A from CA: twice the length of an arginine
_WATERS = {"HOH", "WAT", "DOD", "H2O", "SOL", "TIP", "TIP3", "TIP4", "SPC"}
_NUCLEIC = (gemmi.ResidueKind.DNA, gemmi.ResidueKind.RNA)
_SLOTS = [chem.atom_slots(kind) for kind in range(len(chem.RESIDUES))]
# Largest first. Proline's atoms are also the stub of any straight side chain.
_SIDE_CHAINS = [
    (kind, set(chem.SLOT_NAME[kind, chem.CB + 1 : chem.ATOM_COUNT[kind]].tolist()))
    for kind in np.argsort(-chem.ATOM_COUNT, kind="stable").tolist()
    if kind != chem.PRO
]


def build_structure(table: AtomTable) -> Structure:
    """Keep the heavy atoms of the protein residues, in one conformation, and note what is left out.

    Atoms are known by name alone, since element columns are often absent or wrong.
    """
    if not len(table.coords):
        raise InputError("no atoms found")
    check_atom_count(len(table.coords))
    residue, first_row = table.residues()
    rows = _one_conformation(table, residue)
    names = table.residue_name[first_row]
    names[residue[rows]] = table.residue_name[rows]
    kind = _residue_kinds(names, residue[rows], table.atom_name[rows])
    slot = _atom_slots(kind[residue[rows]], table.atom_name[rows])
    unnamed = rows[slot < 0]
    rows, slot = rows[slot >= 0], slot[slot >= 0]
    _check_coordinates(table, rows)

    key, first, copies = np.unique(residue[rows] * chem.SLOTS + slot, return_index=True, return_counts=True)
    rows, (owner, slot) = rows[first], np.divmod(key, chem.SLOTS)
    by_slot = np.full((len(kind), chem.SLOTS, 3), np.nan, np.float32)
    by_slot[owner, slot] = table.coords[rows]
    protein = _is_protein(names, by_slot)
    if not protein.any():
        raise InputError(f"no protein residues, only {', '.join(_describe(names))}")
    if (repeated := (copies > 1) & (slot == chem.CA) & protein[owner]).sum() > protein.sum() / 2:
        raise _listed_twice(repeated.sum())

    left_out = _describe(names[~protein])
    if (lost := _misplaced(by_slot)[owner, slot] & protein[owner]).any():
        left_out.append(_count(int(lost.sum()), "misplaced atom"))
        rows, owner, slot = rows[~lost], owner[~lost], slot[~lost]
        protein &= np.bincount(owner, minlength=len(protein)) > 0
        if not protein.any():
            raise InputError("no usable coordinates: the atoms of each residue coincide, or lie far apart")
    extra = table.atom_name[unnamed[protein[residue[unnamed]]]].tolist()
    if heavy := sum(not name.lstrip("0123456789").startswith(("H", "D", "Q")) for name in extra):
        left_out.append(_count(heavy, "non-standard atom"))
    structure = Structure(
        coords=by_slot[owner, slot],
        residue=owner,
        slot=slot,
        source_index=rows,
        kind=kind,
        chain=table.chain[first_row],
        number=table.number[first_row],
        insertion=table.insertion[first_row],
        name=names,
        left_out=tuple(left_out),
    ).select(protein)
    _check_one_model(structure)
    return structure


def check_atom_count(count: int) -> None:
    if count > MAX_ATOMS:
        raise InputError(f"{count:,} atoms is past the limit of {MAX_ATOMS:,}")


def _one_conformation(table: AtomTable, residue: np.ndarray) -> np.ndarray:
    """The rows of each residue's most occupied alternate location; the first letter wins a tie."""
    alternate = np.flatnonzero(table.altloc != "")
    keep = np.ones(len(residue), bool)
    if len(alternate):
        order = alternate[
            np.lexsort((table.altloc[alternate], -table.occupancy[alternate], residue[alternate]))
        ]
        owners, first = np.unique(residue[order], return_index=True)
        chosen = table.altloc[order[first]][np.searchsorted(owners, residue[alternate])]
        keep[alternate] = table.altloc[alternate] == chosen
    return np.flatnonzero(keep)


@lru_cache(maxsize=1024)
def _named_kind(name: str) -> int:
    """A residue's index in RESIDUES, or its parent's, or -1 if the name does not tell."""
    if parent := chem.parent_name(name):
        return chem.RESIDUES.index(parent)
    known = gemmi.find_tabulated_residue(name)
    return chem.LETTERS.find(known.one_letter_code.upper()) if known.is_amino_acid() else -1


def _residue_kinds(names: np.ndarray, residue: np.ndarray, atom_name: np.ndarray) -> np.ndarray:
    """Each residue's kind by its name, or else the largest amino acid whose atoms it has."""
    kind = np.array([_named_kind(name) for name in names.tolist()])
    unknown = residue[(kind[residue] < 0) & (atom_name == "CA")]
    atoms = defaultdict(set)
    for row in np.flatnonzero(np.isin(residue, unknown)).tolist():
        atoms[residue[row]].add(atom_name[row])
    for index, present in atoms.items():
        kind[index] = next(parent for parent, side_chain in _SIDE_CHAINS if side_chain <= present)
    return kind.clip(min=0)


def _atom_slots(kinds: np.ndarray, names: np.ndarray) -> np.ndarray:
    return np.array(
        [_SLOTS[kind].get(name, -1) for kind, name in zip(kinds.tolist(), names.tolist(), strict=True)]
    )


def _check_coordinates(table: AtomTable, rows: np.ndarray) -> None:
    bad = rows[~(np.abs(table.coords[rows]) < MAX_COORDINATE).all(axis=1)]
    if len(bad):
        row = bad[0]
        fault = "out-of-range" if np.isfinite(table.coords[row]).all() else "non-finite"
        raise InputError(
            f"{fault} coordinates at atom {table.atom_name[row]} of {table.residue_name[row]} {table.number[row]}"
        )


def _misplaced(by_slot: np.ndarray) -> np.ndarray:
    """(R, SLOTS) atoms with placeholder coordinates: programs put those never built at 0, at 9999 or on the CA."""
    apart = np.linalg.norm(by_slot - by_slot[:, chem.CA, None], axis=2)
    at_origin = ~by_slot.any(axis=2)
    misplaced = (apart < 0.1) | (apart > _REACH) | (at_origin & (at_origin.sum() > 1))
    misplaced[:, chem.CA] = False
    return misplaced | (misplaced[:, chem.N] & misplaced[:, chem.C])[:, None]


def _check_one_model(structure: Structure) -> None:
    """Chains that repeat a name and numbers are a complex, unless they lie inside each other."""
    columns = (structure.chain, structure.number, structure.insertion, structure.kind)
    repeats = len(structure) - len(set(zip(*(column.tolist() for column in columns), strict=True)))
    if repeats > len(structure) / 4:
        from qacore.structure.neighbours import pairs_within  # numba is slow to import

        if len(pairs_within(structure.coords[structure.slot == chem.CA], 2.5)[0]) > repeats / 10:
            raise _listed_twice(repeats)


def _listed_twice(count: int) -> InputError:
    return InputError(f"{count} residues are listed twice; put each model in its own file or MODEL")


def _is_protein(names: np.ndarray, by_slot: np.ndarray) -> np.ndarray:
    """Which residues are amino acids of a chain, and not caps, ions or free ligands."""
    present = np.isfinite(by_slot[..., 0])
    standard = np.array([bool(chem.parent_name(name)) for name in names.tolist()])
    backbone = present[:, [chem.N, chem.CA, chem.C]].all(axis=1)
    bond = np.linalg.norm(by_slot[1:, chem.N] - by_slot[:-1, chem.C], axis=1) < PEPTIDE_BOND_LIMIT
    linked = np.append(bond, False) | np.append(False, bond)
    free = backbone & present[:, chem.OXT] & ~linked
    return np.where(standard, present.any(axis=1) & ~free, backbone & linked)


def _describe(names: np.ndarray) -> list[str]:
    """Residue names in words, such as ["3 waters", "2 other groups (GDP, MG)"]."""
    counts = Counter(names.tolist())
    waters = sum(counts.pop(name) for name in _WATERS & counts.keys())
    nucleotides = sum(
        counts.pop(name) for name in list(counts) if gemmi.find_tabulated_residue(name).kind in _NUCLEIC
    )
    words = [_count(count, noun) for count, noun in ((waters, "water"), (nucleotides, "nucleotide")) if count]
    if counts:
        words.append(f"{_count(counts.total(), 'other group')} ({', '.join(sorted(counts)[:8])})")
    return words


def _count(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
