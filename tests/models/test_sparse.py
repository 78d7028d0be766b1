"""The fast path against the plain dense network."""

import copy

import numpy as np
import pytest
import torch
from helpers import ACCELERATORS, relative_error

from qacore.explain.gradcam import gradcam_maps
from qacore.models.cnn3d import Cnn3d
from qacore.models.loading import load_3dcnn
from qacore.models.sparse.field import Batch
from qacore.models.sparse.network import SparseCnn3d
from qacore.voxel.density import densities
from qacore.voxel.poses import CENTRE, WIDTH, random_poses

PATHS = [pytest.param("cpu", True, id="kernels"), pytest.param("cpu", False, id="torch")] + [
    pytest.param(*device.values, False, marks=device.marks) for device in ACCELERATORS
]


@pytest.fixture(autouse=True)
def full_precision(monkeypatch):
    monkeypatch.setattr("qacore.models.sparse.network.product_type", lambda device: None)


@pytest.fixture(scope="module")
def atoms(small):
    """One pose near the middle, and one split between opposite corners and partly outside the box."""
    coords = random_poses(small.coords, 2, np.random.default_rng(0)).numpy()
    coords[1] = (coords[1] - coords[1].mean(axis=0) + 2) % 124 - 2
    return torch.tensor(coords), torch.tensor(small.atom_types)


@pytest.fixture(scope="module")
def network():
    return copy.deepcopy(load_3dcnn("3dcnn", "cpu").network)


def batch_on(device, atoms):
    return Batch.of_poses(*(tensor.to(device) for tensor in atoms))


def test_the_layers_have_the_papers_shapes():
    grid, shapes = torch.zeros(1, 11, 120, 120, 120, device="meta"), {}
    for number, layer in enumerate(Cnn3d().to("meta").eval().layers, 1):
        grid = layer(grid)
        shapes[number] = grid.shape[1:3]
    expected = {
        3: (16, 58),
        7: (32, 27),
        10: (32, 25),
        14: (64, 11),
        27: (512, 1),
        29: (256,),
        31: (128,),
        33: (1,),
    }
    assert len(shapes) == 33
    assert {number: shapes[number] for number in expected} == expected
    assert Cnn3d().cell_centres(10) == (4, 10)


@pytest.fixture(scope="module")
def dense_gradcam(network, atoms):
    maps = {}
    grid = network.layers[:3](densities(*atoms)).requires_grad_()
    for number, layer in enumerate(network.layers[3:], 4):
        maps[number] = grid = layer(grid)
    layers = (5, 10, 14)
    gradients = torch.autograd.grad(grid.sum(), [maps[layer] for layer in layers])
    return grid[:, 0].detach(), {
        layer: (maps[layer] * gradient.double().mean((2, 3, 4), keepdim=True)).sum(1).relu().detach()
        for layer, gradient in zip(layers, gradients, strict=True)
    }


@pytest.mark.parametrize(("device", "kernels"), PATHS)
def test_scores_and_gradcam_equal_the_dense_networks(network, atoms, dense_gradcam, device, kernels):
    raw, expected = dense_gradcam
    fast = SparseCnn3d(copy.deepcopy(network).to(device), frozen=True, kernels=kernels)
    np.testing.assert_allclose(fast(batch_on(device, atoms)).cpu(), raw, rtol=1e-4)
    for layer, truth in expected.items():
        (field,), _ = gradcam_maps(fast, batch_on(device, atoms), [layer])
        assert truth.any()
        assert relative_error(field.dense()[:, 0].cpu(), truth) < 1e-4, layer


def trained_once(network, forward):
    network = copy.deepcopy(network).train().requires_grad_()
    raw = forward(network)
    (raw[0] - 0.5 * raw[1]).backward()
    gradients = {name: parameter.grad.cpu() for name, parameter in network.named_parameters()}
    statistics = {name: buffer.cpu() for name, buffer in network.named_buffers() if "running" in name}
    return raw.detach().cpu(), gradients, statistics


