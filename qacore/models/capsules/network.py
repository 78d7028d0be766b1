"""The network as the paper defines it: convolution, primary capsules, routing, class capsules."""

import torch
from torch import Tensor, nn

from qacore.models.capsules.design import Design
from qacore.voxel.fills import CHANNELS, SHAPES, hilbert_image

CAPSULE_CHANNELS = 8
ROUTING_ITERATIONS = 3


def squash(vectors: Tensor) -> Tensor:
    """Sabour et al. 2017, equation 1: keep each direction, and bring the length below 1."""
    square = vectors.square().sum(-1, keepdim=True)
    return vectors * (square / (1 + square) / (square + 1e-12).sqrt())


def route(predictions: Tensor) -> Tensor:
    """(B, K, D) class capsules from the (B, K, N, D) predictions of N primary ones, by their agreement."""
    logits = predictions.new_zeros(predictions.shape[:-1])
    for iteration in range(ROUTING_ITERATIONS):
        capsules = squash((logits.softmax(1).unsqueeze(2) @ predictions).squeeze(2))
        if iteration + 1 < ROUTING_ITERATIONS:
            logits = logits + (capsules.unsqueeze(2) @ predictions.mT).squeeze(2)
    return capsules


class CapsuleHead(nn.Module):
    def __init__(self, design: Design, positions: int, classes: int) -> None:
        super().__init__()
        count = positions * CAPSULE_CHANNELS
        self.transforms = nn.Parameter(torch.empty(classes, count, design.primary_size, design.class_size))
        if not self.transforms.is_meta:  # there, drawing numbers would import torch's compiler, for 2 s
            nn.init.normal_(self.transforms, std=(count * design.class_size) ** -0.5)

    def forward(self, features: Tensor) -> Tensor:
        primary = squash(features.reshape(len(features), *self.transforms.shape[1:3]))
        return route(torch.einsum("bnp,knpd->bknd", primary, self.transforms).contiguous())


class DenseHead(nn.Sequential):
    """The plain CNN's end. Each class gets a vector of one number, so that lengths mean the same."""

    def __init__(self, features: int, classes: int) -> None:
        layers = [nn.Flatten(), nn.ReLU(), nn.Linear(features, 64), nn.ReLU(), nn.Linear(64, classes)]
        super().__init__(*layers, nn.Sigmoid(), nn.Unflatten(1, (classes, 1)))


class CapsuleNetwork(nn.Module):
    def __init__(self, design: Design, classes: int) -> None:
        super().__init__()
        self.design = design
        convolution = nn.Conv3d if design.dimensions == 3 else nn.Conv2d
        width = CAPSULE_CHANNELS * design.primary_size
        self.first = convolution(len(CHANNELS), design.filters, design.kernel, design.stride)
        self.second = convolution(design.filters, width, design.kernel, design.stride)
        self.sides = [SHAPES[design.dimensions][0]]  # of the input, and after each convolution
        for _ in range(2):
            self.sides.append((self.sides[-1] - design.kernel) // design.stride + 1)
        positions = self.sides[2] ** design.dimensions
        self.head = (
            CapsuleHead(design, positions, classes)
            if design.capsules
            else DenseHead(positions * width, classes)
        )

    def forward(self, grids: Tensor) -> Tensor:
        """(B, K, D) the class capsules of (B, 8, 64, 64, 64) `grids`."""
        return self.head(self.second(self.convolved(grids).relu()).flatten(2).mT)

    def convolved(self, grids: Tensor) -> Tensor:
        """The first convolution, before its ReLU."""
        return self.first(grids if self.design.dimensions == 3 else hilbert_image(grids))
