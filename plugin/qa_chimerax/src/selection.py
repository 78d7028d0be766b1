"""From ChimeraX's atoms to qacore's structures."""

from typing import Any

import numpy as np
from chimerax.atomic import AtomicStructure, Atoms, all_atoms

from qacore.errors import InputError
from qacore.structure.table import AtomTable
from qacore.viewing.commands import Model


def selected_models(session: Any, atoms: Atoms | None) -> list[Model]:
    """One for each structure, in its own coordinates and its active coordinate set."""
    parts = (all_atoms(session) if atoms is None else atoms).by_structure
    models = [_model(structure, part) for structure, part in parts if isinstance(structure, AtomicStructure)]
    if not models:
        raise InputError("no atoms are specified")
    return models


def _model(structure: AtomicStructure, chosen: Atoms) -> Model:
    """An atom has a row for each of its alternate locations, so that the choice among them is qacore's."""
    atoms = structure.residues.atoms
    atoms = atoms.filter(atoms.mask(chosen))
    copies = np.maximum(atoms.num_alt_locs, 1)
    rows = np.repeat(np.arange(len(atoms)), copies)
    coords, occupancy, altloc = atoms.coords[rows], atoms.occupancies[rows], np.full(len(rows), "")
    for index in np.flatnonzero(atoms.num_alt_locs).tolist():
        atom = atoms[index]
        with atom.suppress_alt_loc_change_notifications():
            for row, letter in enumerate(atom.alt_locs, int(np.searchsorted(rows, index))):
                atom.alt_loc = letter
                coords[row], occupancy[row], altloc[row] = atom.coord, atom.occupancy, letter
    residues = atoms.residues
    chain, insertion, residue, name = (
        np.char.strip(np.array(column, str))[rows]
        for column in (residues.chain_ids, residues.insertion_codes, residues.names, atoms.names)
    )
    columns = (chain, residues.numbers[rows], insertion, residue, name, altloc, occupancy)
    table = AtomTable(*columns, coords.astype(np.float32), atoms.bfactors[rows])
    return Model(f"#{structure.id_string} {structure.name}", 1, table, atoms[rows])
