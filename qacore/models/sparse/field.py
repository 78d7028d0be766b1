"""Grids that are constant outside a few cells, and the network's layers on them, in plain torch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from qacore.voxel.density import BOX, CHANNELS, atom_cells, cube


@dataclass(frozen=True)
class Batch:
    """The atoms of P posed structures, one after another."""

    coords: Tensor  # (A, 3)
    types: Tensor  # (A,)
    counts: list[int]  # atoms of each pose

    @classmethod
    def of_poses(cls, coords: Tensor, types: Tensor) -> "Batch":
        """From (P, A, 3) poses of one structure."""
        return cls(coords.flatten(0, 1), types.repeat(len(coords)), [len(types)] * len(coords))

    @classmethod
    def join(cls, batches: Sequence["Batch"]) -> "Batch":
        coords, types = (
            torch.cat([getattr(batch, name) for batch in batches]) for name in ("coords", "types")
        )
        return cls(coords, types, [count for batch in batches for count in batch.counts])

    @property
    def pose(self) -> Tensor:
        """(A,) the pose of each atom."""
        return torch.repeat_interleave(torch.tensor(self.counts, device=self.coords.device))


@dataclass(frozen=True)
class Field:
    """P grids of C channels. Each cell names a row of `values`; the empty cells of pose p share row p."""

    values: Tensor  # (P + occupied cells, C)
    rows: Tensor  # (P, S, S, S) int32

    @property
    def occupied(self) -> Tensor:
        return self.rows >= len(self.rows)

    def dense(self) -> Tensor:
        """(P, C, S, S, S)."""
        return _take(self.values, self.rows).permute(0, 4, 1, 2, 3)

    def sample(self, pose: Tensor, points: Tensor) -> Tensor:
        """(N, C) by trilinear interpolation at (N, 3) `points`, in cells. Past the edge, the edge's value."""
        last = self.rows.shape[1] - 1
        points = points.clamp(0, last)
        corner = points.floor()
        steps = cube(2, points.device)
        weights = (1 - (corner[:, None] + steps - points[:, None]).abs()).prod(2)
        rows = self.rows[(pose[:, None], *(corner.long()[:, None] + steps).clamp(max=last).unbind(2))]
        return (_take(self.values, rows) * weights[..., None]).sum(1)


def _number_rows(occupied: Tensor) -> tuple[Tensor, int]:
    """The `rows` of a field with this mask of occupied cells, and how many rows there are in all."""
    poses = len(occupied)
    numbers = occupied.flatten().cumsum(0, dtype=torch.int32).add_(poses - 1)
    empty = torch.arange(poses, dtype=torch.int32, device=occupied.device).view(-1, 1, 1, 1)
    return torch.where(occupied, numbers.view(occupied.shape), empty), int(numbers[-1]) + 1


def _reached(occupied: Tensor, stride: int) -> Tensor:
    """The mask of the output cells whose 3 x 3 x 3 window holds an occupied cell."""
    for axis in (1, 2, 3):
        first, second, third = occupied.unfold(axis, 3, stride).unbind(4)
        occupied = first | second | third
    return occupied.contiguous()


def voxelize(batch: Batch) -> Field:
    atom, cells, density = atom_cells(batch.coords, (BOX,) * 3)
    where = (batch.pose[atom], *cells.unbind(1))
    occupied = torch.zeros(len(batch.counts), BOX, BOX, BOX, dtype=torch.bool, device=cells.device)
    occupied[where] = True
    rows, count = _number_rows(occupied)
    values = density.new_zeros(count * CHANNELS).index_add(
        0, rows[where].long() * CHANNELS + batch.types[atom], density
    )
    return Field(values.view(count, CHANNELS), rows)


def convolve(field: Field, weight: Tensor, bias: Tensor, products: torch.dtype | None = None) -> Field:
    """Multiplies in the type `products`. Gradients are gathered in full precision, as they sum many cells."""
    filters = weight.permute(2, 3, 4, 1, 0).flatten(0, 3)
    if products is None:
        windows, rows = _windows(field, 1)
        return Field(torch.addmm(bias, windows.flatten(1), filters), rows)
    windows, rows = _windows(
        field if field.values.requires_grad else replace(field, values=field.values.to(products)), 1
    )
    return Field(windows.flatten(1).to(products) @ filters.to(products) + bias, rows)


def max_pool(field: Field) -> Field:
    windows, rows = _windows(field, 2)
    return Field(windows.max(1).values, rows)


def batch_norm(field: Field, norm: nn.BatchNorm3d) -> Field:
    """`norm` of the field, with the empty cells counted in its statistics."""
    values, mean, variance = field.values, norm.running_mean, norm.running_var
    assert mean is not None and variance is not None and norm.momentum is not None
    if not norm.training:
        scale = norm.weight * (variance + norm.eps).rsqrt()
        return replace(field, values=torch.addcmul(norm.bias - mean * scale, values, scale))
    cells = field.rows.numel()
    excess = values - values[0]  # zero in every empty cell, so that sums over rows are sums over cells
    excess[: len(field.rows)] = 0  # as it is, but this keeps large gradients that only cancel out of the sums
    shift = excess.sum(0) / cells
    spread = excess.square().sum(0) / cells - shift.square()
    with torch.no_grad():
        mean.lerp_(values[0] + shift, norm.momentum)
        variance.lerp_(spread * cells / (cells - 1), norm.momentum)
    scale = norm.weight * (spread + norm.eps).rsqrt()
    return replace(field, values=torch.addcmul(norm.bias - shift * scale, excess, scale))


def _windows(field: Field, stride: int) -> tuple[Tensor, Tensor]:
    """The (rows, 27, C) inputs of each row of the output, and the output's row numbers."""
    occupied = _reached(field.occupied, stride)
    inputs = field.rows.unfold(1, 3, stride).unfold(2, 3, stride).unfold(3, 3, stride)[occupied].flatten(1)
    empty = torch.arange(len(occupied), dtype=torch.int32, device=inputs.device)[:, None].expand(-1, 27)
    return _take(field.values, torch.cat([empty, inputs])), _number_rows(occupied)[0]


def _take(values: Tensor, rows: Tensor) -> Tensor:
    return values.index_select(0, rows.flatten().long()).unflatten(0, rows.shape)
