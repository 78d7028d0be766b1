"""Which residue of a model is which residue of a native, by sequence."""

import gemmi
import numpy as np

from qacore.errors import InputError
from qacore.structure import chemistry as chem
from qacore.structure.geometry import follows, superposition
from qacore.structure.structure import Structure

MIN_IDENTITY = 0.8  # of the aligned residues of two chains that are the same protein
MIN_OVERLAP = 0.3  # of the shorter chain
MAX_ALIGNMENT_CELLS = 400_000_000


def match_residues(model: Structure, native: Structure) -> np.ndarray:
    """(native R,) the index in `model` of each residue of `native`, or -1.

    Copies of one chain are paired by where they lie, since their names are arbitrary.
    """
    bonded = follows(native.by_slot(), native.chain_index)
    alignments = {
        (n, m): pairs
        for n, native_chain in enumerate(native.chains)
        for m, model_chain in enumerate(model.chains)
        if (pairs := align_chains(model, model_chain, native, native_chain, bonded)) is not None
    }
    if not alignments:
        raise InputError("the model and the native share no sequence")
    longest = max(alignments, key=lambda key: len(alignments[key][0]))
    model_ca, native_ca = (np.nan_to_num(s.by_slot()[:, chem.CA]) for s in (model, native))

    best, match = -1.0, np.empty(0, int)
    for anchor in (pairs for (n, _), pairs in alignments.items() if n == longest[0]):
        rotation, shift = superposition(model_ca[anchor[0]], native_ca[anchor[1]], np.arange(len(anchor[0])))
        moved = model_ca @ rotation + shift
        fits = {
            key: (1 / (1 + np.square(moved[m] - native_ca[n]).sum(axis=1) / 100)).sum()
            for key, (m, n) in alignments.items()
        }
        total, trial, used = 0.0, np.full(len(native), -1), np.zeros(len(model), bool)
        for key in sorted(fits, key=fits.__getitem__, reverse=True):
            m, n = alignments[key]
            if not used[m].any() and (trial[n] < 0).all():
                total, trial[n], used[m] = total + fits[key], m, True
        if total > best:
            best, match = total, trial
    return match


def align_chains(
    model: Structure, model_chain: np.ndarray, native: Structure, native_chain: np.ndarray, bonded: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """The residue indices that correspond in two chains, or None if they are different proteins.

    `bonded` says whether each residue of `native` is bonded to the next.
    """
    a, b = model.kind[model_chain], native.kind[native_chain]
    if np.array_equal(a, b):
        return model_chain, native_chain
    if len(a) * len(b) > MAX_ALIGNMENT_CELLS:
        raise InputError(f"chains of {len(a):,} and {len(b):,} residues are too long to align")
    i, j = align(a, b, bonded[native_chain[:-1]])
    same = (a[i] == b[j]).sum()
    if same < MIN_IDENTITY * len(i) or same < max(MIN_OVERLAP * min(len(a), len(b)), 3):
        return None
    # Sequence alone cannot say on which side of a gap a repeated letter lies. The numbering can, where
    # one offset explains the alignment.
    numbers_a, numbers_b = model.number[model_chain], native.number[native_chain]
    offset = int(np.median(numbers_a[i] - numbers_b[j]))
    _, by_a, by_b = np.intersect1d(numbers_a - offset, numbers_b, return_indices=True)
    if (a[by_a] == b[by_b]).sum() >= same:
        i, j = by_a, by_b
    return model_chain[i], native_chain[j]


def align(a: np.ndarray, b: np.ndarray, bonded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Aligned positions of two sequences. Gaps open freely at the ends of `b` and where it is not bonded."""
    scoring = gemmi.AlignmentScoring()
    scoring.match, scoring.mismatch, scoring.gapo, scoring.gape = 3, -2, -8, 0
    openings = [0, *np.where(bonded, scoring.gapo, 0).tolist(), 0]
    names = [[chem.RESIDUES[kind] for kind in kinds.tolist()] for kinds in (a, b)]
    result = gemmi.align_string_sequences(names[0], names[1], openings, scoring)
    in_a = np.array(list(result.add_gaps("x" * len(a), 1))) == "x"
    in_b = np.array(list(result.add_gaps("x" * len(b), 2))) == "x"
    return (np.cumsum(in_a) - 1)[in_a & in_b], (np.cumsum(in_b) - 1)[in_a & in_b]
