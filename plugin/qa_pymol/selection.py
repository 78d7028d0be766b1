"""From a PyMOL selection to qacore's structures."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from pymol import CmdException

from qacore.errors import InputError
from qacore.structure.build import AtomTable, build_structure
from qacore.structure.structure import CA_STEP_LIMIT, Structure

_ATOM = "rows[model, state].append((index, rank, chain, resv, resi, resn, name, alt, q, x, y, z))"


@dataclass(frozen=True)
class Model:
    """The selected atoms of one state of one object."""

    name: str
    state: int
    table: AtomTable
    index: np.ndarray  # PyMOL's index of each row of `table`

    def structure(self) -> Structure:
        return build_structure(self.table)


def selected_models(selection: str, state: int, cmd: Any) -> list[Model]:
    """`state` is a number, 0 for every state, or -1 for the one that each object shows."""
    rows: dict[tuple[str, int], list[tuple]] = defaultdict(list)
    for name in selected_objects(selection, cmd):
        wanted = shown_state(name, cmd) if state < 0 else state
        if wanted <= cmd.count_states(f"%{name}"):
            cmd.iterate_state(wanted, f"({selection}) and %{name}", _ATOM, space={"rows": rows})
    if not rows:
        raise InputError(f"the selection {selection!r} has no atoms{f' in state {state}' * (state > 0)}")
    return [_model(name, number, atoms) for (name, number), atoms in rows.items()]


def selected_objects(selection: str, cmd: Any) -> list[str]:
    try:
        cmd.count_atoms(f"({selection})")
    except CmdException as error:
        raise InputError(f"{selection!r} is not a valid selection") from error
    return cmd.get_object_list(f"({selection})") or []


def shown_state(name: str, cmd: Any) -> int:
    return max(min(cmd.get_setting_int("state", name), cmd.count_states(f"%{name}")), 1)


def _model(name: str, state: int, atoms: list[tuple]) -> Model:
    index, rank, chain, number, resi, residue, atom, altloc, occupancy, *xyz = map(
        np.array, zip(*atoms, strict=True)
    )
    insertion = np.char.lstrip(resi, "-0123456789")
    coords = np.column_stack(xyz).astype(np.float32)

    def continuity(order: np.ndarray) -> int:
        steps = np.linalg.norm(np.diff(coords[order[atom[order] == "CA"]], axis=0), axis=1)
        return int((steps < CA_STEP_LIMIT).sum() - (resi[order[1:]] != resi[order[:-1]]).sum())

    # PyMOL sorts residues by number, which need not be their order in the chain. `rank` is the file's
    # order, but editing or merging objects spoils it.
    order = max(np.argsort(rank, kind="stable"), np.arange(len(rank)), key=continuity)
    columns = (chain, number, insertion, residue, atom, altloc, occupancy, coords)
    return Model(name, state, AtomTable(*(column[order] for column in columns)), index[order])
