"""Copies of models with 100 x quality in the B-factor column, and scripts that show them in either viewer."""

import os
import re
from itertools import count
from pathlib import Path, PurePath

import gemmi
import numpy as np

from qacore.files import safe_name, write_text
from qacore.report.colours import UNSCORED, Scale
from qacore.report.tables import Residues, Scored
from qacore.structure.io import atom_tables, parse
from qacore.structure.sources import Entry

MARK = "Written by qacore --annotate"
_NOTE = f"{MARK}. B-factors are 100 x quality, or -1."
_SUFFIXES = (".pdb", ".cif", ".pml", ".cxc", ".defattr")
_PML = """# {note}
python
import os, numpy, pymol
from pymol import cmd
name = cmd.get_unused_name(cmd.get_legal_name({stem!r}), 0)
cmd.load(os.path.join(os.path.dirname(pymol.__script__), {file!r}), name, discrete={discrete})
anchors, colours = {anchors}, {colours}
mix = lambda b: int(sum(round(numpy.interp(b, anchors, c)) << 8 * (2 - i) for i, c in enumerate(zip(*colours))))
cmd.alter("%" + name, "color = 0x40000000 | (mix(b) if b >= 0 else {grey})", space={{"mix": mix}})
cmd.recolor()
cmd.ramp_new("qa_poor_to_good", "none", anchors, [[channel / 255 for channel in rgb] for rgb in colours])
cmd.zoom("%" + name)
print("{legend}")
python end
"""
_CXC = """# {note}
# {legend}
open {file}
color byattribute a:bfactor ##name="{file}" palette {palette}
color ##name="{file}" & @@bfactor<0 {grey}
"""


class Annotator:
    """Names files after their models, in characters that are safe in any script."""

    def __init__(self, folder: Path, scale: Scale) -> None:
        self.folder, self.scale = folder, scale
        self._used: set[str] = set()
        self._copies: dict[str, count] = {}

    def write(self, entry: Entry, states: list[Scored]) -> None:
        if not any(residues for _, residues in states):
            return
        structure = parse(entry.read(), entry.path)
        models = [model for model in structure if model.count_atom_sites()]
        for model, table, (_, residues) in zip(models, atom_tables(structure), states, strict=True):
            values = (
                table.spread(residues.atom, residues.quality)
                if residues
                else np.full(len(table.coords), np.nan)
            )
            for place, value in zip(model.all(), (100 * values).round(2).tolist(), strict=True):
                _set_value(place.atom, value)
        stem = self._stem(entry.path)
        if structure.input_format == gemmi.CoorFormat.Pdb:
            options = gemmi.PdbWriteOptions(minimal=True, cryst1_record=False, end_record=True)
            file, text = f"{stem}.pdb", f"REMARK   1 {_NOTE}\n{structure.make_pdb_string(options)}"
        else:
            structure.name = stem
            file, text = f"{stem}.cif", f"# {_NOTE}\n{structure.make_mmcif_document().as_string()}"
        texts = {file: text, f"{stem}.defattr": _defattr([residues for _, residues in states])}
        for name, text in (texts | self._scripts(stem, file, len(states))).items():
            write_text(self.folder / name, text)

    def _stem(self, path: str) -> str:
        """A name that no other model of this batch has, nor any file of the user's."""
        name = re.sub(r"(\.(pdb\d*|ent|cif|mmcif|ts))?(\.gz)?$", "", PurePath(path).name, flags=re.IGNORECASE)
        base = safe_name(name)
        for number in self._copies.setdefault(base.lower(), count(1)):
            stem = base if number == 1 else f"{base}_{number}"
            if stem.lower() not in self._used and all(
                _free(self.folder / f"{stem}{end}") for end in _SUFFIXES
            ):
                break
        self._used.add(stem.lower())
        return stem

    def _scripts(self, stem: str, file: str, states: int) -> dict[str, str]:
        scale = self.scale
        common = {"note": _NOTE, "legend": scale.legend, "stem": stem, "file": file}
        pml = _PML.format(
            anchors=[round(100 * anchor, 2) for anchor in scale.anchors],
            colours=[tuple(bytes.fromhex(colour[1:])) for colour in scale.colours],
            grey=f"0x{UNSCORED[1:]}",
            discrete=int(states > 1),  # so that each state keeps its own B-factors
            **common,
        )
        palette = ":".join(
            f"{100 * at:g},{colour}" for at, colour in zip(scale.anchors, scale.colours, strict=True)
        )
        return {f"{stem}.pml": pml, f"{stem}.cxc": _CXC.format(grey=UNSCORED, palette=palette, **common)}


def _set_value(atom: gemmi.Atom, value: float) -> None:
    atom.b_iso, atom.aniso = -1 if value != value else value, gemmi.SMat33f(0, 0, 0, 0, 0, 0)
    # Without an element column, gemmi takes a left-justified CA for calcium and HG for mercury.
    letter = atom.name.lstrip("0123456789")[:1]
    if value == value and letter in ("C", "N", "O", "H", "S") and atom.name != "SE":
        atom.element = gemmi.Element(letter)


def is_annotation(path: Path, folder: Path) -> bool:
    """Whether `path` is a file that an `Annotator` wrote into `folder`."""
    if path.parent.resolve() != folder.resolve() or path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return MARK.encode() in file.read(100)


def _free(path: Path) -> bool:
    return not os.path.lexists(path) or is_annotation(path, path.parent)


def _defattr(states: list[Residues | None]) -> str:
    lines = [f"# {MARK}", "attribute: qa_quality", "match mode: any", "recipient: residues"]
    for state, residues in enumerate(states, 1):
        if residues:
            model = f"#*.{state}" if len(states) > 1 else ""
            columns = (residues.chain, residues.number, residues.insertion, residues.quality)
            for chain, number, insertion, quality in zip(
                *(column.tolist() for column in columns), strict=True
            ):
                lines.append(f"\t{model}{_residue_spec(chain, number, insertion)}\t{quality:.4f}")
    return "\n".join([*lines, ""])


def _residue_spec(chain: str, number: int, insertion: str) -> str:
    """A name with other characters than letters and digits is matched as an attribute, or by wild card."""
    spec = f":{number}{insertion}" if re.fullmatch("[A-Za-z]?", insertion) else f":{number}"
    if re.fullmatch("[A-Za-z0-9]+", chain):
        return f"/{chain}{spec}"
    pattern = re.sub(r'[^ -~]|["\\*\[\]]', "?", chain or " ")
    return f'{spec}&::chain_id="{pattern}"'
