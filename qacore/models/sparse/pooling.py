"""Max pooling of a field on a CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from qacore.jit import inlined, kernel
from qacore.models.sparse.field import Field
from qacore.models.sparse.lanes import LANES, add, load, splat, store, where_less
from qacore.models.sparse.occupancy import output_rows


def max_pool(field: Field) -> Field:
    """As `field.max_pool`. Channels must be a multiple of 16."""
    rows, count = output_rows(field.rows.numpy(), 2)
    values = _Pool.apply(field.values, field.rows.numpy(), rows, count)
    return Field(values, torch.from_numpy(rows))


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, rows: np.ndarray, out_rows: np.ndarray, count: int) -> Tensor:
        values = values.contiguous()
        out = values.new_empty(count, values.shape[1])
        ctx.windows = _windows(rows, out_rows, count)
        window_maxima(values.detach().numpy(), ctx.windows, out.numpy())
        ctx.save_for_backward(values)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (values,) = ctx.saved_tensors
        to_values = torch.zeros_like(values)
        route_to_maxima(
            values.detach().numpy(), ctx.windows, gradient.contiguous().numpy(), to_values.numpy()
        )
        return to_values, None, None, None


@kernel
def _windows(rows: np.ndarray, out_rows: np.ndarray, count: int) -> np.ndarray:
    """(count, 27) the input rows of each output row."""
    windows = np.empty((count, 27), np.int32)
    for pose in range(len(rows)):
        windows[pose] = pose
    for pose, x, y, z in np.ndindex(out_rows.shape):
        row = out_rows[pose, x, y, z]
        if row != pose:
            for a, b, c in np.ndindex(3, 3, 3):
                windows[row, 9 * a + 3 * b + c] = rows[pose, 2 * x + a, 2 * y + b, 2 * z + c]
    return windows


@kernel
def window_maxima(values: np.ndarray, windows: np.ndarray, out: np.ndarray) -> None:
    """Set each row of `out` to the largest of the 27 rows of `values` that `windows` names."""
    channels = values.shape[1]
    for row in range(len(windows)):
        for lane in range(0, channels, LANES):
            store(out, row * channels + lane, _largest(values, windows, row, lane))


@kernel
def route_to_maxima(
    values: np.ndarray, windows: np.ndarray, gradient: np.ndarray, to_values: np.ndarray
) -> None:
    """Add each row of `gradient` to the first maximum of its window, as torch does."""
    channels, zero = values.shape[1], splat(values, 0)
    for row in range(len(windows)):
        for lane in range(0, channels, LANES):
            largest, left = _largest(values, windows, row, lane), load(gradient, row * channels + lane)
            for tap in range(27):
                at = windows[row, tap] * channels + lane
                value = load(values, at)
                store(to_values, at, add(load(to_values, at), where_less(value, largest, zero, left)))
                left = where_less(value, largest, left, zero)


@inlined
def _largest(values: np.ndarray, windows: np.ndarray, row: int, lane: int) -> Any:
    largest = splat(values, -np.inf)
    for tap in range(27):
        value = load(values, windows[row, tap] * values.shape[1] + lane)
        largest = where_less(largest, value, value, largest)
    return largest
