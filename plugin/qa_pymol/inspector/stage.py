"""The inspector's objects in the viewer: copies of the models on view, and of the native."""

import operator
from dataclasses import replace
from functools import reduce
from typing import Any

import gemmi
import numpy as np

from qacore.report.colours import Scale
from qacore.structure.io import as_gemmi
from qacore.structure.structure import Structure

from .. import ledger
from ..painting import colour_indices, drop_unused_legends

OWNER = " inspector"  # no object's name has a blank
MAIN, SECOND, NATIVE, PICKED = "qa_model", "qa_beside", "qa_native", "qa_picked"
_SLOTS = {MAIN: 1, SECOND: 2, NATIVE: -2}  # -2 is every slot


class Stage:
    def __init__(self, cmd: Any) -> None:
        self.cmd = cmd
        self.anchor: Structure | None = None  # what everything is superposed on
        self.names: dict[str, str] = {}  # of the object in each role
        self._shown: dict[str, Structure] = {}

    def has(self, role: str) -> bool:
        return self.names.get(role) in ledger.made(self.cmd)

    def put(self, role: str, structure: Structure, b_factors: np.ndarray | None = None) -> None:
        """Load a copy, in the representations that the last one had throughout. Atom IDs count from 1."""
        from qacore.structure.compare import superposed

        cmd = self.cmd
        if self._shown.get(role) is structure and self.has(role):
            return
        first = not (self.has(MAIN) or self.has(NATIVE))
        shown: set[int] = set()
        if first:
            self._clear_view()
        if self.has(role):
            cmd.iterate(f"%{self.names[role]} and name CA", "shown.add(reps)", space={"shown": shown})
        self.anchor = self.anchor or structure
        copy = as_gemmi(replace(structure, coords=superposed(structure, self.anchor)), b_factors)
        copy.setup_entities()
        text = copy.make_mmcif_document(
            gemmi.MmcifOutputGroups(False, atoms=True, block_name=True, group_pdb=True)
        )
        name = self.names[role] = ledger.claim(role, OWNER, cmd)
        with ledger.steady(cmd):
            cmd.load_raw(text.as_string(), "cif", name, zoom=0)
        cmd.show_as("cartoon", f"%{name}")
        if shown and (common := reduce(operator.and_, shown)):
            cmd.alter(f"%{name}", "reps = common", space={"common": common})
        cmd.set("grid_slot", _SLOTS[role], name)
        if role == NATIVE:
            cmd.color("grey70", name)
            cmd.set("cartoon_transparency", 0.5, name)
        if first:
            cmd.orient(f"%{name}")
            cmd.zoom(f"%{name}", 2, complete=1)
        self._shown[role] = structure

    def _clear_view(self) -> None:
        cmd = self.cmd
        made, shown = ledger.made(cmd), cmd.get_names("public_nongroup_objects", enabled_only=1)
        if set(cmd.get_names("objects")) - made.keys():
            ledger.keep_view(cmd)
        ledger.hide(
            [name for name in shown if made.get(name) != OWNER and cmd.get_type(name) != "object:ramp"], cmd
        )

    def colour(self, role: str, values: np.ndarray, scale: Scale) -> None:
        colours = [0, *colour_indices(values, scale, self.cmd)]
        self.cmd.alter(
            f"%{self.names[role]}", "color = colours[ID % len(colours)]", space={"colours": colours}
        )
        self.cmd.recolor(f"%{self.names[role]}")

    def drop(self, role: str) -> None:
        if self.has(role):
            self.cmd.delete(self.names[role])

    def split(self, side_by_side: bool) -> None:
        if self.cmd.get_setting_int("grid_mode") != side_by_side:
            ledger.set_setting("grid_mode", int(side_by_side), self.cmd)
            if self.has(MAIN):
                self.cmd.zoom(f"%{self.names[MAIN]}", 20 if side_by_side else 2, complete=1)

    def pick(self, rows: slice) -> None:
        """Select a run of the main model's residues, show their side chains and zoom to them."""
        cmd, (first, last) = self.cmd, np.searchsorted(self._shown[MAIN].residue, [rows.start, rows.stop])
        if self.has(PICKED):
            cmd.hide("sticks", f"%{self.names[PICKED]}")
        name = self.names[PICKED] = ledger.claim(PICKED, OWNER, cmd)
        cmd.select(name, f"%{self.names[MAIN]} and id {first + 1}-{last}", enable=1)
        cmd.show("sticks", f"%{name}")
        cmd.zoom(f"%{name}", 8, animate=-1)

    def picked(self) -> list[int]:
        """The main model's residues that are in the viewer's active selection."""
        ids: list[int] = []
        for name in self.cmd.get_names("public_selections", enabled_only=1) if self.has(MAIN) else ():
            self.cmd.iterate(f"%{name} and %{self.names[MAIN]}", "ids.append(ID - 1)", space={"ids": ids})
        return np.unique(self._shown[MAIN].residue.take(ids, mode="clip")).tolist() if ids else []


def clear_stage(cmd: Any) -> None:
    ledger.remove({OWNER}, cmd)
    ledger.put_back(cmd)
    drop_unused_legends(cmd)
