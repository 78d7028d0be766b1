"""Convolution of a field on a CPU, by Winograd's F(3, 3) on each axis (Lavin and Gray 2016).

A tile of 5^3 inputs gives 3^3 outputs for 125 products instead of 729. Only tiles with an occupied
output are computed.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from qacore.jit import inlined, kernel
from qacore.models.sparse.field import Field
from qacore.models.sparse.lanes import LANES, add, aligned_zeros, load, load_one, multiply_add, splat, store
from qacore.models.sparse.occupancy import output_rows

# From the points 0, 1, -1, 2 and infinity.
_INPUT = np.array(
    [[2, -1, -2, 1, 0], [0, -2, -1, 1, 0], [0, 2, -3, 1, 0], [0, -1, 0, 1, 0], [0, 2, -1, -2, 1]]
)
_FILTER = np.array([[3, 0, 0], [-3, -3, -3], [-1, 1, -1], [1, 2, 4], [0, 0, 6]]) / 6
_OUTPUT = np.array([[1, 1, 1, 1, 0], [0, 1, -1, 2, 0], [0, 1, 1, 4, 1]])
_MATRICES = tuple(np.ascontiguousarray(m, np.float32) for m in (_INPUT, _INPUT.T, _OUTPUT.T, _OUTPUT))
_GROUP = 6  # tiles multiplied at once, which fill the vector registers
_EMPTY, _PADDING = -1, -2  # in place of a corner: the tile of a pose's empty row, and one that fills a group
_FILTER_3D = np.kron(np.kron(_FILTER, _FILTER), _FILTER)


def transform_filter(weight: Tensor) -> Tensor:
    """(125, inputs, outputs) from a Conv3d's (outputs, inputs, 3, 3, 3) weight."""
    taps = weight.permute(2, 3, 4, 1, 0).reshape(27, -1)
    return (weight.new_tensor(_FILTER_3D) @ taps).view(125, weight.shape[1], weight.shape[0])


def convolve(field: Field, filters: Tensor, bias: Tensor) -> Field:
    """As `field.convolve`, with the result of `transform_filter`. Channels must be multiples of 16."""
    rows, count = output_rows(field.rows.numpy(), 1)
    values = _Convolution.apply(field.values, filters, bias, field.rows.numpy(), rows, count)
    return Field(values, torch.from_numpy(rows))


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        values: Tensor,
        filters: Tensor,
        bias: Tensor,
        rows: np.ndarray,
        out_rows: np.ndarray,
        count: int,
    ) -> Tensor:
        values = values.contiguous()
        tiles = _occupied_tiles(out_rows)
        ctx.save_for_backward(values, filters)
        ctx.layout = rows, out_rows, tiles
        out = bias.repeat(count, 1)
        for part in _parts(tiles, filters):
            _scatter(_times(_gather(values, rows, part, 5), filters), out_rows, part, 3, out)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (values, filters), (rows, out_rows, tiles) = ctx.saved_tensors, ctx.layout
        gradient = gradient.contiguous()
        to_values = torch.zeros_like(values)
        to_filters = torch.zeros_like(filters) if ctx.needs_input_grad[1] else None
        for part in _parts(tiles, filters):
            products = _gather(gradient, out_rows, part, 3)
            _scatter(_times(products, filters, transposed=True), rows, part, 5, to_values)
            if to_filters is not None:
                to_filters.baddbmm_(_gather(values, rows, part, 5).mT, products)
        return to_values, to_filters, gradient.sum(0) if ctx.needs_input_grad[2] else None, None, None, None


