"""The 3DCNN against plain dense PyTorch in float32, with the same weights, on the same threads or card."""

import copy

import numpy as np
import torch
from common import median_seconds, protein

import qacore
from qacore.defaults import GRADCAM_LAYER, POSES
from qacore.models.devices import CPU, pick_device
from qacore.models.loading import load_3dcnn
from qacore.models.sparse.field import Batch
from qacore.models.sparse.network import SparseCnn3d
from qacore.train.losses import margin_ranking_loss
from qacore.voxel.density import densities
from qacore.voxel.poses import random_poses


class Comparison:
    def __init__(self, device: torch.device) -> None:
        self.device, self.network = device, load_3dcnn("3dcnn", device).network
        self.dense_poses = 6 if device == CPU else 18  # every pose costs the dense network the same

    def posed(self, structure: qacore.Structure, count: int) -> tuple[torch.Tensor, torch.Tensor]:
        coords = random_poses(structure.coords, count, np.random.default_rng(0), self.device)
        return coords, torch.as_tensor(structure.atom_types, device=self.device)

    def scoring(self, residues: int) -> None:
        structure = protein(residues)
        grids = densities(
            *self.posed(structure, self.dense_poses)
        )  # beforehand, which favours the dense network
        tuned = copy.deepcopy(self.network).to(memory_format=torch.channels_last_3d)
        last = grids.contiguous(memory_format=torch.channels_last_3d).split(
            1 if self.device == CPU else len(grids)
        )
        dense, channels_last, fast = median_seconds(
            lambda: self.network(grids).cpu(),
            lambda: [tuned(grid).cpu() for grid in last],
            lambda: qacore.score(structure, "3dcnn", device=self.device),
        )
        report(f"score, {residues} residues, a pose", dense / self.dense_poses, fast / POSES)
        report("  against dense in channels-last", channels_last / self.dense_poses, fast / POSES)
        if self.device != CPU:
            ours, theirs = (
                qacore.score(structure, "3dcnn", device=where).quality for where in (self.device, CPU)
            )
            print(f"  quality differs from the CPU's by {abs(ours - theirs):.4f}")

    def gradcam(self, residues: int) -> None:
        structure, layers = protein(residues), self.network.layers
        grids = densities(*self.posed(structure, self.dense_poses))

        def plain() -> torch.Tensor:
            maps = layers[:GRADCAM_LAYER](grids).requires_grad_()
            (gradient,) = torch.autograd.grad(layers[GRADCAM_LAYER:](maps).sum(), maps)
            return (maps * gradient.mean((2, 3, 4), keepdim=True)).sum(1).relu().detach().cpu()

        dense, fast = median_seconds(plain, lambda: qacore.gradcam(structure, device=self.device))
        report(f"Grad-CAM, {residues} residues, a pose", dense / self.dense_poses, fast / POSES)

    def training(self, residues: int) -> None:
        atoms = self.posed(protein(residues), 9)
        network = copy.deepcopy(self.network).train().requires_grad_()
        optimizer, grids = torch.optim.Adam(network.parameters(), 3e-4, fused=True), densities(*atoms)

        def step(raw: torch.Tensor) -> None:
            optimizer.zero_grad()
            (margin_ranking_loss(raw, torch.linspace(0.1, 0.9, 9).to(raw)) + raw.square().mean()).backward()
            optimizer.step()
            next(network.parameters()).sum().item()  # waits for a card to finish

        times = median_seconds(
            lambda: step(network(grids)), lambda: step(SparseCnn3d(network)(Batch.of_poses(*atoms)))
        )
        report(f"training step, 9 x {residues} residues", *times)


def report(name: str, dense: float, fast: float) -> None:
    print(f"{name:38} dense {1000 * dense:8.1f} ms   qacore {1000 * fast:6.1f} ms   {dense / fast:5.1f}x")


def main(options) -> None:
    comparison = Comparison(pick_device(options.device))
    print(f"on {comparison.device}")
    comparison.scoring(150)
    comparison.scoring(500)
    comparison.gradcam(150)
    comparison.training(150)
