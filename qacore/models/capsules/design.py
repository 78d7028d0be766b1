"""The shapes and losses of the classifiers: ours, and the paper's Table 1."""

from dataclasses import dataclass

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Design:
    dimensions: int  # 3 for the grid, 2 for its Hilbert image
    filters: int
    kernel: int  # of both convolutions
    stride: int
    primary_size: int  # the length of a primary capsule's vector
    class_size: int
    loss: str
    capsules: bool = True  # without them, the plain CNN baseline


PRESETS = {
    "full": Design(3, 32, 4, 4, 8, 16, "margin"),  # reads every cell, as its kernel equals its stride
    "kras-hras-2d": Design(2, 64, 9, 8, 32, 64, "hinge"),
    "kras-hras-3d": Design(3, 128, 7, 8, 32, 64, "hinge"),
    "psi-blast-2d": Design(2, 512, 5, 8, 16, 32, "logcosh"),
    "psi-blast-3d": Design(3, 64, 5, 8, 16, 32, "logcosh"),
}
