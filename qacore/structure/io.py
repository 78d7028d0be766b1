"""Reading PDB and mmCIF through gemmi, and writing PDB."""

import gzip
import re
import zlib
from io import BytesIO
from pathlib import Path
from typing import Any

import gemmi
import numpy as np

from qacore.errors import InputError
from qacore.structure import chemistry as chem
from qacore.structure.build import AtomTable, build_structure
from qacore.structure.structure import Structure

MAX_FILE_BYTES = 1 << 30
Source = str | Path | gemmi.Structure | Structure

_MMCIF = re.compile(rb"(?:\s*#[^\n]*\n)*\s*data_", re.IGNORECASE)
# gemmi reads a coordinate that is not a number as 0, and a wide character shifts the columns.
_BAD_COORDINATE = re.compile(rb"\n(?:ATOM..|HETATM)(?![ -~]{24}(?:(?! {8})[-+ .\d]{8}){3}).{0,48}")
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
        if _MMCIF.match(data):
            return gemmi.read_structure_string(data, merge_chain_parts=False, format=gemmi.CoorFormat.Mmcif)
        data = b"\n".join([*data.splitlines(), b""])
        if bad := _BAD_COORDINATE.search(b"\n" + data):
            line = data.count(b"\n", 0, bad.start()) + 1
            raise InputError(
                f"non-finite or unreadable coordinates on line {line}: {bad[0][1:].decode(errors='replace')!r}"
            )
        return gemmi.read_pdb_string(data, max_line_length=_LAST_PDB_COLUMN, split_chain_on_ter=True)
    except InputError:
        raise
    except (RuntimeError, ValueError, IndexError, OSError, EOFError, zlib.error) as error:
        raise InputError(f"not a readable PDB or mmCIF file: {' '.join(str(error).split())}") from error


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
    """`structure` in PDB format, with modified residues written as their parents."""
    model = gemmi.Model(1)
    names = chem.SLOT_NAME[structure.kind[structure.residue], structure.slot].tolist()
    coords = structure.coords.tolist()
    bounds = np.searchsorted(structure.residue, np.arange(len(structure) + 1))
    atom = gemmi.Atom()
    atom.b_iso = 0
    for indices in structure.chains:
        chain = gemmi.Chain(str(structure.chain[indices[0]]))
        for index in indices:
            residue = gemmi.Residue()
            residue.name, residue.het_flag = chem.RESIDUES[structure.kind[index]], "A"
            residue.entity_type = gemmi.EntityType.Polymer
            residue.seqid = gemmi.SeqId(int(structure.number[index]), str(structure.insertion[index]) or " ")
            for row in range(bounds[index], bounds[index + 1]):
                atom.name, atom.element = names[row], gemmi.Element(names[row][0])
                atom.pos = gemmi.Position(*coords[row])
                residue.add_atom(atom)
            chain.add_residue(residue)
        model.add_chain(chain)
    whole = gemmi.Structure()
    whole.add_model(model)
    return whole.make_pdb_string(gemmi.PdbWriteOptions(cryst1_record=False))
