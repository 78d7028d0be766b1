"""Superposing two chains by shape alone, in the manner of TM-align (Zhang and Skolnick 2005)."""

from dataclasses import dataclass

import numpy as np

from qacore.jit import kernel
from qacore.structure.geometry import superposition

FRAGMENT = 22  # residues, enough to span two elements of secondary structure
_PROBES = np.arange(0, FRAGMENT, 3)
_FRAGMENTS_TRIED, _SEEDS_REFINED = 28, 3
_D0 = 4.0  # A, the distance at which a pair counts half
_CUTOFFS = np.array([8.0, 6, 5, 4, 4, 3, 3, 2.5, 2.5, 2.5])  # A, for the pairs of each refit


@dataclass(frozen=True)
class FoldMatch:
    rotation: np.ndarray  # ``moving @ rotation + shift`` lies on `fixed`
    shift: np.ndarray
    place: np.ndarray  # (moving N,) the row of `fixed` that each point lies on, or -1
    similarity: float  # about the TM-score over the length of `fixed`: above 0.5, one fold


def match_fold(moving: np.ndarray, fixed: np.ndarray) -> FoldMatch:
    """Superpose (N, 3) CA traces, each of `FRAGMENT` or more points. Sequence and numbering play no part."""
    moving, fixed = (np.ascontiguousarray(points, np.float32) for points in (moving, fixed))
    ours, theirs, span = _shapes(moving), _shapes(fixed), np.arange(FRAGMENT)
    seeds = []
    for start in np.unique(np.linspace(0, len(theirs) - 1, _FRAGMENTS_TRIED).astype(int)):
        for alike in np.argsort(np.square(ours - theirs[start]).sum(axis=1), kind="stable")[:2]:
            motion = superposition(moving[alike + span], fixed[start + span], span)
            seeds.append(_refine(moving, fixed, *motion, _CUTOFFS[:1]))
    seeds.sort(key=lambda seed: -seed[3])
    refined = [_refine(moving, fixed, seed[0], seed[1], _CUTOFFS) for seed in seeds[:_SEEDS_REFINED]]
    return FoldMatch(*max(refined, key=lambda match: match[3]))


def _shapes(points: np.ndarray) -> np.ndarray:
    """The inner distances of the fragment that starts at each point."""
    probes = points[np.arange(len(points) - FRAGMENT + 1)[:, None] + _PROBES]
    first, second = np.triu_indices(len(_PROBES), 1)
    return np.linalg.norm(probes[:, first] - probes[:, second], axis=2)


@kernel
def _refine(
    moving: np.ndarray, fixed: np.ndarray, rotation: np.ndarray, shift: np.ndarray, cutoffs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Pair the points in order, refit on the pairs closer than a cutoff, and repeat."""
    for cutoff in cutoffs:
        place, _ = _pair_up(moving, fixed, rotation, shift, cutoff)
        if (place >= 0).sum() >= 8:
            rotation, shift = superposition(moving, fixed[place], np.flatnonzero(place >= 0))
    place, total = _pair_up(moving, fixed, rotation, shift, _D0)
    return rotation, shift, place, total / len(fixed)


@kernel
def _pair_up(
    moving: np.ndarray, fixed: np.ndarray, rotation: np.ndarray, shift: np.ndarray, cutoff: float
) -> tuple[np.ndarray, float]:
    """The order-keeping pairing with the greatest sum of 1 / (1 + (d / D0)^2), and that sum."""
    moved = (moving.astype(np.float64) @ rotation + shift).astype(np.float32)
    x, y, z = fixed[:, 0].copy(), fixed[:, 1].copy(), fixed[:, 2].copy()
    best, gain = np.zeros((len(moving) + 1, len(x) + 1), np.float32), np.empty(len(x), np.float32)
    scale = np.float32(_D0**2)
    for i in range(len(moving)):
        for j in range(len(x)):
            square = (moved[i, 0] - x[j]) ** 2 + (moved[i, 1] - y[j]) ** 2 + (moved[i, 2] - z[j]) ** 2
            gain[j] = max(best[i, j] + scale / (scale + square), best[i, j + 1])
        for j in range(len(x)):
            best[i + 1, j + 1] = max(gain[j], best[i + 1, j])
    place, i, j = np.full(len(moving), -1), len(moving), len(x)
    while i and j:
        if best[i, j] == best[i, j - 1]:
            j -= 1
        elif best[i, j] == best[i - 1, j]:
            i -= 1
        else:
            i, j = i - 1, j - 1
            if np.square(moved[i] - fixed[j]).sum() < cutoff**2:
                place[i] = j
    return place, best[-1, -1]
