"""The cells that atoms reach, and their densities there, on a CPU."""

import numpy as np

from qacore.jit import exact_kernel

REACH = 2.0  # A, past which an atom has no density


@exact_kernel  # rounds as the plain voxelizer does, so that both agree on a cell at the very limit of an atom's reach
def reached_cells(
    coords: np.ndarray, types: np.ndarray, sides: np.ndarray, strides: np.ndarray, offset: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each cell of each atom, within a grid of (3,) `sides`: a place, the atom's type and its density.

    The place of cell (x, y, z) is ``offset + (type, x, y, z) @ strides``.
    """
    real, room = coords.dtype.type, 48 * len(coords)
    places, kinds, density = np.empty(room, np.int64), np.empty(room, np.int32), np.empty(room, coords.dtype)
    squares, factors = np.empty((3, 5), coords.dtype), np.empty((3, 5), coords.dtype)
    count = 0
    for atom in range(len(coords)):
        start = offset + types[atom] * strides[0]
        for axis in range(3):
            corner = np.ceil(coords[atom, axis] - real(REACH))
            start += np.int64(corner) * strides[1 + axis] if -5 < corner < sides[axis] else 0
            for step in range(5):
                cell = corner + real(step)
                gap = cell - coords[atom, axis] if 0 <= cell < sides[axis] else real(1e6)
                squares[axis, step] = gap * gap
                factors[axis, step] = np.exp(-gap * gap / real(2)) if abs(gap) <= REACH else 0
        for a in range(5):
            for b in range(5):
                square = squares[0, a] + squares[1, b]
                if square <= REACH**2:
                    for c in range(5):  # every cell is written, and kept by moving on, which avoids a branch
                        at = np.uint64(count)
                        places[at] = start + a * strides[1] + b * strides[2] + c * strides[3]
                        kinds[at] = types[atom]
                        density[at] = factors[0, a] * factors[1, b] * factors[2, c]
                        count += square + squares[2, c] <= REACH**2
    return places[:count], kinds[:count], density[:count]
