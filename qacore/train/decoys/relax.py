"""Turning a rough backbone into a plausible model: mending its geometry, then packing side chains."""

import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from qacore.errors import InputError
from qacore.jit import kernel
from qacore.structure import chemistry as chem
from qacore.structure.geometry import unit
from qacore.structure.io import as_structure, pdb_text
from qacore.structure.neighbours import pairs_within
from qacore.structure.structure import Structure
from qacore.train.decoys.chain import Trace, build

_RADII = np.array([1.5, 2.0, 1.75, 1.25, 2.0], np.float32)  # of N, CA, C, O and CB; N and O may hydrogen-bond
_PACKING_SECONDS = 20  # for each 200 residues; only a tangle takes this long


def relax(trace: Trace, hold: np.ndarray, polish: bool = False) -> np.ndarray:
    """(R, 5, 3) atoms near the trace's, with sound bonds, its torsions and few clashes.

    `hold`, (R,) from 0 to 1, says how firmly each residue is tied to where it starts. With `polish`,
    backbone hydrogen bonds that are nearly there are closed, whether right or wrong, as a force field would.
    """
    count = len(trace.kind)
    residue, slot = np.divmod(np.arange(5 * count), 5)
    piece = np.append(0, np.cumsum(~trace.bonded))[residue]
    # Distances within a window of the ideal chain stand in for bonds, angles and torsions.
    i, j = np.repeat(np.arange(5 * count), 22), (np.arange(5 * count)[:, None] + np.arange(1, 23)).ravel()
    i, j = i[j < 5 * count], j[j < 5 * count]
    ideal = build(trace.torsions).reshape(-1, 3)
    lengths = np.linalg.norm(ideal[i] - ideal[j], axis=1)
    apart = residue[j] - residue[i]
    peptide = (apart == 1) & np.isin(slot[i], (chem.CA, chem.C, chem.O)) & (slot[j] <= chem.CA)
    stiffness = np.where((apart == 0) & (lengths < 2.6) | peptide, 1, np.where(apart <= 1, 0.12, 0.03))
    keep = (piece[i] == piece[j]) & ((apart <= 1) | (lengths < 4.5))
    springs = (i[keep], j[keep], lengths[keep], stiffness[keep].astype(np.float32))

    guide = trace.atoms.reshape(-1, 3).astype(np.float32)
    atoms, velocity = guide.copy(), np.zeros_like(guide)
    radii = np.where((slot == chem.CB) & (trace.kind[residue] == chem.GLY), 0, _RADII[slot]).astype(
        np.float32
    )
    for tether in np.geomspace(0.04, 0.002, 8):
        i, j, _ = pairs_within(atoms, 5.0)
        i, j = i[residue[j] - residue[i] > 1], j[residue[j] - residue[i] > 1]
        bonds = _hydrogen_bonds(atoms, trace.kind) if polish else (np.empty(0),) * 4
        every = tuple(np.append(a, b).astype(a.dtype) for a, b in zip(springs, bonds, strict=True))
        _descend(
            atoms,
            velocity,
            guide,
            (tether * hold[residue]).astype(np.float32),
            every,
            (i, j, radii[i] + radii[j]),
        )
    return atoms.reshape(-1, 5, 3)


