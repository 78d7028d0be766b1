"""The first convolution and its pool on a CPU, scattered straight from the atoms with no density grid."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from qacore.jit import kernel
from qacore.models.sparse.field import Batch, Field
from qacore.models.sparse.lanes import LANES, aligned_zeros, load, load_one, multiply_add, splat, store
from qacore.models.sparse.occupancy import widen
from qacore.models.sparse.pooling import route_to_maxima, window_maxima
from qacore.voxel.density import BOX, CHANNELS
from qacore.voxel.scatter import REACH, reached_cells

_POOLED = (BOX - 3) // 2
_SEEN = 2 * _POOLED + 3  # input cells that the pool reads
_MARGIN = 4  # cells around the atoms' own, for the reach of the convolution and the pool


def first_block(batch: Batch, weight: Tensor, bias: Tensor) -> Field:
    """Layers 1 to 3 of a `Cnn3d`. ReLU and the bias commute with the pool, so they come last."""
    coords, types = batch.coords.contiguous().numpy(), batch.types.numpy()
    rows = np.repeat(np.arange(len(batch.counts), dtype=np.int32), _POOLED**3).reshape(-1, *[_POOLED] * 3)
    poses, count, start = [], len(rows), 0
    for pose, atoms in enumerate(batch.counts):
        *layout, windows, at_edge = _lay_out(
            coords[start : start + atoms], types[start : start + atoms], rows[pose], count
        )
        poses.append((count, *layout, windows, at_edge))
        count, start = count + len(windows), start + atoms
    # Flipped, as each density is pushed to its outputs where a convolution pulls.
    taps = weight.flip(2, 3, 4).permute(1, 2, 3, 4, 0).contiguous()
    return Field((_SpreadAndPool.apply(taps, poses, count) + bias).relu_(), torch.from_numpy(rows))


class _SpreadAndPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, taps: Tensor, poses: list[tuple], count: int) -> Tensor:
        ctx.save_for_backward(taps)
        ctx.poses = poses
        weights, out = taps.detach().numpy(), taps.new_zeros(count, LANES)
        block = _scratch(poses, weights)
        for first, shape, cells, types, density, windows, at_edge in poses:
            _spread(cells, types, density, weights, shape, block)
            window_maxima(block, windows, out.numpy()[first:])
            _clear(windows, block, at_edge)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        weights, incoming = ctx.saved_tensors[0].detach().numpy(), gradient.contiguous().numpy()
        to_taps = np.zeros_like(weights)
        block, to_block = _scratch(ctx.poses, weights), _scratch(ctx.poses, weights)
        for first, shape, cells, types, density, windows, at_edge in ctx.poses:
            _spread(cells, types, density, weights, shape, block)
            route_to_maxima(block, windows, incoming[first:], to_block)
            to_taps += _collect(cells, types, density, to_block, shape).reshape(weights.shape)
            _clear(windows, block, at_edge)
            _clear(windows, to_block, False)
        return torch.from_numpy(to_taps), None, None


def _scratch(poses: list[tuple], like: np.ndarray) -> np.ndarray:
    """Room for the convolution's output over any pose's bounding block."""
    return aligned_zeros(max(int(np.prod(pose[1])) for pose in poses), like)


@kernel
def _lay_out(coords: np.ndarray, types: np.ndarray, rows: np.ndarray, first_row: int) -> tuple:
    """Find one pose's densities, and number its pooled cells in `rows`.

    Returns the shape of a block that holds the pose; the result of `reached_cells`; the 27 places in the
    block that each pooled cell reads; and whether the block reaches the edge of the box.
    """
    corners = np.ceil(coords - coords.dtype.type(REACH)).astype(np.int64)
    low, shape = np.empty(3, np.int64), np.empty(3, np.int64)
    for axis in range(3):
        low[axis] = (min(max(corners[:, axis].min(), 0), _SEEN) - _MARGIN) // 2 * 2
        shape[axis] = min(max(corners[:, axis].max() + 5, 0), _SEEN) + _MARGIN - low[axis]
    strides = np.array([0, shape[1] * shape[2], shape[2], 1])
    cells, kinds, density = reached_cells(
        coords, types, np.full(3, _SEEN), strides, -((low + 2) * strides[1:]).sum()
    )

    # A pooled cell reads 5^3 inputs. `cells` places each input at its first output, 2 cells down each axis.
    marks = np.zeros(shape[0] * shape[1] * shape[2], np.bool_)
    marks[cells + 2 * (shape[1] * shape[2] + shape[2] + 1)] = True
    marks = widen(marks, (1, shape[2], shape[1] * shape[2]), 4)
    first, stop = np.maximum(low // 2, 0), np.minimum((low + shape - 1) // 2, _POOLED)
    windows = np.empty((marks.size // 8 + 1, 27), np.int32)
    taps = np.array([(tap // 9 * shape[1] + tap // 3 % 3) * shape[2] + tap % 3 for tap in range(27)])
    count = 0
    for x in range(first[0], stop[0]):
        for y in range(first[1], stop[1]):
            for z in range(first[2], stop[2]):
                cell = ((2 * x - low[0]) * shape[1] + 2 * y - low[1]) * shape[2] + 2 * z - low[2]
                if marks[cell]:
                    rows[x, y, z] = first_row + count
                    for tap in range(27):
                        windows[count, tap] = cell + taps[tap]
                    count += 1
    return shape, cells, kinds, density, windows[:count], low.min() < 0 or (low + shape).max() > _SEEN


@kernel
def _spread(
    cells: np.ndarray,
    types: np.ndarray,
    density: np.ndarray,
    taps: np.ndarray,
    shape: np.ndarray,
    block: np.ndarray,
) -> None:
    plane, line = shape[1] * shape[2], shape[2]
    for entry in range(len(cells)):
        value, cell, first = load_one(density, entry), cells[entry], 27 * types[entry]
        for a in range(3):
            for b in range(3):
                at, tap = (cell + a * plane + b * line) * LANES, (first + 9 * a + 3 * b) * LANES
                for c in range(0, 3 * LANES, LANES):
                    store(block, at + c, multiply_add(value, load(taps, tap + c), load(block, at + c)))


@kernel
def _collect(
    cells: np.ndarray, types: np.ndarray, density: np.ndarray, block: np.ndarray, shape: np.ndarray
) -> np.ndarray:
    """The transpose of `_spread`."""
    plane, line, taps = shape[1] * shape[2], shape[2], aligned_zeros(27 * CHANNELS, block)
    for entry in range(len(cells)):
        value, cell, first = load_one(density, entry), cells[entry], 27 * types[entry]
        for a in range(3):
            for b in range(3):
                at, tap = (cell + a * plane + b * line) * LANES, (first + 9 * a + 3 * b) * LANES
                for c in range(0, 3 * LANES, LANES):
                    store(taps, tap + c, multiply_add(value, load(block, at + c), load(taps, tap + c)))
    return taps


@kernel
def _clear(windows: np.ndarray, block: np.ndarray, at_edge: bool) -> None:
    """Zero the block for the next pose. The windows cover all that was written, except at the box's edge."""
    if at_edge:
        block[:] = 0
    for cell in windows.ravel():
        store(block, cell * LANES, splat(block, 0))
