"""The ranking loss and the sampling of decoys of Derevyanko et al. 2018."""

import numpy as np
from torch import Tensor

MIN_GAP = 0.1  # of GDT_TS; closer decoys are not ranked against each other


def margin_ranking_loss(raw: Tensor, gdt_ts: Tensor) -> Tensor:
    """Equations 7 to 10, for (B,) raw scores of decoys of one target. A better decoy should score lower."""
    gap = gdt_ts[None, :] - gdt_ts[:, None]
    return ((gap.abs() > MIN_GAP) * (1 - gap.sign() * (raw[:, None] - raw[None, :])).relu()).mean()


def sample_bins(gdt_ts: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Equation 12: a random decoy from each of `count` equal bins of GDT_TS, or from another if it is empty.

    The best decoy goes into the top bin, not one past it. No decoy is drawn again while its bin has others.
    """
    spread = np.ptp(gdt_ts) or 1.0
    bins = np.minimum((count * (gdt_ts - gdt_ts.min()) / spread).astype(int), count - 1)
    filled = np.unique(bins)
    draws = np.bincount([number if number in filled else rng.choice(filled) for number in range(count)])
    return np.concatenate([np.resize(rng.permutation(np.flatnonzero(bins == b)), draws[b]) for b in filled])
