"""Reading PDB and mmCIF through gemmi, and writing PDB."""

import gzip
import zlib
from io import BytesIO
from pathlib import Path
from typing import Any

import gemmi
import numpy as np

from qacore.errors import InputError
from qacore.structure import chemistry as chem
from qacore.structure.build import build_structure, check_atom_count
from qacore.structure.dialects import parse_either
from qacore.structure.structure import Structure
from qacore.structure.table import AtomTable

MAX_FILE_BYTES = 1 << 30
Source = str | Path | gemmi.Structure | Structure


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
        return parse_either(data)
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
    check_atom_count(max(counts))
    flat, chains = _flat(structure), [chain for model in structure for chain in model]
    columns = (
        np.repeat([chain.name.strip() for chain in chains], [chain.count_atom_sites() for chain in chains]),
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


def _flat(structure: gemmi.Structure) -> gemmi.FlatStructure:
    """It holds names of up to 7 characters, but predictors let users name their chains and ligands."""
    try:
        return gemmi.FlatStructure(structure)
    except RuntimeError:
        short = structure.clone()
        for place in (place for model in short for place in model.all()):
            place.chain.name = place.residue.subchain = place.residue.entity_id = ""
            place.residue.name, place.atom.name = place.residue.name[:7], place.atom.name[:7]
        return gemmi.FlatStructure(short)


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
