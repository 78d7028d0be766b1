"""Grad-CAM (Selvaraju et al. 2017) of the 3DCNN's raw score: where the grounds for a worse score lie."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from qacore.errors import InputError
from qacore.models.cnn3d import LAST_GRID_LAYER
from qacore.models.devices import thread_map
from qacore.models.posing import Part, posed_parts
from qacore.models.sparse.field import Batch, Field
from qacore.models.sparse.network import FIRST_BLOCK, SparseCnn3d
from qacore.structure.structure import Structure


def gradcam_of_atoms(
    network: SparseCnn3d, structure: Structure, layers: Sequence[int], poses: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """(layers, A) Grad-CAM at each atom as a mean over poses, and the (poses,) raw scores. `layers` ascend."""
    if not all(1 <= layer <= LAST_GRID_LAYER for layer in layers):
        raise InputError(f"the Grad-CAM layer must be from 1 to {LAST_GRID_LAYER}")

    def run(part: Part) -> tuple[Part, np.ndarray, np.ndarray]:
        maps, raw = gradcam_maps(network, part.batch, layers)
        values = [
            network.at_atoms(field, layer, part.batch).view(len(raw), -1)
            for layer, field in zip(layers, maps, strict=True)
        ]
        return part, torch.stack(values).sum(1).cpu().numpy(), raw.cpu().numpy()

    parts = posed_parts(structure, poses, seed, network.device, fine=layers[0] < FIRST_BLOCK)
    total, scores = np.zeros((len(layers), len(structure.coords))), np.zeros(poses)
    for part, values, raw in thread_map(run, parts, network.device):
        total[:, part.atoms] += values / poses
        scores[part.poses] += raw * part.share
    return total, scores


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
        poses, counts = len(raw), field.occupied.flatten(1).sum(1).tolist()
        values, cells = field.values.detach(), field.rows[0].numel()
        weights = (
            gradient[:poses] + torch.stack([run.sum(0) for run in gradient[poses:].split(counts)])
        ) / cells
        occupied = [run @ weight for run, weight in zip(values[poses:].split(counts), weights, strict=True)]
        maps.append(
            replace(field, values=torch.cat([(values[:poses] * weights).sum(1), *occupied]).relu()[:, None])
        )
    return maps, raw.detach()
