"""Where a chain goes in the capsule network's grid. Neither frame depends on the pose in the file."""

import numpy as np

from qacore.structure import chemistry as chem
from qacore.structure.fold import FRAGMENT, match_fold
from qacore.structure.structure import Structure
from qacore.voxel.fills import SIDE

CENTRE = (SIDE - 1) / 2
_SAME_FOLD = 0.5


def on_principal_axes(coords: np.ndarray) -> np.ndarray:
    """(A, 3) `coords`, centred in the grid with their longest axis on x. Skewness settles the signs."""
    centred = coords - coords.mean(axis=0, dtype=np.float64)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    axes = axes * np.where(((centred @ axes) ** 3).sum(axis=0) < 0, -1, 1)
    axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
    return (centred @ axes + CENTRE).astype(np.float32)


def framed(chain: Structure, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chain's (A, 3) atoms in the grid, and (R,) the point of `reference` that each residue lies on, or -1.

    The chain is superposed on `reference`, a CA trace. If either is too short, its principal axes serve.
    """
    coords, alphas, place = on_principal_axes(chain.coords), chain.slot == chem.CA, np.full(len(chain), -1)
    if min(alphas.sum(), len(reference)) < FRAGMENT:
        return coords, place
    match = match_fold(coords[alphas], reference)
    place[chain.residue[alphas]] = match.place
    return (coords @ match.rotation + match.shift).astype(np.float32), place


def learn_reference(chains: list[Structure], rng: np.random.Generator) -> tuple[np.ndarray, bool]:
    """The CA trace, in the grid, of the most typical of `chains`, and whether nearly all share its fold."""
    traces = [
        on_principal_axes(chains[index].coords)[chains[index].slot == chem.CA]
        for index in rng.permutation(len(chains))[:40]
    ]
    traces = [trace for trace in traces if len(trace) >= FRAGMENT]
    if not traces:
        return np.empty((0, 3), np.float32), False
    shared = np.array(
        [[match_fold(other, trace).similarity * len(trace) for other in traces] for trace in traces[:12]]
    )
    best = int(np.median(shared, axis=1).argmax())
    return traces[best], bool(np.quantile(shared[best], 0.1) > _SAME_FOLD * len(traces[best]))
