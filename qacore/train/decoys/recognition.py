"""Fold recognition: aligning a sequence to whichever template it seems to suit best."""

import numpy as np

from qacore.structure import chemistry as chem
from qacore.train.decoys.assembly import HYDROPHOBICITY
from qacore.train.decoys.chain import Trace

# Agreement of the target's secondary structure (rows) with the template's: coil, helix, strand.
_SECONDARY = np.array([[0.15, -0.3, -0.1], [-0.3, 0.4, -0.7], [-0.1, -0.7, 0.5]])
_OVERHANG = 12  # residues that may stick out past the template's ends


def align_to_template(target: Trace, segments: list[np.ndarray], template: Trace) -> tuple[float, np.ndarray]:
    """How well `target` fits, and the template residue for each of its own. Each segment slides as a whole."""
    liking, burial = HYDROPHOBICITY[target.kind], template.burial
    phi = template.torsions[:, 0]
    fit = np.outer(liking - liking.mean(), burial - burial.mean()) / 5
    fit += _SECONDARY[np.ix_(target.secondary, template.secondary)]
    fit += np.outer(np.where(target.kind == chem.GLY, 1.2, -0.5), phi > 0)
    fit -= np.outer(target.kind == chem.PRO, np.abs(phi + 1.15) > 0.5)
    count, spare = len(liking), len(burial) - len(liking)
    offsets = np.arange(min(spare, 0) - _OVERHANG, max(spare, 0) + _OVERHANG + 1)
    places = np.arange(count)[:, None] + offsets
    slid = np.where(
        (places >= 0) & (places < len(burial)), np.take_along_axis(fit, places % len(burial), axis=1), -0.3
    )
    jump = np.abs(offsets[:, None] - offsets)
    cost = np.where(jump > 8, np.inf, (jump > 0) + 0.3 * jump)

    totals, came_from = np.zeros(len(offsets)), []
    for segment in segments:
        came_from.append((totals - cost).argmax(axis=1))
        totals = (totals - cost).max(axis=1) + slid[segment].sum(axis=0)
    source, choice = np.arange(count), totals.argmax()
    for segment, previous in zip(segments[::-1], came_from[::-1], strict=True):
        source[segment] += offsets[choice]
        choice = previous[choice]
    # Part of a larger fold has bare surfaces where the rest was.
    return totals.max() - 0.3 * (len(burial) - np.ptp(source)), source
