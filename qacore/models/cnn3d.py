"""The ranking network of Derevyanko et al. 2018, layer for layer."""

import torch
from torch import Tensor, nn

from qacore.voxel.density import CHANNELS

LAST_GRID_LAYER = 27


def _block(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Conv3d(inputs, outputs, 3), nn.BatchNorm3d(outputs), nn.ReLU()]


class Cnn3d(nn.Module):
    """(P, 11, 120, 120, 120) densities to (P,) raw scores, lower for a better model.

    `forward` is the plain definition. `qacore.models.sparse` computes the same far faster.
    """

    calibration: Tensor  # a and b of quality = sigmoid(b - a * raw)
    gradcam_scale: Tensor  # for each layer, the Grad-CAM value that gets the worst colour

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv3d(CHANNELS, 16, 3), nn.ReLU(), nn.MaxPool3d(3, 2)),
            *(*_block(16, 32), nn.MaxPool3d(3, 2)),
            *(*_block(32, 32), *_block(32, 64), nn.MaxPool3d(3, 2)),
            *(*_block(64, 128), *_block(128, 128), *_block(128, 256), *_block(256, 512), nn.MaxPool3d(3, 2)),
            *(
                nn.Flatten(),
                nn.Linear(512, 256),
                nn.ReLU(),
                nn.Linear(256, 128),
                nn.ReLU(),
                nn.Linear(128, 1),
            ),
        )
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))
        self.register_buffer("gradcam_scale", torch.ones(LAST_GRID_LAYER + 1))

    def forward(self, grids: Tensor) -> Tensor:
        return self.layers(grids)[:, 0]

    def span(self, done: int, layer: int | None = None) -> nn.Sequential:
        """The layers after number `done`, up to and with `layer`."""
        return nn.Sequential(*list(self.layers)[done:layer])

    def quality(self, raw: float) -> float:
        """The estimate of GDT_TS for a raw score."""
        return float(torch.sigmoid(self.calibration[1] - self.calibration[0] * raw))

    def cell_centres(self, layer: int) -> tuple[int, int]:
        """The stride and offset of a layer, numbered from 1: its cell i is centred on stride * i + offset."""
        stride, offset = 1, 0
        for module in self.span(0, layer):
            if isinstance(module, nn.Conv3d | nn.MaxPool3d):
                offset += stride
            if isinstance(module, nn.MaxPool3d):
                stride *= 2
        return stride, offset
