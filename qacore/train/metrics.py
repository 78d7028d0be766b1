"""How well scores rank the decoys of a target, and find their wrong residues."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from qacore.train.losses import MIN_GAP

RANKING = ("loss", "pearson", "spearman", "kendall")


def pearson(a: np.ndarray, b: np.ndarray) -> float:
    """Pearson's R over the places where both are known: NaN with no spread in `a`, 0 with none in `b`."""
    known = np.isfinite(a) & np.isfinite(b)
    a, b = a[known], b[known]
    if len(a) < 2 or not np.ptp(a):
        return np.nan
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(b) else 0.0


def ranking(gdt_ts: np.ndarray, quality: np.ndarray) -> dict[str, float]:
    """The GDT_TS that the top pick loses (equation 11; the mean of a tie), and three correlations."""
    loss = float(gdt_ts.max() - gdt_ts[quality == quality.max()].mean())
    linear = pearson(gdt_ts, quality)
    by_rank = pearson(stats.rankdata(gdt_ts), stats.rankdata(quality))
    kendall = (
        float(stats.kendalltau(gdt_ts, quality).statistic) if np.ptp(gdt_ts) and np.ptp(quality) else linear
    )
    return dict(zip(RANKING, (loss, linear, by_rank, kendall), strict=True))


def mean_ranking(truths: Sequence[np.ndarray], qualities: Sequence[np.ndarray]) -> dict[str, float]:
    """Means for validation, over the targets that can be ranked if there are such.

    A target counts by the spread and number of its decoys, since a few close ones give mostly noise.
    """
    pairs = list(zip(truths, qualities, strict=True))
    pairs = [pair for pair in pairs if is_rankable(pair[0])] or pairs
    rows, weights = (
        [ranking(*pair) for pair in pairs],
        [t.std() * min(len(t), 12) ** 0.5 + 1e-9 for t, _ in pairs],
    )
    return {
        name: float(np.average(np.nan_to_num([row[name] for row in rows]), weights=weights))
        for name in RANKING
    }


def is_rankable(gdt_ts: np.ndarray) -> bool:
    return len(gdt_ts) >= 3 and bool(np.ptp(gdt_ts) > MIN_GAP)


def known_mean(values: ArrayLike) -> float:
    """The mean of the finite `values`, or NaN if there are none."""
    known = np.extract(np.isfinite(values), values)
    return float(known.mean()) if len(known) else np.nan


def mean_interval(values: np.ndarray) -> tuple[float, float, float]:
    """The mean of the finite `values`, and its 95% bootstrap interval."""
    values = values[np.isfinite(values)]
    if not len(values):
        return np.nan, np.nan, np.nan
    low, high = np.percentile(
        np.random.default_rng(0).choice(values, (2000, len(values))).mean(axis=1), [2.5, 97.5]
    )
    return float(values.mean()), float(low), float(high)


def confusion_matrix(true: np.ndarray, said: np.ndarray, count: int) -> np.ndarray:
    """(count, count) how many chains of each true label (rows) got each label (columns)."""
    return np.bincount(true * count + said, minlength=count * count).reshape(count, count)


def balanced_accuracy(confusion: np.ndarray) -> float:
    """The mean share of right answers over the rows that have chains."""
    totals = confusion.sum(axis=1)
    return float((confusion.diagonal()[totals > 0] / totals[totals > 0]).mean())
