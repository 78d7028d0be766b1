"""The network on grids that each differ from one base grid in few cells, at the cost of those cells alone.

Both convolutions are linear, so only the patches that hold a change need be convolved. Sensitivity starts
from a chain's own grid; training starts from the empty one, since a protein fills 1% of the cells.
"""

from functools import lru_cache

import torch
from torch import Tensor

from qacore.models.capsules.network import CapsuleNetwork
from qacore.voxel.fills import CELLS, image_cells


class Changes:
    def __init__(self, network: CapsuleNetwork, base: Tensor | None = None) -> None:
        """`base` is an (8, 64, 64, 64) grid, or None for the empty one."""
        self.network = network
        if base is None:
            assert network.first.bias is not None
            dimensions = network.design.dimensions
            first = network.first.bias.view(1, -1, *[1] * dimensions)
            first = first.expand(1, -1, *[network.sides[1]] * dimensions)
        else:
            first = network.convolved(base[None])
        self.first = first[0].flatten(1).T  # (positions, filters)
        self.second = network.second(first.relu())[0].flatten(1).T

    def capsules(self, count: int, sample: Tensor, entry: Tensor, change: Tensor) -> Tensor:
        """(count, K, D) class capsules of grids in which each flat `entry` of a `sample` moves by `change`.

        An entry that is listed twice for one sample changes once.
        """
        network, channel, cell = self.network, entry // CELLS, entry % CELLS
        if network.design.dimensions == 2:
            cell = image_cells(cell.device)[cell]
        item, row, tap, sample, position = self._patches(0, count, sample, cell)
        weight = network.first.weight.flatten(2)
        patches = weight.new_zeros(len(position), *weight.shape[1:])
        patches[row, channel[item], tap] = change[item]
        before = self.first.index_select(0, position)  # unlike [], its gradient is summed in a fixed order
        moved = (before + patches.flatten(1) @ weight.flatten(1).T).relu() - before.relu()

        item, row, tap, sample, position = self._patches(1, count, sample, position)
        weight = network.second.weight.flatten(2)
        patches = moved.new_zeros(len(position), *weight.shape[1:])
        patches[row, :, tap] = moved.index_select(0, item)
        second = self.second.repeat(count, 1, 1)
        second[sample, position] += patches.flatten(1) @ weight.flatten(1).T
        return network.head(second)

    def _patches(self, layer: int, count: int, sample: Tensor, cell: Tensor) -> tuple[Tensor, ...]:
        """For each reading of an item by a patch, the item, patch and tap; for each patch, sample and position."""
        design, (side, after) = self.network.design, self.network.sides[layer : layer + 2]
        positions, taps = _readers(design.dimensions, side, design.kernel, design.stride, cell.device)
        item, reader = (positions[cell] >= 0).nonzero().unbind(1)
        size, cell = after**design.dimensions, cell[item]
        key = sample[item] * size + positions[cell, reader]
        touched = torch.zeros(count * size, dtype=torch.bool, device=cell.device).index_fill_(0, key, True)
        patch = touched.nonzero()[:, 0]
        return item, touched.cumsum(0)[key] - 1, taps[cell, reader], patch // size, patch % size


@lru_cache(maxsize=8)
def _readers(
    dimensions: int, side: int, kernel: int, stride: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    """(side ** dimensions, F) the flat positions of the patches that read each cell, or -1, and by which tap."""
    after, cells = (side - kernel) // stride + 1, torch.arange(side)[:, None]
    patch = cells // stride - torch.arange(-(-kernel // stride))
    tap = cells - patch * stride
    patch = patch.masked_fill((patch < 0) | (patch >= after) | (tap >= kernel), -(after**dimensions))

    def extend(table: Tensor, axis: Tensor, size: int) -> Tensor:
        return (table[:, None, :, None] * size + axis[None, :, None, :]).flatten(2).flatten(0, 1)

    positions, taps = patch, tap
    for _ in range(dimensions - 1):
        positions, taps = extend(positions, patch, after), extend(taps, tap, kernel)
    return positions.clamp(min=-1).to(device), taps.to(device)
