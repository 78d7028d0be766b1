"""Pairs of nearby points, in time and memory proportional to their number."""

import numpy as np

from qacore.jit import kernel


@kernel
def pairs_within(points: np.ndarray, cutoff: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Indices i < j, and distances, of the pairs of finite (N, 3) `points` that are closer than `cutoff`."""
    count = len(points)
    side = 1 << 20  # cells are numbered, never allocated, so a stray point costs nothing
    keys = np.zeros(count, np.int64)
    for point in range(count):
        for axis in range(3):
            keys[point] = keys[point] * side + int(np.floor(points[point, axis] / cutoff)) + side // 2
    order = np.argsort(keys, kind="mergesort")
    keys = keys[order]
    x, y, z = points[order, 0], points[order, 1], points[order, 2]

    first, second = np.empty(40 * count, np.int32), np.empty(40 * count, np.int32)
    squares = np.empty(40 * count, np.float32)
    found = 0
    # A point meets the later half of its 27 cells: five runs, each of up to three cells along z.
    shifts = (0, side, side * side - side, side * side, side * side + side)
    starts, stops = np.zeros(5, np.int64), np.zeros(5, np.int64)
    for a in range(count):
        for run in range(5):
            while starts[run] < count and keys[starts[run]] < keys[a] + shifts[run] - 1:
                starts[run] += 1
            while stops[run] < count and keys[stops[run]] <= keys[a] + shifts[run] + 1:
                stops[run] += 1
        starts[0] = a + 1
        if found + count > len(first):
            first, second = np.concatenate((first, first)), np.concatenate((second, second))
            squares = np.concatenate((squares, squares))
        for run in range(5):
            found = _scan(x, y, z, a, starts[run], stops[run], cutoff * cutoff, first, second, squares, found)
    i, j = order[first[:found]], order[second[:found]]
    return np.minimum(i, j), np.maximum(i, j), np.sqrt(squares[:found])


@kernel
def _scan(
    x: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
    a: int,
    start: int,
    stop: int,
    limit: float,
    first: np.ndarray,
    second: np.ndarray,
    squares: np.ndarray,
    found: int,
) -> int:
    """Append the pairs of point `a` with a run of others. Writing every one avoids a branch."""
    for b in range(start, stop):
        square = (x[a] - x[b]) ** 2 + (y[a] - y[b]) ** 2 + (z[a] - z[b]) ** 2
        first[found], second[found], squares[found] = a, b, square
        found += square < limit
    return found
