"""Grad-CAM (Selvaraju et al. 2017) of the 3DCNN's raw score: where the grounds for a worse score lie."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from qacore.errors import InputError
from qacore.models.cnn3d import LAST_GRID_LAYER
from qacore.models.posing import Part, Probes, by_part, posed_parts, run_parts
from qacore.models.sparse.field import Batch, Field
from qacore.models.sparse.network import FIRST_BLOCK, SparseCnn3d
from qacore.structure.structure import Structure


def gradcam_values(
    network: SparseCnn3d,
    structures: Sequence[Structure],
    layers: Sequence[int],
    poses: int,
    seed: int,
    probes: Sequence[Probes] = (),
) -> tuple[list[np.ndarray], np.ndarray]:
    """For each structure, (layers, A) Grad-CAM as a mean over poses; and the (structures, poses) raw scores.

    The maps are read at the atoms, or at each structure's `probes`. `layers` ascend.
    """
    check_layers(layers)

    def run(parts: Sequence[Part], batch: Batch) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        maps, raw = gradcam_maps(network, batch, layers)
        counts = [len(part.probes) for part in parts for _ in range(len(part.points))]
        pose = torch.repeat_interleave(torch.tensor(counts, device=raw.device))
        points = torch.cat([part.points.flatten(0, 1) for part in parts])
        values = torch.stack(
            [network.read(*pair, pose, points)[:, 0] for pair in zip(maps, layers, strict=True)]
        )
        shapes = [part.points.shape[:2] for part in parts]
        pieces = values.split([shape.numel() for shape in shapes], 1)
        sums = [
            piece.unflatten(1, shape).sum(1).cpu().numpy()
            for piece, shape in zip(pieces, shapes, strict=True)
        ]
        return zip(sums, by_part(raw, parts), strict=True)

    parts = posed_parts(structures, poses, seed, network.device, layers[0] < FIRST_BLOCK, probes)
    totals = [np.zeros((len(layers), len(points.coords))) for points in probes or structures]
    scores = np.zeros((len(structures), poses))
    for part, (values, raw) in run_parts(run, parts, network.device):
        totals[part.owner][:, part.probes] += values / poses
        scores[part.owner, part.poses] += raw * part.share
    return totals, scores


def check_layers(layers: Sequence[int]) -> None:
    if not all(1 <= layer <= LAST_GRID_LAYER for layer in layers):
        raise InputError(f"the Grad-CAM layer must be from 1 to {LAST_GRID_LAYER}")


def gradcam_maps(network: SparseCnn3d, batch: Batch, layers: Sequence[int]) -> tuple[list[Field], Tensor]:
    """For each layer, ReLU of its channels summed with their mean gradients as weights; and the raw scores."""
    with torch.no_grad():
        fields = [network.start(batch, layers[0])]
    with torch.enable_grad():
        fields[0].values.requires_grad_()
        for done, layer in pairwise(layers):
            fields.append(network.advance(fields[-1], done, layer))
        raw = network.finish(fields[-1], layers[-1])
        gradients = torch.autograd.grad(raw.sum(), [field.values for field in fields])
    maps = []
    for field, gradient in zip(fields, gradients, strict=True):
        # A pose has one empty row, whose gradient is the sum over its empty cells, then a run of occupied rows.
        poses = torch.arange(len(raw), device=raw.device)
        pose = torch.cat([poses, poses.repeat_interleave(field.occupied.flatten(1).sum(1))])
        weights = gradient.new_zeros(len(raw), gradient.shape[1]).index_add_(0, pose, gradient)
        values = (field.values.detach() * weights[pose]).sum(1, keepdim=True) / field.rows[0].numel()
        maps.append(replace(field, values=values.relu()))
    return maps, raw.detach()
