"""Folding a chain anew from fragments, as ab initio and contact-guided predictors do."""

import numpy as np

from qacore.jit import kernel
from qacore.structure import chemistry as chem
from qacore.structure.secondary import STRAND
from qacore.train.decoys.chain import Fragments, Trace, build, rebuild

# How much each amino acid likes to be buried, in the order of chemistry.RESIDUES.
HYDROPHOBICITY = np.array(
    [
        0.4,
        -0.2,
        -0.2,
        -0.3,
        0.9,
        -0.2,
        -0.4,
        0.1,
        0.1,
        1.0,
        1.0,
        -0.4,
        0.8,
        1.0,
        -0.1,
        0.0,
        0.1,
        0.8,
        0.6,
        0.9,
    ]
)
_FRAGMENT = 3


def assemble(
    native: Trace, start: int, fragments: Fragments, knowledge: float, rng: np.random.Generator
) -> Trace:
    """Refold the residues from `start` on into a compact shape with a hydrophobic core.

    `knowledge`, from 0 to 1, is how much of the native's contacts and torsions guides the search.
    """
    count = len(native.kind)
    windows = np.arange(count - _FRAGMENT + 1)[:, None] + np.arange(_FRAGMENT)
    choices = fragments.pick(native.kind[windows], native.secondary[windows], 20, rng)
    known = rng.random(choices.shape[:2]) < 0.1 + 0.8 * knowledge
    choices[known] = (native.torsions[windows] + rng.normal(0, [0.1, 0.1, 0.02], choices.shape))[known]

    centres = native.atoms[:, chem.CB]
    touching = np.linalg.norm(centres[:, None] - centres, axis=2) < 8
    guided = touching & (rng.random((count, count)) < knowledge) | (rng.random((count, count)) < 0.3 / count)
    guided[:start, :start] = touching[:start, :start]
    liking, strand = HYDROPHOBICITY[native.kind], native.secondary == STRAND
    attraction = 0.25 * (liking[:, None] + liking) + 0.3 * np.outer(strand, strand) + 0.05

    torsions = native.torsions.copy()
    scrambled = np.arange(start, len(windows), _FRAGMENT)
    torsions[windows[scrambled]] = choices[0, scrambled]
    moves = 25 * (count - start) + 500
    _anneal(
        torsions,
        choices,
        np.column_stack([rng.integers(0, len(choices), moves), rng.integers(start, len(windows), moves)]),
        np.geomspace(4, 0.3, moves) * rng.exponential(size=moves),
        attraction.astype(np.float32),
        guided.astype(np.float32),
    )
    return Trace(build(torsions), torsions, native.kind, native.bonded)


@kernel
def _anneal(
    torsions: np.ndarray,
    choices: np.ndarray,
    moves: np.ndarray,
    slack: np.ndarray,
    attraction: np.ndarray,
    guided: np.ndarray,
) -> None:
    """Try each (choice, position) of `moves`, and keep it if the energy rises by less than its `slack`."""
    atoms = np.zeros((len(torsions), 5, 3), np.float32)
    rebuild(atoms, torsions, 0)
    energy = np.inf
    for move in range(len(moves)):
        choice, at = moves[move]
        if move % 100 == 0:  # chains pass through each other at first
            hardness = np.float32(0.1 + 0.9 * move / len(moves))
            energy = _energy(atoms, attraction, guided, hardness)
        trial, trial_atoms = torsions.copy(), atoms.copy()
        trial[at : at + _FRAGMENT] = choices[choice, at]
        rebuild(trial_atoms, trial, at)
        trial_energy = _energy(trial_atoms, attraction, guided, hardness)
        if trial_energy < energy + slack[move]:
            torsions[:], atoms, energy = trial, trial_atoms, trial_energy


@kernel
def _energy(atoms: np.ndarray, attraction: np.ndarray, guided: np.ndarray, hardness: np.float32) -> float:
    ca, cb = atoms[:, chem.CA].T.copy(), atoms[:, chem.CB].T.copy()
    count = len(atoms)
    f = np.float32  # single precision throughout, so that the inner loop is vectorised
    total = np.float64(0)
    for i in range(4, count):
        row = f(0)
        for j in range(i - 3):
            main = (ca[0, i] - ca[0, j]) ** 2 + (ca[1, i] - ca[1, j]) ** 2 + (ca[2, i] - ca[2, j]) ** 2
            side = (cb[0, i] - cb[0, j]) ** 2 + (cb[1, i] - cb[1, j]) ** 2 + (cb[2, i] - cb[2, j]) ** 2
            row += hardness * f(0.5) * (max(f(22) - main, f(0)) + max(f(22) - side, f(0)))
            row -= attraction[i, j] * min(max((f(100) - side) / f(55), f(0)), f(1))
            row += np.sqrt(side + f(50)) * (guided[i, j] * f(0.25) + f(0.3) / f(count))
        total += row
    return total
