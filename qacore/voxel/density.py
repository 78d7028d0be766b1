"""Atom densities on a grid: Derevyanko et al. 2018, equation 1.

Cells are 1 A wide, and cell (i, j, k) is centred on the point (i, j, k).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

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


def atom_cells(coords: Tensor, shape: Sequence[int]) -> tuple[Tensor, Tensor, Tensor]:
    """The cells that each of (A, 3) atoms reaches: (M,) atom, (M, 3) cell and (M,) density."""
    corner = (coords.detach() - REACH).ceil()
    cells = corner[:, :, None] + torch.arange(5, device=coords.device)
    outside = (cells < 0) | (cells >= coords.new_tensor(shape)[:, None])
    x, y, z = (cells - coords[:, :, None]).square().masked_fill(outside, 100).unbind(1)
    squares = (x[:, :, None, None] + y[:, None, :, None] + z[:, None, None, :]).flatten(1)
    atom, step = (squares <= REACH**2).nonzero().unbind(1)
    return atom, corner.long()[atom] + cube(5, coords.device)[step], torch.exp(-squares[atom, step] / 2)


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


def densities_around(coords: Tensor, types: Tensor) -> Densities:
    """The maps of (A, 3) atoms where they lie, with an empty cell all round."""
    origin = (coords.amin(0) - REACH - 1).floor()
    shape = (coords.amax(0) + REACH + 2 - origin).ceil().long().tolist()
    if shape[0] * shape[1] * shape[2] > MAX_CELLS:
        raise InputError(
            f"the atoms span {' x '.join(map(str, shape))} A, past the limit of {MAX_CELLS:,} cells"
        )
    return Densities(densities((coords - origin)[None], types, shape)[0], tuple(origin.tolist()))


@cache
def cube(side: int, device: torch.device) -> Tensor:
    """(side ** 3, 3) the cells of a cube, with z running fastest."""
    return torch.cartesian_prod(*[torch.arange(side, device=device)] * 3)
