"""Atom densities on a grid: Derevyanko et al. 2018, equation 1.

Cells are 1 A wide, and cell (i, j, k) is centred on the point (i, j, k).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor

from qacore.errors import InputError
from qacore.structure.chemistry import ATOM_TYPES
from qacore.voxel.scatter import REACH, reached_cells

BOX = 120
CHANNELS = len(ATOM_TYPES)
MAX_CELLS = 400**3  # 2.8 GB of maps


@dataclass(frozen=True)
class Densities:
    maps: Tensor  # (CHANNELS, X, Y, Z), in the order of ATOM_TYPES
    origin: tuple[float, ...]  # where the centre of cell (0, 0, 0) lies, in A


def cells_within(
    coords: Tensor, shape: Sequence[int], reach: float, radius: Tensor | float
) -> tuple[Tensor, Tensor, Tensor]:
    """The cells within `radius` of (A, 3) atoms: (M,) atom, (M, 3) cell and (M,) square of the distance.

    `radius` is one number or (A, 1), and at most `reach`.
    """
    corner, side = (coords.detach() - reach).ceil(), int(2 * reach) + 1
    cells = corner[:, :, None] + torch.arange(side, device=coords.device)
    outside = (cells < 0) | (cells >= coords.new_tensor(shape)[:, None])
    x, y, z = (cells - coords[:, :, None]).square().masked_fill(outside, 100).unbind(1)
    squares = (x[:, :, None, None] + y[:, None, :, None] + z[:, None, None, :]).flatten(1)
    atom, step = (squares <= radius**2).nonzero().unbind(1)
    return atom, corner.long()[atom] + cube(side, coords.device)[step], squares[atom, step]


def atom_cells(coords: Tensor, shape: Sequence[int]) -> tuple[Tensor, Tensor, Tensor]:
    """The cells that each of (A, 3) atoms reaches: (M,) atom, (M, 3) cell and (M,) density."""
    atom, cells, squares = cells_within(coords, shape, REACH, REACH)
    return atom, cells, torch.exp(-squares / 2)


def densities(coords: Tensor, types: Tensor, shape: Sequence[int] = (BOX, BOX, BOX)) -> Tensor:
    """(P, CHANNELS, *shape) density maps of (P, A, 3) posed atoms of (A,) `types`, on the device of `coords`.

    The result is differentiable in `coords`.
    """
    grid = _empty_maps(coords, shape)
    return grid.view(-1).index_add_(0, *_entries(coords, types, shape)).view(grid.shape)


class Voxelizer:
    """`densities` for many calls in a row. Making and zeroing a grid takes longer than filling it, so this
    keeps one and clears only the cells that it last filled. Each call overwrites the result of the last.
    """

    def __init__(self, shape: Sequence[int] = (BOX, BOX, BOX)) -> None:
        self.shape, self._grid = tuple(shape), torch.empty(0)
        self._filled, self._version = torch.empty(0, dtype=torch.int64), -1

    @torch.no_grad()
    def __call__(self, coords: Tensor, types: Tensor) -> Tensor:
        grid, entries = self._grid, _entries(coords, types, self.shape)
        wanted = (len(coords), coords.dtype, coords.device, self._version)
        if (
            len(grid),
            grid.dtype,
            grid.device,
            grid._version,
        ) == wanted:  # and the caller has not written to it
            grid.view(-1).index_fill_(0, self._filled, 0)
        else:
            grid = self._grid = _empty_maps(coords, self.shape)
        grid.view(-1).index_add_(0, *entries)
        self._filled, self._version = entries[0], grid._version
        return grid


def _empty_maps(coords: Tensor, shape: Sequence[int]) -> Tensor:
    """On a CPU, numpy's zeros cost nothing until they are used, and most of a grid never is."""
    size = (len(coords), CHANNELS, *shape)
    if coords.device.type == "cpu" and coords.dtype == torch.float32:
        return torch.from_numpy(np.zeros(size, np.float32))
    return coords.new_zeros(size)


def _entries(coords: Tensor, types: Tensor, shape: Sequence[int]) -> tuple[Tensor, Tensor]:
    """Flat indices into (P, CHANNELS, *shape), and the density to add at each."""
    poses, count, _ = coords.shape
    channels = (CHANNELS * torch.arange(poses, device=types.device)[:, None] + types).view(poses * count)
    strides = [math.prod(shape[axis:]) for axis in range(4)]
    tuned = coords.device.type == "cpu" and coords.dtype == torch.float32 and not coords.requires_grad
    if tuned:
        atoms = coords.flatten(0, 1).contiguous().numpy(), channels.numpy()
        places, _, density = reached_cells(*atoms, np.array(shape), np.array(strides), 0)
        return torch.from_numpy(places), torch.from_numpy(density)
    atom, cells, values = atom_cells(coords.flatten(0, 1), shape)
    return channels[atom] * strides[0] + (cells * cells.new_tensor(strides[1:])).sum(1), values


def box_around(coords: np.ndarray, margin: float, spacing: float = 1.0) -> tuple[np.ndarray, list[int]]:
    """The origin and shape of a grid that holds (A, 3) atoms with a `margin` all round."""
    origin = np.floor(coords.min(axis=0) - margin)
    shape = (np.ceil((coords.max(axis=0) + margin - origin) / spacing).astype(int) + 1).tolist()
    if math.prod(shape) > MAX_CELLS:
        span = " x ".join(f"{side * spacing:.0f}" for side in shape)
        raise InputError(f"the atoms span {span} A, past the limit of {MAX_CELLS:,} cells")
    return origin, shape


def densities_around(coords: np.ndarray, types: np.ndarray, device: torch.device) -> Densities:
    """The maps of (A, 3) atoms where they lie, with an empty cell all round."""
    origin, shape = box_around(coords, REACH + 1)
    placed, kinds = (torch.as_tensor(array, device=device) for array in (coords - origin, types))
    return Densities(densities(placed[None], kinds, shape)[0], tuple(origin.tolist()))


@cache
def cube(side: int, device: torch.device) -> Tensor:
    """(side ** 3, 3) the cells of a cube, with z running fastest."""
    return torch.cartesian_prod(*[torch.arange(side, device=device)] * 3)
