"""How close a model is to a native: GDT_TS, TM-score and lDDT."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qacore.errors import InputError, attempt
from qacore.jit import kernel
from qacore.structure import chemistry as chem
from qacore.structure.geometry import superposition
from qacore.structure.matching import match_residues
from qacore.structure.neighbours import pairs_within
from qacore.structure.structure import Structure

LDDT_RADIUS = 15.0
_MAX_SEEDS = 300  # fragments of each length that start a search for the best superposition


@dataclass(frozen=True)
class Comparison:
    """Scores from 0 to 1 over the whole native: what the model lacks counts as wrong."""

    gdt_ts: float
    tm_score: float
    lddt: float
    coverage: float  # the share of the native's residues that the model has
    residue_lddt: np.ndarray  # (model R,), NaN for residues that the native lacks


def compare(model: Structure, native: Structure) -> Comparison:
    """Compare after matching residues by sequence.

    GDT_TS (Zemla 2003) and TM-score (Zhang and Skolnick 2004) are of CA atoms, each at its best
    superposition. lDDT (Mariani et al. 2013) is of all heavy atoms, without swaps of symmetric ones.
    """
    match = match_residues(model, native)
    matched = _in_native_order(model, native, match)
    model_ca, native_ca = matched[:, chem.CA], native.by_slot()[:, chem.CA]
    in_native = np.isfinite(native_ca[:, 0])
    both = in_native & np.isfinite(model_ca[:, 0])
    gdt_ts, tm_score = _search_superpositions(model_ca[both], native_ca[both], max(int(in_native.sum()), 1))
    lddt, by_residue = local_distance_test(model, native, match)
    return Comparison(gdt_ts, tm_score, lddt, float((match >= 0).mean()), by_residue)


def local_distance_test(model: Structure, native: Structure, match: np.ndarray) -> tuple[float, np.ndarray]:
    """lDDT of the whole model, and of each of its residues, given the result of `match_residues`."""
    atoms, pairs = _native_distances(native)
    residue = native.residue[atoms]
    coords = _in_native_order(model, native, match)[residue, native.slot[atoms]]
    kept, total = _kept_distances(coords, residue, *pairs, len(native))
    by_residue = np.full(len(model), np.nan, np.float32)
    scored = (match >= 0) & (total > 0)
    by_residue[match[scored]] = kept[scored] / total[scored]
    return float(kept.sum() / max(total.sum(), 1)), by_residue


@lru_cache(maxsize=2)  # many models are compared with one native in a row
def _native_distances(native: Structure) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    atoms = native.slot != chem.OXT
    return atoms, pairs_within(native.coords[atoms], LDDT_RADIUS)


def _in_native_order(model: Structure, native: Structure, match: np.ndarray) -> np.ndarray:
    """(native R, SLOTS, 3) the model's coordinates, NaN where it has no such atom."""
    coords = model.by_slot()[match]
    coords[match < 0] = np.nan
    coords[model.kind[match] != native.kind, chem.CB + 1 :] = np.nan
    return coords


@kernel
def _kept_distances(
    coords: np.ndarray,
    residue: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    true: np.ndarray,
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    kept, total = np.zeros(count), np.zeros(count)
    for pair in range(len(first)):
        i, j = first[pair], second[pair]
        if residue[i] != residue[j]:
            square = 0.0
            for axis in range(3):
                square += (coords[i, axis] - coords[j, axis]) ** 2
            error = abs(np.sqrt(square) - true[pair])
            share = (int(error < 0.5) + int(error < 1) + int(error < 2) + int(error < 4)) / 4
            for owner in (residue[i], residue[j]):
                kept[owner] += share
                total[owner] += 1
    return kept, total


@kernel
def _search_superpositions(model: np.ndarray, native: np.ndarray, length: int) -> tuple[float, float]:
    """GDT_TS and TM-score: superpose on a fragment, refit on the residues that lie close, and repeat."""
    count = len(model)
    d0 = max(1.24 * max(length - 15, 0) ** (1 / 3) - 1.8, 0.5)
    radius = min(max(d0, 4.5), 8.0)
    within, tm_sum = np.zeros(4), 0.0
    size = count
    while size:
        for start in range(0, count - size + 1, 1 + count // _MAX_SEEDS):
            rows = np.arange(start, start + size)
            for refit in range(21):
                rotation, shift = superposition(model, native, rows)
                squares = _square_errors(model, native, rotation, shift)
                tm_sum = max(tm_sum, (1 / (1 + squares / d0**2)).sum())
                for level in range(4):
                    within[level] = max(within[level], (squares <= 4.0**level).sum())
                cutoff = radius + 1 if refit else radius - 1
                close = np.flatnonzero(squares < cutoff**2)
                if len(close) < 3:
                    close = np.sort(np.argsort(squares)[:3])
                if refit and np.array_equal(close, rows):
                    break
                rows = close
        size = max(size // 2, 4) if size > 4 else 0
    return within.mean() / length, tm_sum / length


@kernel
def _square_errors(
    model: np.ndarray, native: np.ndarray, rotation: np.ndarray, shift: np.ndarray
) -> np.ndarray:
    squares = np.zeros(len(model))
    for row in range(len(model)):
        for axis in range(3):
            moved = shift[axis]
            for other in range(3):
                moved += model[row, other] * rotation[other, axis]
            squares[row] += (moved - native[row, axis]) ** 2
    return squares


def superposed(model: Structure, anchor: Structure) -> np.ndarray:
    """The model's (A, 3) atoms, moved so that its best-fitting half lies on `anchor`.

    A model of another protein is only moved to the same centre.
    """
    match = attempt(match_residues, model, anchor)
    if not isinstance(match, InputError):
        ours, theirs = _in_native_order(model, anchor, match)[:, chem.CA], anchor.by_slot()[:, chem.CA]
        both = np.isfinite(ours + theirs)[:, 0]
        ours, theirs, rows = ours[both], theirs[both], np.arange(both.sum())
        if len(rows) >= 6:
            for _ in range(8):
                rotation, shift = superposition(ours, theirs, rows)
                rows = np.argsort(_square_errors(ours, theirs, rotation, shift))[: len(ours) // 2]
            return (model.coords @ rotation + shift).astype(np.float32)
    return model.coords - model.coords.mean(axis=0) + anchor.coords.mean(axis=0)
