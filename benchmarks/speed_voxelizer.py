"""The voxelizer against molgrid on the CPU: the same 11 x 120 x 120 x 120 grid, with the same density."""

import numpy as np
import torch
from common import median_seconds, protein

from qacore.voxel.density import BOX, CHANNELS, Voxelizer, densities
from qacore.voxel.poses import random_poses


def compare(molgrid, residues: int) -> None:
    """Both fill a grid that they keep. `densities`, which makes a new one, is timed too."""
    structure = protein(residues)
    coords, types = (
        random_poses(structure.coords, 1, np.random.default_rng(0)),
        torch.tensor(structure.atom_types),
    )
    # A radius of 2 A, cut off at 1 radius, makes molgrid's Gaussian that of equation 1.
    maker = molgrid.GridMaker(resolution=1, dimension=BOX - 1, gaussian_radius_multiple=-1)
    inputs = coords[0], types.float(), torch.full((len(types),), 2.0)
    atoms = molgrid.CoordinateSet(molgrid.Grid2f(inputs[0]), *map(molgrid.Grid1f, inputs[1:]), CHANNELS)
    grid, centre = torch.zeros(CHANNELS, BOX, BOX, BOX), molgrid.float3(*[(BOX - 1) / 2] * 3)
    voxelizer = Voxelizer()
    theirs, ours, fresh = median_seconds(
        lambda: maker.forward(centre, atoms, grid),
        lambda: voxelizer(coords, types),
        lambda: densities(coords, types),
        repeats=25,
    )
    differing = float(((grid - voxelizer(coords, types)[0]).abs() > 1e-3).sum() / (grid > 0).sum())
    print(
        f"{residues:5} residues: molgrid {1000 * theirs:5.1f} ms, qacore {1000 * ours:5.1f} ms, "
        f"{theirs / ours:.1f}x; a new grid {1000 * fresh:.0f} ms; {differing:.3%} of the filled cells differ"
    )


def main(options) -> None:
    try:
        import molgrid
    except ImportError:
        print("molgrid is not installed, so there is no ratio")
        return
    for residues in (60, 150, 500, 5000):
        compare(molgrid, residues)
