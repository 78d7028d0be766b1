import numpy as np
import pytest
import torch
from helpers import ACCELERATORS, moved
from scipy.spatial.distance import pdist

import qacore
from qacore.voxel.density import Voxelizer, densities
from qacore.voxel.poses import CENTRE, WIDTH, random_poses, tiles


@pytest.mark.parametrize("device", ["cpu", *ACCELERATORS])
@pytest.mark.parametrize("seed", range(3))
def test_densities_are_equation_1_with_atoms_on_and_off_the_grid(device, seed):
    rng = np.random.default_rng(seed)
    coords, types = rng.uniform(-3, 12, (2, 40, 3)).astype(np.float32), rng.integers(0, 11, 40)
    coords[:, 0] = 4  # exactly 2 A from six cells, which count
    squares = np.square(np.indices((8, 9, 10)) - coords[..., None, None, None]).sum(axis=2)
    expected = np.einsum("paxyz,at->ptxyz", np.exp(-squares / 2) * (squares <= 4), np.eye(11)[types])
    atoms, voxelizer = (
        (torch.tensor(coords, device=device), torch.tensor(types, device=device)),
        Voxelizer((8, 9, 10)),
    )
    for plain in (False, True):
        maps = densities(atoms[0].clone().requires_grad_(plain), atoms[1], (8, 9, 10))
        np.testing.assert_allclose(maps.detach().cpu(), expected, atol=1e-5)
    for earlier in (atoms[0] + 1.5, atoms[0][:1], atoms[0] * 1e30):
        voxelizer(earlier, atoms[1])
        np.testing.assert_allclose(voxelizer(*atoms).cpu(), expected, atol=1e-5)
    voxelizer(*atoms).add_(1)
    np.testing.assert_allclose(voxelizer(*atoms).cpu(), expected, atol=1e-5)


def test_densities_are_differentiable_in_the_coordinates():
    coords = torch.tensor(np.random.default_rng(0).uniform(1, 4, (1, 3, 3)), requires_grad=True)
    assert torch.autograd.gradcheck(
        lambda c: densities(c, torch.tensor([0, 0, 5]), (5, 5, 5)), coords, fast_mode=True
    )


def test_voxelize_puts_the_maps_on_the_atoms(small):
    structure = moved(small, 0)
    result = qacore.voxelize(structure)
    cells = np.rint(structure.coords - result.origin).astype(int)
    assert result.maps[(structure.atom_types, *cells.T)].min() >= np.exp(-0.375)
    total = result.maps.sum(0)
    assert total.sum() == pytest.approx(total[1:-1, 1:-1, 1:-1].sum())


def test_poses_are_rigid_seeded_and_inside_the_margin(small):
    poses = random_poses(small.coords, 50, np.random.default_rng(3)).numpy()
    np.testing.assert_array_equal(poses[:7], random_poses(small.coords, 7, np.random.default_rng(3)))
    np.testing.assert_allclose(pdist(poses[0]), pdist(small.coords), atol=1e-4)
    assert (
        np.sign(np.linalg.det(poses[:, 1:4] - poses[:, :1])).tolist()
        == [np.sign(np.linalg.det(small.coords[1:4] - small.coords[0]))] * 50
    )
    low, high = poses.min(axis=1), poses.max(axis=1)
    share = np.abs((low + high) / 2 - CENTRE) / (WIDTH - high + low)
    assert 0.24 < share.max() <= 0.2501


def test_rotations_are_uniform():
    poses = random_poses(np.vstack([np.zeros(3), np.eye(3)]), 4000, np.random.default_rng(0)).numpy()
    entries = (poses[:, 1:] - poses[:, :1]).reshape(-1, 9)
    # Each entry of a uniform rotation is uniform from -1 to 1.
    assert np.abs(np.sort(entries, axis=0) - np.linspace(-1, 1, 4000)[:, None]).max() < 0.07


@pytest.mark.parametrize("seed", range(6))
def test_tiles_hold_each_atom_once_and_fit_in_any_pose(seed):
    rng = np.random.default_rng(seed)
    coords = rng.normal(0, rng.uniform(5, 60, 3), (500, 3))
    parts = tiles(coords)
    assert sorted(np.concatenate(parts)) == list(range(500))
    assert all(pdist(coords[atoms]).max(initial=0) <= WIDTH for atoms in parts)
    assert (len(parts) > 1) == (pdist(coords).max() > WIDTH)


def test_a_stray_atom_does_not_cut_up_the_protein(small):
    assert sorted(map(len, tiles(np.vstack([small.coords, [9999, 0, 0]])))) == [1, len(small.coords)]
