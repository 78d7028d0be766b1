"""From a PyMOL selection to qacore's structures."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from qacore.errors import InputError, blaming
from qacore.structure.io import as_structure
from qacore.structure.structure import CA_STEP_LIMIT, Structure
from qacore.structure.table import AtomTable
from qacore.viewing.commands import Model, moved

from .objects import selected_objects, shown_state

_ATOM = "rows[state].append((index, rank, chain, resv, resi, resn, name, alt, q, b, x, y, z))"


def selected_models(selection: str, state: int, cmd: Any, as_seen: bool = False) -> list[Model]:
    """`state` is a number, 0 for every state, or -1 for the one that each object shows.

    With `as_seen`, the coordinates include any matrix that moves the object on screen.
    """
    names = selected_objects(selection, cmd)
    models = [model for name in names for model in object_models(name, selection, state, cmd, as_seen)]
    if not models:
        raise InputError(f"the selection {selection!r} has no atoms{f' in state {state}' * (state > 0)}")
    return models


def object_models(name: str, selection: str, state: int, cmd: Any, as_seen: bool = False) -> list[Model]:
    rows: dict[int, list[tuple]] = defaultdict(list)
    wanted, atoms = shown_state(name, cmd) if state < 0 else state, f"({selection}) and %{name}"
    if wanted <= cmd.count_states(f"%{name}"):
        cmd.iterate_state(wanted, atoms, _ATOM, space={"rows": rows})
    models = []
    for number, listed in rows.items():
        model, order = _model(name, number, listed)
        models.append(moved(model, cmd.get_coords(atoms, number)[order]) if as_seen else model)
    return models


def reference_structure(reference: str, cmd: Any) -> Structure:
    """The native that an object, a selection or a file holds."""
    with blaming("reference"):
        if reference not in cmd.get_names("all") and Path(path := cmd.exp_path(reference)).is_file():
            return as_structure(path)
        models = selected_models(reference, -1, cmd)
        if len(models) > 1:
            raise InputError(f"{reference!r} spans {len(models)} objects: name one")
        return models[0].structure()


def rows_in(selection: str, model: Model, cmd: Any) -> np.ndarray:
    """Which rows of a model's table are atoms of `selection`."""
    return np.isin(model.atoms, [index for _, index in cmd.index(f"({selection}) and %{model.name}")])


def _model(name: str, state: int, atoms: list[tuple]) -> tuple[Model, np.ndarray]:
    """The model, and where each of its rows is in `atoms`."""
    index, rank, chain, number, resi, residue, atom, altloc, occupancy, b_factor, *xyz = map(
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
    columns = (chain, number, insertion, residue, atom, altloc, occupancy, coords, b_factor)
    return Model(name, state, AtomTable(*(column[order] for column in columns)), index[order]), order