def _parts(tiles: np.ndarray, filters: Tensor) -> list[np.ndarray]:
    """Runs of tiles small enough to stay in the cache, and long enough to be worth reading the filters for."""
    size = _GROUP * (filters.shape[1] // 8 * 2 + 1)
    return [tiles[start : start + size] for start in range(0, len(tiles), size)]


def _gather(values: Tensor, rows: np.ndarray, tiles: np.ndarray, width: int) -> Tensor:
    planes = values.new_empty(125, len(tiles), values.shape[1])
    _gather_tiles(values.detach().numpy(), rows, tiles, width, planes.numpy())
    return planes


def _times(planes: Tensor, filters: Tensor, transposed: bool = False) -> Tensor:
    """`torch.bmm`, which is up to twice as slow on matrices this small."""
    out = planes.new_empty(*planes.shape[:2], filters.shape[1 if transposed else 2])
    _multiply(planes.numpy(), filters.detach().numpy(), transposed, out.numpy())
    return out


def _scatter(planes: Tensor, rows: np.ndarray, tiles: np.ndarray, width: int, values: Tensor) -> None:
    _scatter_tiles(planes.numpy(), rows, tiles, width, values.numpy())


@kernel
def _occupied_tiles(rows: np.ndarray) -> np.ndarray:
    """(T, 4) the pose and corner of each tile with an occupied output. T is a multiple of _GROUP."""
    poses, side = rows.shape[:2]
    tiles = np.zeros((_GROUP + poses * (1 + ((side + 2) // 3) ** 3), 4), np.int64)
    tiles[:, 1], count = _PADDING, 0
    for pose in range(poses):
        grid, marks = rows[pose], np.zeros(((side + 2) // 3, (side + 2) // 3, side + 2), np.bool_)
        for x in range(side):
            for y in range(side):
                for z in range(side):
                    marks[x // 3, y // 3, z] |= grid[x, y, z] != pose
        if grid.min() == pose:
            tiles[count] = pose, _EMPTY, 0, 0
            count += 1
        for x, y, z in np.ndindex(len(marks), len(marks), len(marks)):
            if marks[x, y, 3 * z] or marks[x, y, 3 * z + 1] or marks[x, y, 3 * z + 2]:
                tiles[count] = pose, 3 * x, 3 * y, 3 * z
                count += 1
    return tiles[: count + -count % _GROUP]


@kernel
def _tile_rows(rows: np.ndarray, tile: np.ndarray, width: int, found: np.ndarray) -> None:
    """The rows of a tile's cells, at 25x + 5y + z. The empty row is every empty input, but only one output."""
    pose, side = tile[0], rows.shape[1]
    empty = pose if width == 5 else -1
    found[:] = empty
    if tile[1] < 0:
        found[0] = pose if tile[1] == _EMPTY else empty
        return
    for x in range(min(width, side - tile[1])):
        for y in range(min(width, side - tile[2])):
            for z in range(min(width, side - tile[3])):
                row = rows[pose, tile[1] + x, tile[2] + y, tile[3] + z]
                found[25 * x + 5 * y + z] = row if row != pose else empty


@kernel
def _transform(block: np.ndarray, width: int, inwards: bool) -> None:
    """Take a tile of inputs (`width` 5) or outputs (3) into Winograd's domain, or out of it."""
    if width == 5 and inwards:
        _apply(block, _MATRICES[0], 5, 5)
    elif width == 5:
        _apply(block, _MATRICES[1], 5, 5)
    elif inwards:
        _apply(block, _MATRICES[2], 3, 5)
    else:
        _apply(block, _MATRICES[3], 5, 3)


@inlined
def _apply(block: np.ndarray, matrix: np.ndarray, before: int, after: int) -> None:
    """Apply `matrix`, of 3 or 5 rows and columns, in place along each axis of a (5, 5, 5, LANES) block."""
    x, y, z = 25 * LANES, 5 * LANES, LANES
    for step, outer, outer_count, inner, inner_count in (
        (z, x, before, y, before),
        (y, x, before, z, after),
        (x, y, after, z, after),
    ):
        for a in range(outer_count):
            for b in range(inner_count):
                at = a * outer + b * inner
                v0, v1, v2 = load(block, at), load(block, at + step), load(block, at + 2 * step)
                v3, v4 = load(block, at + 3 * step), load(block, at + 4 * step)
                for row in range(after):
                    total = multiply_add(splat(block, matrix[row, 0]), v0, splat(block, 0))
                    total = multiply_add(splat(block, matrix[row, 1]), v1, total)
                    total = multiply_add(splat(block, matrix[row, 2]), v2, total)
                    if before == 5:
                        total = multiply_add(splat(block, matrix[row, 3]), v3, total)
                        total = multiply_add(splat(block, matrix[row, 4]), v4, total)
                    store(block, at + row * step, total)


@kernel
def _gather_tiles(
    values: np.ndarray, rows: np.ndarray, tiles: np.ndarray, width: int, planes: np.ndarray
) -> None:
    channels = values.shape[1]
    block, found = aligned_zeros(125, values), np.empty(125, np.int64)
    for tile in range(len(tiles)):
        _tile_rows(rows, tiles[tile], width, found)
        for lane in range(0, channels, LANES):
            for cell in range(125):
                row = found[cell]
                store(
                    block, cell * LANES, load(values, row * channels + lane) if row >= 0 else splat(block, 0)
                )
            _transform(block, width, True)
            for cell in range(125):
                store(planes, (cell * len(tiles) + tile) * channels + lane, load(block, cell * LANES))


@kernel
def _scatter_tiles(
    planes: np.ndarray, rows: np.ndarray, tiles: np.ndarray, width: int, values: np.ndarray
) -> None:
    channels = values.shape[1]
    block, found = aligned_zeros(125, values), np.empty(125, np.int64)
    for tile in range(len(tiles)):
        _tile_rows(rows, tiles[tile], width, found)
        for lane in range(0, channels, LANES):
            for cell in range(125):
                store(block, cell * LANES, load(planes, (cell * len(tiles) + tile) * channels + lane))
            _transform(block, width, False)
            for cell in range(125):
                if found[cell] >= 0:
                    at = found[cell] * channels + lane
                    store(values, at, add(load(values, at), load(block, cell * LANES)))


@kernel
def _multiply(planes: np.ndarray, filters: np.ndarray, transposed: bool, out: np.ndarray) -> None:
    _, tiles, inputs = planes.shape
    outputs = out.shape[2]
    panel = aligned_zeros(inputs, planes)
    for plane in range(len(planes)):
        for lane in range(0, outputs, LANES):
            if transposed:
                for column in range(LANES):
                    source = filters[plane, lane + column]
                    for k in range(inputs):
                        panel[k, column] = source[k]
            else:
                for k in range(inputs):
                    store(panel, k * LANES, load(filters, (plane * inputs + k) * outputs + lane))
            for tile in range(plane * tiles, (plane + 1) * tiles, _GROUP):
                s0 = s1 = s2 = s3 = s4 = s5 = splat(planes, 0)
                for k in range(inputs):
                    weights, at = load(panel, k * LANES), tile * inputs + k
                    s0 = multiply_add(load_one(planes, at), weights, s0)
                    s1 = multiply_add(load_one(planes, at + inputs), weights, s1)
                    s2 = multiply_add(load_one(planes, at + 2 * inputs), weights, s2)
                    s3 = multiply_add(load_one(planes, at + 3 * inputs), weights, s3)
                    s4 = multiply_add(load_one(planes, at + 4 * inputs), weights, s4)
                    s5 = multiply_add(load_one(planes, at + 5 * inputs), weights, s5)
                for row, total in enumerate((s0, s1, s2, s3, s4, s5)):
                    store(out, (tile + row) * outputs + lane, total)
