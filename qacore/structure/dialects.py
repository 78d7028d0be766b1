"""Bringing PDB and mmCIF, as programs really write them, into the form that gemmi reads rightly."""

import re
from collections.abc import Hashable, Iterable

import gemmi

from qacore.errors import InputError
from qacore.structure import chemistry as chem
from qacore.structure.build import check_atom_count

_MMCIF = re.compile(rb"((?:\s*#[^\n]*\n)*\s*data_)[^\r\n]*", re.IGNORECASE)
# gemmi reads a coordinate that is not a number as 0, and a wide character shifts the columns.
_BAD_COORDINATE = re.compile(rb"\n(?:ATOM..|HETATM)(?![ -~]{24}(?:(?! {8})[-+ .\d]{8}){3}).{0,48}")
_RECORD = re.compile(rb"(\n(?:ATOM|HETATM|TER(?![A-Z_]))[^\n]*)|\n(?:MODEL(?=\s)|ENDMDL|END(?=\s))")
_LONG_NAME = re.compile(rb"(\n(?:ATOM..|HETATM).{11})(...[^ \n])")
_LONG_CHAIN = re.compile(rb"\nATOM.{13}(?:GLY|ALA|VAL|LEU)[^ \n]")
# Programs write text of their own over the element and charge, which start after this column.
_LAST_PDB_COLUMN = 76


def parse_either(data: bytes) -> gemmi.Structure:
    # A block is often named after its file, with spaces or accents that CIF forbids.
    if header := _MMCIF.match(data):
        return _parse_mmcif(header[1] + b"model" + data[header.end() :])
    return _parse_pdb(data)


def _parse_mmcif(data: bytes) -> gemmi.Structure:
    """The models of every block, as joined files and PyMOL's multisave have several."""
    structure, *others = map(_parse_block, gemmi.cif.read_string(data, check_level=0))
    if models := [model for other in others for model in other]:
        for model in models:
            structure.add_model(model)
        structure.renumber_models()
    return structure


def _parse_block(block: gemmi.cif.Block) -> gemmi.Structure:
    if not (loop := block.find_values("_atom_site.Cartn_x").get_loop()):
        return gemmi.make_structure_from_block(block)
    # Predictors leave out columns that gemmi insists on, and that are not needed here.
    names = ("id", "type_symbol", "label_alt_id", "label_asym_id", "label_seq_id")
    loop.add_columns([tag for name in names if not block.find_values(tag := f"_atom_site.{name}")], "?")

    chains, numbers = _author_column(block, "asym_id"), _author_column(block, "seq_id")
    models = block.find_values("_atom_site.pdbx_PDB_model_num") or [""] * len(chains)
    bounds = [*_returns(zip(models, chains, numbers, strict=True)), len(chains)]
    for start, stop in zip(bounds[::2], bounds[1::2], strict=False):
        for row in range(start, stop):  # a new name starts a new chain
            chains[row] = gemmi.cif.quote(f"{chains.str(row)}~")
    structure = gemmi.make_structure_from_block(block)
    for chain in (chain for model in structure for chain in model):
        chain.name = chain.name.removesuffix("~")
    return structure


def _author_column(block: gemmi.cif.Block, name: str) -> gemmi.cif.Column:
    column = block.find_values(f"_atom_site.auth_{name}")
    return column if column and column.str(0) else block.find_values(f"_atom_site.label_{name}")


def _parse_pdb(data: bytes) -> gemmi.Structure:
    """Only the atoms and their separators are read, so no header or score table can get in the way."""
    data = b"\n" + data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not (b"\nEND" in data[:-100] or b"\nMODEL" in data[10_000:]):
        check_atom_count(data.count(b"\nATOM  "))
    if bad := _BAD_COORDINATE.search(data):
        line = data.count(b"\n", 0, bad.start()) + 1
        raise InputError(
            f"non-finite or unreadable coordinates on line {line}: {bad[0][1:].decode(errors='replace')!r}"
        )
    # Programs part their models by any of MODEL, ENDMDL and END, and number them carelessly.
    records = [line or b"\nENDMDL" for line in _RECORD.findall(data)]
    for row in _returns([line[22:28] for line in records]):
        records[row] = b"\nTER" + records[row]
    data = b"".join(records)
    # gemmi would take the last letter of a name such as HISD for part of the chain's.
    if _LONG_NAME.search(data) and not _LONG_CHAIN.search(data):
        data = _LONG_NAME.sub(_short_name, data)
    return gemmi.read_pdb_string(data + b"\n", max_line_length=_LAST_PDB_COLUMN, split_chain_on_ter=True)


def _short_name(found: re.Match[bytes]) -> bytes:
    return found[1] + (chem.parent_name(found[2].decode()).encode() or found[2]).ljust(4)


def _returns(residues: Iterable[Hashable]) -> list[int]:
    """The rows where a residue comes again, since the last such row or empty one.

    The chain must be cut there, or gemmi merges the two, even if they belong to two chains of one name.
    """
    rows, last = [], None
    seen: set[Hashable] = set()
    for row, residue in enumerate(residues):
        if residue != last:
            if residue and residue in seen:
                rows.append(row)
            if not residue or residue in seen:
                seen.clear()
            seen.add(last := residue)
    return rows