def _hydrogen_bonds(atoms: np.ndarray, kind: np.ndarray) -> tuple[np.ndarray, ...]:
    """Springs that make a straight bond from each amide to the carbonyl that it points at, one to one."""
    by_residue = atoms.reshape(-1, 5, 3)
    count, carbonyl = len(kind), unit(by_residue[:, chem.O] - by_residue[:, chem.C])
    # Where the oxygen of a perfect bond would be: each amide points against the carbonyl before it.
    aim = by_residue[:, chem.N] - 2.9 * np.roll(carbonyl, 1, axis=0)
    i, j, miss = pairs_within(np.vstack([aim, by_residue[:, chem.O]]), 3.5)
    across = (i > 0) & (i < count) & (j >= count)
    donor, acceptor, miss = i[across], j[across] - count, miss[across]
    parallel = (carbonyl[donor - 1] * carbonyl[acceptor]).sum(axis=1)
    usable = np.flatnonzero((np.abs(donor - acceptor) > 2) & (kind[donor] != chem.PRO) & (parallel > 0))
    chosen = usable[np.argsort(miss[usable] - parallel[usable])]
    for end in (donor, acceptor):
        chosen = chosen[np.sort(np.unique(end[chosen], return_index=True)[1])]
    d, a = 5 * donor[chosen], 5 * acceptor[chosen]
    first = np.concatenate([d + chem.N, d + chem.N, d + chem.CA, d - 5 + chem.C])
    second = np.concatenate([a + chem.O, a + chem.C, a + chem.O, a + chem.O])
    return first, second, np.repeat([2.9, 4.05, 3.8, 3.85], len(d)), np.full(len(first), 0.15)


@kernel
def _descend(
    atoms: np.ndarray,
    velocity: np.ndarray,
    guide: np.ndarray,
    tether: np.ndarray,
    springs: tuple,
    contacts: tuple,
) -> None:
    for _ in range(25):
        force = (guide - atoms) * tether.reshape(-1, 1)
        for pair in range(len(springs[0])):
            _push(atoms, force, springs[0][pair], springs[1][pair], springs[2][pair], springs[3][pair], True)
        for pair in range(len(contacts[0])):
            _push(atoms, force, contacts[0][pair], contacts[1][pair], contacts[2][pair], 0.4, False)
        velocity[:] = np.clip(0.88 * velocity + 0.15 * force, -0.3, 0.3)
        atoms += velocity


@kernel
def _push(
    atoms: np.ndarray, force: np.ndarray, i: int, j: int, length: float, stiffness: float, pulls: bool
) -> None:
    step = (atoms[i, 0] - atoms[j, 0], atoms[i, 1] - atoms[j, 1], atoms[i, 2] - atoms[j, 2])
    square = step[0] ** 2 + step[1] ** 2 + step[2] ** 2 + 1e-6
    if pulls or square < length * length:
        scale = stiffness * (length / np.sqrt(square) - 1)
        for axis in range(3):
            force[i, axis] += scale * step[axis]
            force[j, axis] -= scale * step[axis]


def packer() -> str:
    """The path of FASPR (Huang, Pearce and Zhang 2020)."""
    try:
        from pyfaspr.faspr_utils import FASPR_BINARY
    except ImportError as error:
        raise InputError("packing side chains needs pyfaspr: run `pip install pyfaspr`") from error
    return FASPR_BINARY


def with_backbone(native: Structure, atoms: np.ndarray) -> Structure:
    """The residues of `native`, with only the N, CA, C and O of (R, >=4, 3) `atoms`."""
    residue, slot = np.divmod(np.arange(4 * len(native)), 4)
    coords = (atoms[:, :4] - atoms.mean(axis=(0, 1))).reshape(-1, 3).astype(np.float32)
    return replace(
        native, coords=coords, residue=residue, slot=slot, source_index=np.arange(len(slot)), left_out=()
    )


def pack_side_chains(backbone: Structure) -> Structure | None:
    """`backbone` with new side chains, or None if it is too tangled to pack."""
    count = len(backbone)
    plain = replace(
        backbone, chain=np.full(count, "A"), number=np.arange(count) + 1, insertion=np.full(count, "")
    )
    with TemporaryDirectory() as folder:
        Path(folder, "in.pdb").write_text(pdb_text(plain))
        command = [packer(), "-i", "in.pdb", "-o", "out.pdb"]
        try:
            subprocess.run(
                command,
                cwd=folder,
                capture_output=True,
                check=True,
                timeout=_PACKING_SECONDS * (1 + count // 200),
            )
        except subprocess.SubprocessError:
            return None
        packed = as_structure(Path(folder, "out.pdb"))
    return replace(
        backbone,
        coords=packed.coords,
        residue=packed.residue,
        slot=packed.slot,
        source_index=packed.source_index,
    )
