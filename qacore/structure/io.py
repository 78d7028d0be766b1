"""Reading PDB and mmCIF through gemmi, and writing PDB."""

import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import gemmi
import numpy as np

from qacore.errors import InputError
from qacore.structure import chemistry as chem
from qacore.structure.build import build_structure, check_atom_count
from qacore.structure.structure import Structure
from qacore.structure.table import AtomTable

MAX_FILE_BYTES = 1 << 30
Source = str | Path | gemmi.Structure | Structure

_MMCIF = re.compile(rb"(?:\s*#[^\n]*\n)*\s*data_", re.IGNORECASE)
# gemmi reads a coordinate that is not a number as 0, and a wide character shifts the columns.
_BAD_COORDINATE = re.compile(rb"\n(?:ATOM..|HETATM)(?![ -~]{24}(?:(?! {8})[-+ .\d]{8}){3}).{0,48}")
_RECORD = re.compile(rb"(\n(?:ATOM|HETATM|TER(?![A-Z_]))[^\n]*)|\n(?:MODEL(?=\s)|ENDMDL|END(?=\s))")
_LONG_NAME = re.compile(rb"(\n(?:ATOM..|HETATM).{11})(...[^ \n])")
_LONG_CHAIN = re.compile(rb"\nATOM.{13}(?:GLY|ALA|VAL|LEU)[^ \n]")
# Programs write text of their own over the element and charge, which start after this column.
_LAST_PDB_COLUMN = 76


def as_structure(source: Source, state: int = 1) -> Structure:
    """Model number `state`, from 1, of a path or a gemmi structure. A `Structure` passes through."""
    if isinstance(source, Structure):
        return source
    tables = atom_tables(
        source if isinstance(source, gemmi.Structure) else parse(read_bytes(source), str(source))
    )
    if not 1 <= state <= len(tables):
        raise InputError(f"no state {state}: there are {len(tables)}")
    return build_structure(tables[state - 1])


def read_bytes(path: str | Path) -> bytes:
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"the file is past the limit of {MAX_FILE_BYTES >> 20} MB")
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def parse(data: bytes, name: str = "") -> gemmi.Structure:
    """Parse the contents of a PDB or mmCIF file, gzipped if `name` says so."""
    try:
        if name.lower().endswith(".gz"):
            data = _gunzip(data)
        data = data.removeprefix(b"\xef\xbb\xbf")
        if not data.strip():
            raise InputError("the file is empty")
        return _parse_mmcif(data) if _MMCIF.match(data) else _parse_pdb(data)
    except InputError:
        raise
    except (RuntimeError, ValueError, IndexError, OSError, EOFError, zlib.error) as error:
        raise InputError(f"not a readable PDB or mmCIF file: {' '.join(str(error).split())}") from error


def _parse_mmcif(data: bytes) -> gemmi.Structure:
    """Predictors leave out columns that gemmi insists on, and that are not needed here."""
    block = gemmi.cif.read_string(data)[0]
    if loop := block.find_values("_atom_site.Cartn_x").get_loop():
        tags = [f"_atom_site.{name}" for name in ("id", "type_symbol", "label_alt_id", "label_asym_id")]
        loop.add_columns([tag for tag in tags if not block.find_values(tag)], "?")
    return gemmi.make_structure_from_block(block)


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
    data = b"".join(_in_order(line or b"\nENDMDL" for line in _RECORD.findall(data)))
    # gemmi would take the last letter of a name such as HISD for part of the chain's.
    if _LONG_NAME.search(data) and not _LONG_CHAIN.search(data):
        data = _LONG_NAME.sub(_short_name, data)
    return gemmi.read_pdb_string(data + b"\n", max_line_length=_LAST_PDB_COLUMN, split_chain_on_ter=True)


def _in_order(records: Iterable[bytes]) -> Iterator[bytes]:
    """With a TER wherever a residue's number comes again, or gemmi would merge it into the earlier one."""
    seen: set[bytes] = set()
    for residue, lines in groupby(records, itemgetter(slice(22, 28))):
        if residue in seen:
            yield b"\nTER"
        if residue in seen or not residue.strip():
            seen.clear()
        seen.add(residue)
        yield b"".join(lines)


def _short_name(found: re.Match[bytes]) -> bytes:
    return found[1] + (chem.parent_name(found[2].decode()).encode() or found[2]).ljust(4)


def _gunzip(data: bytes) -> bytes:
    with gzip.open(BytesIO(data)) as stream:
        data = stream.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"the file unpacks past the limit of {MAX_FILE_BYTES >> 20} MB")
    return data


def atom_tables(structure: gemmi.Structure) -> list[AtomTable]:
    """One table for each model."""
    counts = [model.count_atom_sites() for model in structure]
    if not sum(counts):
        raise InputError("no atoms found")
    check_atom_count(max(counts))
    try:
        flat = gemmi.FlatStructure(structure)
    except RuntimeError as error:
        raise InputError(f"a chain, residue or atom name is too long: {error}") from error
    columns = (
        _text(flat.chain_ids),
        flat.resnums.astype(np.int64),
        _text(flat.icodes),
        _text(flat.residue_names),
        _text(flat.atom_names),
        _text(flat.altlocs),
        flat.occ.copy(),
        flat.pos.astype(np.float32),
        flat.b_iso.copy(),
    )
    ends = np.cumsum(counts)
    return [
        AtomTable(*(column[end - count : end] for column in columns))
        for count, end in zip(counts, ends, strict=True)
        if count
    ]


def _text(codes: Any) -> np.ndarray:
    """Rows of character codes as a str array, with a lone blank as the empty string."""
    points = codes.reshape(len(codes), -1).astype(np.uint8).astype(np.uint32)
    text = points.view(f"U{points.shape[1]}")[:, 0]
    text[text == " "] = ""
    return text


def pdb_text(structure: Structure) -> str:
    return as_gemmi(structure).make_pdb_string(gemmi.PdbWriteOptions(cryst1_record=False))


def as_gemmi(structure: Structure, b_factors: np.ndarray | None = None) -> gemmi.Structure:
    """The atoms in their order, with modified residues written as their parents."""
    model = gemmi.Model(1)
    names = chem.SLOT_NAME[structure.kind[structure.residue], structure.slot].tolist()
    coords = structure.coords.tolist()
    bounds = np.searchsorted(structure.residue, np.arange(len(structure) + 1))
    atom, values = gemmi.Atom(), (np.zeros(len(coords)) if b_factors is None else b_factors).tolist()
    for indices in structure.chains:
        chain = gemmi.Chain(str(structure.chain[indices[0]]))
        for index in indices:
            residue = gemmi.Residue()
            residue.name, residue.het_flag = chem.RESIDUES[structure.kind[index]], "A"
            residue.entity_type = gemmi.EntityType.Polymer
            residue.seqid = gemmi.SeqId(int(structure.number[index]), str(structure.insertion[index]) or " ")
            for row in range(bounds[index], bounds[index + 1]):
                atom.name, atom.element = names[row], gemmi.Element(names[row][0])
                atom.pos, atom.b_iso = gemmi.Position(*coords[row]), values[row]
                residue.add_atom(atom)
            chain.add_residue(residue)
        model.add_chain(chain)
    whole = gemmi.Structure()
    whole.add_model(model)
    return whole
