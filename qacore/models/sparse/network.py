"""Running a `Cnn3d` on fields."""

import threading
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from qacore.models.cnn3d import LAST_GRID_LAYER, Cnn3d
from qacore.models.devices import product_type
from qacore.models.sparse import field as plain
from qacore.models.sparse import pooling, winograd
from qacore.models.sparse.field import Batch, Field
from qacore.models.sparse.first_block import first_block

FIRST_BLOCK = 3  # the first pool


class SparseCnn3d:
    """Gives what `network` gives for the densities of a batch of atoms. Layers are numbered from 1.

    With `frozen`, the network is in evaluation mode and will not change, so its filters are prepared once.
    `kernels=False` keeps a CPU on the plain torch layers that other devices use.
    """

    def __init__(self, network: Cnn3d, frozen: bool = False, kernels: bool = True) -> None:
        self.network, self.frozen = network, frozen
        self.device = network.calibration.device
        self.kernels = kernels and self.device.type == "cpu"
        self.products = product_type(self.device)
        self._layers: dict[int, Any] = dict(enumerate(network.layers, 1))
        self._filters: dict[tuple[int, bool], tuple[Tensor, Tensor]] = {}
        self._lock = threading.Lock()

    def __call__(self, batch: Batch) -> Tensor:
        """(P,) raw scores."""
        return self.finish(self.start(batch, LAST_GRID_LAYER), LAST_GRID_LAYER)

    def start(self, batch: Batch, layer: int) -> Field:
        """The output of `layer`."""
        if self.kernels and layer >= FIRST_BLOCK and not batch.coords.requires_grad:
            first = self._layers[1]
            return self.advance(first_block(batch, first.weight, first.bias), FIRST_BLOCK, layer)
        return self.advance(plain.voxelize(batch), 0, layer)

    def finish(self, field: Field, layer: int) -> Tensor:
        """(P,) raw scores, from the output of `layer`."""
        return self.network.span(LAST_GRID_LAYER)(self.advance(field, layer, LAST_GRID_LAYER).dense())[:, 0]

    def read(self, field: Field, layer: int, pose: Tensor, points: Tensor) -> Tensor:
        """(N, C) a field with the cells of `layer`, at (N, 3) `points` of the input, each in its (N,) `pose`."""
        stride, offset = self.network.cell_centres(layer)
        return field.sample(pose, (points - offset) / stride)

    def advance(self, field: Field, done: int, layer: int) -> Field:
        """From the output of layer `done` to that of `layer`."""
        number, given = done + 1, field
        while number <= layer:
            module = self._layers[number]
            if isinstance(module, nn.Conv3d):
                fold = self.frozen and number < layer and isinstance(self._layers[number + 1], nn.BatchNorm3d)
                field = self._convolve(field, number, fold)
                number += fold
            elif isinstance(module, nn.BatchNorm3d):
                field = plain.batch_norm(field, module)
            elif isinstance(module, nn.MaxPool3d):
                field = pooling.max_pool(field) if self.kernels else plain.max_pool(field)
            else:
                field = replace(field, values=field.values.relu() if field is given else field.values.relu_())
            number += 1
        return field

    def _convolve(self, field: Field, number: int, fold: bool) -> Field:
        """Apply convolution `number`, and with `fold` the batch norm after it."""
        weight, bias = self._layers[number].weight, self._layers[number].bias
        # Transforming a filter pays only if it then meets many cells.
        tiled = self.kernels and number > 1 and (self.frozen or len(field.values) > 40 * len(weight))
        if not self.frozen:
            weight = winograd.transform_filter(weight) if tiled else weight
        else:
            with self._lock, torch.no_grad():
                if (number, fold) not in self._filters:
                    weight, bias = _folded(weight, bias, self._layers[number + 1]) if fold else (weight, bias)
                    self._filters[number, fold] = winograd.transform_filter(weight) if tiled else weight, bias
                weight, bias = self._filters[number, fold]
        return (
            winograd.convolve(field, weight, bias)
            if tiled
            else plain.convolve(field, weight, bias, self.products)
        )


def _folded(weight: Tensor, bias: Tensor, norm: Any) -> tuple[Tensor, Tensor]:
    scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
    return weight * scale[:, None, None, None, None], (bias - norm.running_mean) * scale + norm.bias
