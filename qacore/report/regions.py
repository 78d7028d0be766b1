"""The stretches of a model that score worst."""

from dataclasses import dataclass

import numpy as np

from qacore.report.tables import Residues

_WINDOW, _LONGEST, _COUNT = 5, 25, 5


@dataclass(frozen=True)
class Region:
    rows: slice
    name: str  # such as "A 87-104"
    mean: float


def worst_regions(residues: Residues) -> list[Region]:
    """The lowest runs of `quality`, worst first. Each spreads from a trough up to halfway to the model's median."""
    values, chain = (
        residues.quality.astype(float),
        np.cumsum(np.append(0, residues.chain[1:] != residues.chain[:-1])),
    )
    known = np.isfinite(values)
    if not known.any():
        return []
    smooth = np.full(len(values), np.inf)
    for rows in np.split(np.flatnonzero(known), np.flatnonzero(np.diff(chain[known])) + 1):
        smooth[rows] = np.convolve(
            np.pad(values[rows], _WINDOW // 2, "edge"), np.ones(_WINDOW) / _WINDOW, "valid"
        )
    typical = np.median(values[known])
    regions: list[Region] = []
    while len(regions) < _COUNT and smooth[trough := int(smooth.argmin())] < typical:
        low = (smooth <= (smooth[trough] + typical) / 2) & (chain == chain[trough])
        low &= abs(np.arange(len(low)) - trough) <= _LONGEST // 2
        edges = np.flatnonzero(np.concatenate([[True], ~low, [True]])) - 1
        first, last = edges[edges < trough].max() + 1, edges[edges > trough].min() - 1
        name = "-".join(dict.fromkeys(residues.number_of(row) for row in (first, last)))
        mean = float(values[first : last + 1].mean())
        regions.append(Region(slice(first, last + 1), f"{residues.chain[trough]} {name}".strip(), mean))
        smooth[max(first - _WINDOW, 0) : last + 1 + _WINDOW] = np.inf
    return sorted(regions, key=lambda region: region.mean)
