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

BOX = 120
CHANNELS = len(ATOM_TYPES)
REACH = 2.0  # A, past which an atom has no density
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
    poses, count, _ = coords.shape
    atom, cells, values = atom_cells(coords.flatten(0, 1), shape)
    flat = atom // count * CHANNELS + types[atom % count]
    for axis, size in enumerate(shape):
        flat = flat * size + cells[:, axis]
    grid = coords.new_zeros(poses * CHANNELS * shape[0] * shape[1] * shape[2])
    return grid.index_add_(0, flat, values).view(poses, CHANNELS, *shape)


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
