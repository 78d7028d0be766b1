"""Hilbert curves, by Skilling's method (AIP Conference Proceedings 707, 381, 2004)."""

from functools import cache

import numpy as np


def hilbert_curve(dimensions: int, order: int) -> np.ndarray:
    """(2 ** (dimensions * order), dimensions) the cells of a cube, in the order of the curve's visits."""
    steps = np.arange(1 << dimensions * order, dtype=np.int32)
    gray = steps ^ (steps >> 1)
    axes = np.zeros((dimensions, len(steps)), np.int32)
    for bit in range(dimensions * order):
        axes[-1 - bit % dimensions] |= (gray >> bit & 1) << bit // dimensions
    for level in range(1, order):
        low = (1 << level) - 1
        for axis in axes[::-1]:  # mirror the lower bits of the first axis, or exchange them with this one's
            mirrored = (axis >> level & 1).astype(bool)
            exchanged = np.where(mirrored, 0, (axes[0] ^ axis) & low)
            axes[0] ^= np.where(mirrored, low, exchanged)
            axis ^= exchanged
    return axes.T


@cache
def cube_to_square() -> np.ndarray:
    """(64 ** 3,) the flat index in a 512 x 512 image of each flat index in a 64 x 64 x 64 grid."""
    table = np.empty(64**3, np.int64)
    cube, square = hilbert_curve(3, 6), hilbert_curve(2, 9)
    table[np.ravel_multi_index(tuple(cube.T), (64,) * 3)] = np.ravel_multi_index(tuple(square.T), (512,) * 2)
    return table
