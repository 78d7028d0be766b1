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

    first, second = np.empty(48 * count, np.int32), np.empty(48 * count, np.int32)
    squares = np.empty(48 * count, np.float32)
    found, limit = 0, np.float32(cutoff * cutoff)
    # A point meets the later half of its 27 cells: five runs, each of up to three cells along z.
    shifts = (0, side, side * side - side, side * side, side * side + side)
    starts, stops = np.zeros(5, np.int64), np.zeros(5, np.int64)
    for a in range(np.uint64(count)):
        for run in range(5):
            while starts[run] < count and keys[starts[run]] < keys[a] + shifts[run] - 1:
                starts[run] += 1
            while stops[run] < count and keys[stops[run]] <= keys[a] + shifts[run] + 1:
                stops[run] += 1
        starts[0] = np.int64(a) + 1
        if found + count > len(first):
            first, second = np.concatenate((first, first)), np.concatenate((second, second))
            squares = np.concatenate((squares, squares))
        for run in range(5):
            for b in range(np.uint64(starts[run]), np.uint64(stops[run])):
                square = (x[a] - x[b]) ** 2 + (y[a] - y[b]) ** 2 + (z[a] - z[b]) ** 2
                at = np.uint64(found)  # every pair is written, and kept by moving on, which avoids a branch
                first[at], second[at], squares[at] = min(order[a], order[b]), max(order[a], order[b]), square
                found += square < limit
    return first[:found], second[:found], np.sqrt(squares[:found])
