import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import BAD, GOOD, joined
from scipy.ndimage import map_coordinates

import qacore
from qacore.explain.gradcam import gradcam_maps, gradcam_values
from qacore.models.loading import load_3dcnn
from qacore.models.sparse.field import Batch
from qacore.models.sparse.network import SparseCnn3d
from qacore.voxel.poses import random_poses


def test_each_poses_map_is_read_at_that_poses_atoms(small):
    poses = random_poses(small.coords, 3, np.random.default_rng(5)).numpy()
    expected = []
    for pose in poses:
        batch = Batch.of_poses(torch.tensor(pose[None]), torch.tensor(small.atom_types))
        (field,), _ = gradcam_maps(load_3dcnn("3dcnn", "cpu"), batch, [10])
        expected.append(map_coordinates(field.dense()[0, 0].numpy(), (pose.T - 10) / 4, order=1))
    values = qacore.gradcam(small, poses=3, seed=5).atom_values
    assert values.max() > 0
    np.testing.assert_allclose(values, np.mean(expected, axis=0), atol=1e-3 * values.max())


def test_a_good_model_looks_better_on_the_shared_scale():
    good, bad = (qacore.gradcam(path, poses=6) for path in (GOOD, BAD))
    assert good.scale == bad.scale
    assert good.atom_quality.mean() > bad.atom_quality.mean() + 0.15


@pytest.mark.parametrize("layer", [1, 3, 27])
def test_other_layers_can_be_explained(small, layer):
    result = qacore.gradcam(small, layer=layer, poses=1)
    assert result.atom_values.shape == (len(small.coords),)
    assert result.scale != qacore.gradcam(small, poses=1).scale


@pytest.mark.parametrize(
    ("options", "cause"), [({"layer": 0}, "layer"), ({"layer": 28}, "layer"), ({"model": "local"}, "3dcnn")]
)
def test_what_cannot_be_explained_is_refused(small, options, cause):
    with pytest.raises(qacore.InputError, match=cause):
        qacore.gradcam(small, **options)


def test_each_tile_of_a_wide_structure_is_explained_as_if_alone(small):
    wide = joined(small, replace(small, coords=small.coords + np.float32([200, 0, 0])))
    values, alone = (qacore.gradcam(structure, poses=2).atom_values for structure in (wide, small))
    np.testing.assert_allclose(values, np.tile(alone, 2), atol=0.02 * alone.max())


def test_the_map_depends_on_what_the_network_learned():
    """The check of Adebayo et al. 2018: random weights must give another map than another seed of poses does."""
    trained, structure = load_3dcnn("3dcnn", "cpu"), qacore.read(GOOD.with_name("04_loops.pdb"))
    first, second = (gradcam_values(trained, [structure], [10], 30, seed)[0][0][0] for seed in (0, 1))
    assert np.corrcoef(first, second)[0, 1] > 0.9
    similarities = []
    for seed in range(4):
        torch.manual_seed(seed)
        network = copy.deepcopy(trained.network)
        for layer in network.layers:
            if isinstance(layer, torch.nn.Conv3d | torch.nn.Linear):
                layer.weight.normal_(0, float(layer.weight.std()))
        values = gradcam_values(SparseCnn3d(network, frozen=True), [structure], [10], 8, 0)[0][0][0]
        similarities.append(np.corrcoef(first, values)[0, 1] if values.any() else 0)
    assert np.mean(similarities) < 0.5
