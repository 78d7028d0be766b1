"""Which cells of a layer's output are occupied, on a CPU."""

import numpy as np

from qacore.jit import kernel


@kernel
def output_rows(rows: np.ndarray, stride: int) -> tuple[np.ndarray, int]:
    """The `rows` of the output of a 3 x 3 x 3 window moved by `stride`, and how many rows there are in all."""
    poses, side = rows.shape[:2]
    size = (side - 3) // stride + 1
    out, count = np.empty((poses, size, size, size), np.int32), poses
    for pose in range(poses):
        out[pose] = pose
        marks = widen(rows[pose].ravel() != pose, (1, side, side * side), 2)
        for x in range(size):
            for y in range(size):
                line = stride * side * (x * side + y)
                for z in range(size):
                    if marks[np.uint64(line + stride * z)]:
                        out[pose, x, y, z] = count
                        count += 1
    return out, count


@kernel
def widen(marks: np.ndarray, steps: tuple[int, int, int], reach: int) -> np.ndarray:
    """Mark each cell of a flat grid that has a mark up to `reach` cells further along each axis."""
    for step in steps:
        wider = marks.copy()
        for shift in range(step, reach * step + 1, step):
            further = marks[shift:]
            for cell in range(len(further)):
                wider[cell] |= further[cell]
        marks = wider
    return marks
