from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import ACCELERATORS, moved, part

from qacore.structure import chemistry as chem
from qacore.structure.fold import match_fold
from qacore.voxel.fills import CHANNELS, Spheres, filled_grid, hilbert_image
from qacore.voxel.frames import framed, on_principal_axes
from qacore.voxel.hilbert import hilbert_curve

RADII = {"C": 1.7, "N": 1.55, "O": 1.52, "S": 1.8}
MEMBERS = {
    "aliphatic": "ALA ILE LEU MET VAL",
    "aromatic": "PHE TRP TYR",
    "neutral": "ASN CYS GLN SER THR",
    "acidic": "ASP GLU",
    "basic": "ARG HIS LYS",
    "glycine": "GLY PRO",
    "alpha_carbon": "CA",
    "beta_carbon": "CB",
}


@pytest.mark.parametrize("device", ["cpu", *ACCELERATORS])
@pytest.mark.parametrize("seed", range(3))
def test_the_grid_is_the_union_of_the_atoms_spheres(native, device, seed):
    chain, shape = (
        moved(native, seed),
        (14, 11, 9),
    )  # most atoms are off this grid, and many straddle its edge
    coords = chain.coords - chain.coords[300 * seed] + 5
    kinds = chain.kind[chain.residue]
    grid = filled_grid(Spheres.of(coords, kinds, chain.slot), torch.device(device), shape).cpu().numpy()
    expected, cells = np.zeros_like(grid), np.moveaxis(np.indices(shape), 0, -1)
    for point, kind, name in zip(coords, kinds, chem.SLOT_NAME[kinds, chain.slot], strict=True):
        for channel, members in enumerate(MEMBERS[title].split() for title in CHANNELS):
            if chem.RESIDUES[kind] in members or name in members:
                expected[channel][np.linalg.norm(cells - point, axis=-1) <= RADII[name[0]]] = 1
    assert expected.sum() > 300
    np.testing.assert_array_equal(grid, expected)


@pytest.mark.parametrize(("dimensions", "order"), [(2, 1), (2, 9), (3, 2), (3, 6)])
def test_a_hilbert_curve_visits_each_cell_once_by_unit_steps_block_by_block(dimensions, order):
    curve = hilbert_curve(dimensions, order)
    assert len(np.unique(np.ravel_multi_index(curve.T, (2**order,) * dimensions))) == 2 ** (
        dimensions * order
    )
    assert (np.abs(np.diff(curve, axis=0)).sum(axis=1) == 1).all()
    for level in range(1, order):
        assert (
            np.ptp(curve.reshape(-1, 2 ** (dimensions * level), dimensions), axis=1) == 2**level - 1
        ).all()


@pytest.mark.parametrize("device", ["cpu", *ACCELERATORS])
def test_the_image_lays_one_curve_along_the_other(device):
    grid = torch.rand(2, 64, 64, 64, generator=torch.Generator().manual_seed(0))
    image = hilbert_image(grid.to(device)).cpu().numpy()
    for before, after in zip(grid.numpy(), image, strict=True):
        np.testing.assert_array_equal(
            after[tuple(hilbert_curve(2, 9).T)], before[tuple(hilbert_curve(3, 6).T)]
        )


@pytest.mark.parametrize("seed", range(5))
def test_frames_are_rigid_and_ignore_the_pose(native, seed):
    on_axes = on_principal_axes(moved(native, seed).coords)
    np.testing.assert_allclose(on_axes, on_principal_axes(native.coords), atol=0.01)
    assert np.linalg.det(on_axes[1:4] - on_axes[0]) == pytest.approx(
        np.linalg.det(native.coords[1:4] - native.coords[0]), abs=0.02
    )
    assert (np.diff(on_axes.var(axis=0)) < 0).all()
    piece = replace(moved(part(native, 30, 150), seed), kind=np.zeros(120, int))
    coords, place = framed(piece, on_axes[native.slot == chem.CA])
    np.testing.assert_allclose(coords, on_axes[(native.residue >= 30) & (native.residue < 150)], atol=0.02)
    assert place.tolist() == list(range(30, 150))


def test_a_fold_is_found_across_an_inserted_domain(native):
    trace = native.coords[native.slot == chem.CA]
    noisy = trace + np.random.default_rng(0).normal(0, 0.5, trace.shape)
    match = match_fold(np.vstack([noisy[:90], trace[::-1] + 60, noisy[90:]]), trace)
    assert match.similarity > 0.9 > 0.5 > match_fold(trace[::-1], trace).similarity
    np.testing.assert_allclose(match.rotation, np.eye(3), atol=0.02)
