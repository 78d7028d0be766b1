"""The losses of both papers, and the sampling of decoys of Derevyanko et al. 2018."""

import numpy as np
from torch import Tensor
from torch.nn import functional as F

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


# The classifiers' losses: (B,) from the (B, K) capsules' `lengths`, and `wanted`, which is 1 for the class.


def categorical_hinge(lengths: Tensor, wanted: Tensor) -> Tensor:
    """The right capsule should be longer than every other by 1."""
    return (1 + ((1 - wanted) * lengths).amax(1) - (wanted * lengths).sum(1)).relu()


def log_cosh(lengths: Tensor, wanted: Tensor) -> Tensor:
    return (lengths - wanted).cosh().log().mean(1)


def capsule_margin(lengths: Tensor, wanted: Tensor) -> Tensor:
    """Sabour et al. 2017, equation 4, with both terms at full weight."""
    return (wanted * (0.9 - lengths).relu().square() + (1 - wanted) * (lengths - 0.1).relu().square()).sum(1)


def cross_entropy(lengths: Tensor, wanted: Tensor) -> Tensor:
    """For the plain CNN, whose sigmoids saturate under the other losses and stop learning."""
    return F.binary_cross_entropy(lengths, wanted, reduction="none").mean(1)


CLASS_LOSSES = {"hinge": categorical_hinge, "logcosh": log_cosh, "margin": capsule_margin}
