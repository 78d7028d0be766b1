"""The 3DCNN against plain dense PyTorch, with the same weights, threads and precision."""

import copy
import shutil
import tempfile
from pathlib import Path

import numpy as np
import torch
from common import SAMPLES, median_seconds, protein, run_qacore

import qacore
from qacore.defaults import GRADCAM_LAYER, POSES
from qacore.models.loading import load_3dcnn
from qacore.models.sparse.field import Batch
from qacore.models.sparse.network import SparseCnn3d
from qacore.train.losses import margin_ranking_loss
from qacore.voxel.density import densities
from qacore.voxel.poses import random_poses

DENSE_POSES = 6  # the dense cost is the same for every pose, so it is timed on a few
NETWORK = load_3dcnn("3dcnn", "cpu").network


def posed(structure: qacore.Structure, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    coords = random_poses(structure.coords, count, np.random.default_rng(0))
    return torch.tensor(coords), torch.tensor(structure.atom_types)


def report(name: str, dense: float, fast: float) -> None:
    print(
        f"{name:38} dense {1000 * dense:8.1f} ms   qacore {1000 * fast:6.1f} ms   {dense / fast:5.1f}x",
        flush=True,
    )


def scoring(residues: int) -> None:
    structure = protein(residues)
    grids = densities(*posed(structure, DENSE_POSES))  # made beforehand, which favours the dense network
    tuned = copy.deepcopy(NETWORK).to(memory_format=torch.channels_last_3d)
    last = grids.contiguous(memory_format=torch.channels_last_3d).split(1)
    dense, channels_last, fast = median_seconds(
        lambda: NETWORK(grids),
        lambda: [tuned(grid) for grid in last],
        lambda: qacore.score(structure, "3dcnn", device="cpu"),
    )
    report(f"score, {residues} residues, a pose", dense / DENSE_POSES, fast / POSES)
    report("  against dense in channels-last", channels_last / DENSE_POSES, fast / POSES)


def gradcam(residues: int) -> None:
    structure = protein(residues)
    grids = densities(*posed(structure, DENSE_POSES))

    def plain() -> torch.Tensor:
        maps = NETWORK.layers[:GRADCAM_LAYER](grids).requires_grad_()
        (gradient,) = torch.autograd.grad(NETWORK.layers[GRADCAM_LAYER:](maps).sum(), maps)
        return (maps * gradient.mean((2, 3, 4), keepdim=True)).sum(1).relu()

    dense, fast = median_seconds(plain, lambda: qacore.gradcam(structure, device="cpu"))
    report(f"Grad-CAM, {residues} residues, a pose", dense / DENSE_POSES, fast / POSES)


def training(residues: int) -> None:
    atoms = posed(protein(residues), 9)
    network = copy.deepcopy(NETWORK).train().requires_grad_()
    optimizer, grids = torch.optim.Adam(network.parameters(), 3e-4, fused=True), densities(*atoms)

    def step(raw: torch.Tensor) -> None:
        optimizer.zero_grad()
        (margin_ranking_loss(raw, torch.linspace(0.1, 0.9, 9)) + raw.square().mean()).backward()
        optimizer.step()

    times = median_seconds(
        lambda: step(network(grids)), lambda: step(SparseCnn3d(network)(Batch.of_poses(*atoms)))
    )
    report(f"training step, 9 x {residues} residues", *times)


def memory(files: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        samples = sorted(SAMPLES.glob("*.pdb"))
        for index in range(files):
            shutil.copy(samples[index % len(samples)], Path(folder, f"{index}.pdb"))
        seconds, peak = run_qacore("score", folder, "--model", "3dcnn", "--poses", 4, "--device", "cpu")
    print(f"{files} files at 4 poses: {seconds:.0f} s, peak {peak:.2f} GB")
    seconds, peak = run_qacore("score", SAMPLES, "--model", "3dcnn", "--device", "cpu")
    print(f"{len(samples)} files at {POSES} poses: {seconds:.0f} s, peak {peak:.2f} GB")


if __name__ == "__main__":
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads, float32")
    scoring(150)
    scoring(500)
    gradcam(150)
    training(150)
    memory(1000)
