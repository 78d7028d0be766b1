from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import ACCELERATORS, relative_error

from qacore.errors import InputError
from qacore.explain.perturbation import replacement, scan
from qacore.models.capsules.changes import Changes
from qacore.models.capsules.design import PRESETS
from qacore.models.capsules.network import CapsuleNetwork, route
from qacore.models.devices import CPU
from qacore.models.loading import load_classifier
from qacore.models.weights import read_weights, write_weights
from qacore.voxel.fills import Spheres, filled_grid
from qacore.voxel.frames import on_principal_axes

DESIGNS = {name: replace(design, filters=8) for name, design in PRESETS.items()}
DESIGNS["baseline"] = replace(DESIGNS["kras-hras-2d"], capsules=False)


@pytest.fixture(scope="module")
def spheres(native):
    return Spheres.of(on_principal_axes(native.coords), native.kind[native.residue], native.slot)


def network_of(name):
    torch.manual_seed(0)
    return CapsuleNetwork(DESIGNS[name], 3)


def test_routing_is_sabours_procedure():
    predictions = np.random.default_rng(0).normal(size=(3, 5, 4))
    logits = np.zeros((5, 3))
    for _ in range(3):
        couplings = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
        sums = [sum(couplings[i, j] * predictions[j, i] for i in range(5)) for j in range(3)]
        capsules = [s * np.linalg.norm(s) / (1 + s @ s) for s in sums]
        logits += [[predictions[j, i] @ capsules[j] for j in range(3)] for i in range(5)]
    np.testing.assert_allclose(route(torch.tensor(predictions[None]))[0], capsules, atol=1e-9)


@pytest.mark.parametrize("name", DESIGNS)
def test_training_on_patches_equals_the_dense_network(spheres, name):
    network, samples = network_of(name), [spheres, spheres[np.arange(500)]]
    sample, entry = Spheres.fills_of_each(samples, CPU)
    fast = Changes(network).capsules(2, sample, entry, torch.ones(len(entry)))
    dense = network(torch.stack([filled_grid(one, CPU) for one in samples]))
    assert relative_error(fast.detach(), dense.detach()) < 1e-4
    gradients = [torch.autograd.grad(out.norm(dim=-1).sum(), network.parameters()) for out in (fast, dense)]
    assert max(map(relative_error, *gradients)) < 1e-3


@pytest.mark.parametrize("device", ["cpu", *ACCELERATORS])
@pytest.mark.parametrize("change", ["remove", "displace", "retype"])
@pytest.mark.parametrize("name", ["full", "kras-hras-2d", "psi-blast-3d"])
@torch.no_grad()
def test_a_scan_equals_encoding_and_running_again(spheres, name, change, device):
    network, parts = network_of(name), [np.arange(0, 9), np.arange(400, 700), np.arange(len(spheres))]
    expected = []
    for rows in parts:
        new = replacement(spheres[rows], change, spheres.centre.mean(axis=0))
        rest = spheres[np.setdiff1d(np.arange(len(spheres)), rows)]
        expected.append(network(torch.maximum(filled_grid(rest, CPU), filled_grid(new, CPU))[None])[0])
    assert relative_error(expected[1], network(filled_grid(spheres, CPU)[None])[0]) > 1e-2
    found = scan(network.to(device), spheres, parts, change).cpu()
    assert relative_error(found, torch.stack(expected)) < (1e-4 if device == "cpu" else 1e-2)


@pytest.mark.parametrize("model", ["ras-isoform", "ras-family"])
def test_the_shipped_networks_read_every_cell_and_the_papers_do_not(model):
    def unread(network):
        grid = torch.rand(1, 8, 64, 64, 64, generator=torch.Generator().manual_seed(0), requires_grad=True)
        return int((torch.autograd.grad(network(grid).norm(), grid)[0].abs().sum(1) == 0).sum())

    assert unread(CapsuleNetwork(load_classifier(model, "cpu").network.design, 2)) == 0
    assert unread(network_of("psi-blast-3d")) > 64**3 / 2


@pytest.mark.parametrize("design", [{"filters": 10**12}, {"stride": 0}, {"colour": 1}])
def test_a_damaged_design_is_refused(tmp_path, design):
    weights = read_weights("ras-family", "capsnet")
    weights.record["design"] |= design
    write_weights(tmp_path / "w.safetensors", weights)
    with pytest.raises(InputError, match="damaged"):
        load_classifier(tmp_path / "w.safetensors")