@pytest.fixture(scope="module")
def dense_step(network, atoms):
    """In float64: over 175,000 mostly equal cells, the dense float32 gradients are themselves off by 1e-3."""

    def forward(net):
        grids = densities(*atoms).double()
        slabs = [
            net.layers[0](grids[:, :, start : start + 10]) for start in range(0, 118, 8)
        ]  # to spare memory
        return net.layers[1:](torch.cat(slabs, 2))[:, 0]

    return trained_once(copy.deepcopy(network).double(), forward)


@pytest.mark.parametrize(("device", "kernels"), PATHS)
def test_a_training_step_equals_the_dense_networks(network, atoms, dense_step, device, kernels):
    raw, gradients, statistics = trained_once(
        copy.deepcopy(network).to(device),
        lambda net: SparseCnn3d(net, kernels=kernels)(batch_on(device, atoms)),
    )
    assert relative_error(raw, dense_step[0]) < 1e-4
    largest = max(gradient.norm() for gradient in dense_step[1].values())
    for name, truth in dense_step[1].items():
        if truth.norm() < 1e-9 * largest:  # a bias before batch norm has no effect
            assert gradients[name].norm() < 1e-4 * largest, name
        else:
            assert relative_error(gradients[name], truth) < 1e-4, name
    for name, truth in dense_step[2].items():
        assert relative_error(statistics[name], truth) < 1e-4, name


@pytest.mark.parametrize("seed", range(4))
def test_the_kernels_equal_the_torch_layers_on_random_atoms(network, seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 60, 3).tolist()
    coords = rng.normal(rng.uniform(0, 120, 3), rng.uniform(1, 40), (sum(counts), 3)).round(seed)
    batch = Batch(
        torch.tensor(coords, dtype=torch.float32), torch.tensor(rng.integers(0, 11, len(coords))), counts
    )
    for layer in (3, 7, 14):
        fast, plain = (SparseCnn3d(network, True, kernels).start(batch, layer) for kernels in (True, False))
        assert relative_error(fast.dense(), plain.dense()) < 1e-4


def test_the_score_is_differentiable_in_the_coordinates(network, atoms):
    coords = atoms[0][:1].clone().requires_grad_()
    (fast,) = torch.autograd.grad(
        SparseCnn3d(network, frozen=True)(Batch.of_poses(coords, atoms[1])).sum(), coords
    )
    (dense,) = torch.autograd.grad(network(densities(coords, atoms[1])).sum(), coords)
    assert relative_error(fast, dense) < 1e-2  # where a pool ties, either choice is right


def test_the_network_sees_the_whole_of_every_posed_atom():
    """Cell i feeds the score if it does with all weights positive."""
    reach = torch.ones(1, 1, 120, requires_grad=True)
    grid = reach
    for layer in Cnn3d().layers:
        if isinstance(layer, torch.nn.Conv3d | torch.nn.MaxPool3d):
            grid = torch.nn.functional.avg_pool1d(grid, 3, 1 if isinstance(layer, torch.nn.Conv3d) else 2)
    seen = torch.autograd.grad(grid.sum(), reach)[0].flatten().nonzero()
    assert (seen.min(), seen.max()) == (CENTRE - WIDTH / 2 - 2, CENTRE + WIDTH / 2 + 2)


@pytest.mark.parametrize("seed", range(5))
@torch.no_grad()
def test_the_kernels_equal_the_plain_layers_on_any_cloud_of_atoms(network, seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 60, 3).tolist()
    coords = np.vstack(
        [rng.normal(rng.uniform(-5, 125, 3), rng.uniform(0, 8), (count, 3)) for count in counts]
    )
    coords[::3] = coords[::3].round()  # exactly 2 A from some cells
    batch = Batch(
        torch.tensor(coords, dtype=torch.float32), torch.tensor(rng.integers(11, size=len(coords))), counts
    )
    frozen = copy.deepcopy(network).eval()
    fast, plain = (
        SparseCnn3d(frozen, frozen=True, kernels=kernels).start(batch, 10).dense()
        for kernels in (True, False)
    )
    assert relative_error(fast, plain) < 1e-5
