"""What accelerators do differently: large batches of several models, bfloat16 products, and a limit on memory.

The same code is run on the CPU, so that it is tested where there is no card.
"""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import ACCELERATORS, BAD, GOOD, SAMPLES, moved, part

import qacore
from qacore.api import score_all
from qacore.batch.scoring import score_entries
from qacore.explain.gradcam import gradcam_values
from qacore.models import posing
from qacore.models.loading import load_3dcnn
from qacore.models.sparse.network import SparseCnn3d
from qacore.structure.sources import find_models
from qacore.train.__main__ import main as train


@pytest.fixture(scope="module")
def models(native):
    stray = part(native, 60, 100)
    stray = replace(stray, coords=np.vstack([stray.coords[:-1], np.float32([[9999, 0, 0]])]))
    return [part(qacore.read(GOOD), 0, 60), stray, moved(part(qacore.read(BAD), 0, 50), 0)]


@pytest.fixture(scope="module")
def expected(models):
    return gradcam_values(load_3dcnn("3dcnn", "cpu"), models, [10], 2, 0)


def spy_on_batches(monkeypatch, memory, most=99):
    sizes, start = [], SparseCnn3d.start

    def spying(self, batch, layer):
        if len(batch.counts) > most:
            raise torch.cuda.OutOfMemoryError
        sizes.append(len(batch.counts))
        return start(self, batch, layer)

    monkeypatch.setattr(posing, "free_memory", lambda device: memory)
    monkeypatch.setattr(SparseCnn3d, "start", spying)
    return sizes


@pytest.mark.parametrize(("memory", "most", "largest"), [(1e11, 99, 8), (6e8, 99, 4), (1e11, 3, 2)])
def test_models_share_batches_that_fit_the_memory(models, expected, monkeypatch, memory, most, largest):
    sizes = spy_on_batches(monkeypatch, int(memory), most)
    values, scores = gradcam_values(load_3dcnn("3dcnn", "cpu"), models, [10], 2, 0)
    assert (sum(sizes), max(sizes)) == (8, largest)
    np.testing.assert_allclose(scores, expected[1], atol=1e-4)
    np.testing.assert_allclose(np.hstack(values), np.hstack(expected[0]), atol=1e-3 * np.hstack(values).max())


def test_too_little_memory_is_a_clear_error(small, monkeypatch):
    spy_on_batches(monkeypatch, 0, most=0)
    with pytest.raises(qacore.InputError, match="out of memory"):
        qacore.score(small, "3dcnn", poses=1, device="cpu")


def test_bfloat16_products_keep_quality_within_a_hundredth(models, expected):
    network = SparseCnn3d(load_3dcnn("3dcnn", "cpu").network, frozen=True, kernels=False)
    network.products = torch.bfloat16
    [raw] = posing.pose_scores(network, models[:1], 2, 0)
    assert (
        0 < abs(network.network.quality(raw.mean()) - network.network.quality(expected[1][0].mean())) < 0.01
    )


@pytest.mark.parametrize("device", ACCELERATORS)
@pytest.mark.parametrize("model", ["local", "3dcnn"])
def test_a_batch_of_files_scores_as_on_the_cpu(device, model):
    def scores(where):
        results = score_entries(find_models([SAMPLES]), model, {}, poses=6, per_residue=True, device=where)
        return [states[0] for _, states in results]

    for (ours, residues), (theirs, wanted) in zip(scores(device), scores("cpu"), strict=True):
        assert ours.quality == pytest.approx(theirs.quality, abs=0.01)
        assert np.abs(residues.quality - wanted.quality).mean() < 0.03


@pytest.mark.parametrize("device", ACCELERATORS)
def test_voxelizing_and_classifying_stay_on_the_device(native, device):
    maps = qacore.voxelize(native, device=device).maps
    assert maps.device.type == device
    torch.testing.assert_close(maps.cpu(), qacore.voxelize(native, device="cpu").maps, atol=1e-4, rtol=0)
    ours, theirs = (qacore.classify(native, device=where)[0] for where in (device, "cpu"))
    assert ours.confidence == pytest.approx(theirs.confidence, abs=0.01)


@pytest.mark.parametrize("device", ACCELERATORS)
def test_a_network_trained_on_the_device_scores_on_the_cpu(small, tmp_path, device):
    for name, structure in (("a", small), ("b", part(small, 0, 40))):
        (tmp_path / name).mkdir()
        for file in ("native", "1", "2"):
            (tmp_path / name / f"{file}.pdb").write_text(qacore.structure.io.pdb_text(structure))
    assert (
        train(["3dcnn", str(tmp_path), "--out", str(tmp_path / ".run"), "--steps", "3", "--device", device])
        == 0
    )
    assert (
        0 < score_all([small], tmp_path / ".run" / "3dcnn.safetensors", poses=1, device="cpu")[0].quality < 1
    )
