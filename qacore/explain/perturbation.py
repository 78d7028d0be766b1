"""How the class capsules move when a part of a chain is changed (de Jesus et al. 2018, section 4.5).

The changed chain keeps the original's frame, so the capsules answer to the change and not to a new centring.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from qacore.models.capsules.changes import Changes
from qacore.models.capsules.network import CapsuleNetwork
from qacore.structure.geometry import unit
from qacore.voxel.fills import CELLS, CHANNELS, Spheres, filled_grid

DISPLACEMENT = 3.0  # A
_ENTRIES = len(CHANNELS) * CELLS
_PARTS_AT_ONCE = 64
# Aliphatic atoms turn neutral, and other residues' aliphatic. CA and CB stay what they are.
_RETYPED = np.array(
    [CHANNELS.index(name) for name in ("neutral", *["aliphatic"] * 5, "alpha_carbon", "beta_carbon")]
)


def replacement(part: Spheres, change: str, middle: np.ndarray) -> Spheres:
    """What takes the place of `part`. It is displaced away from `middle`, the chain's centroid."""
    if change == "remove":
        return part[np.arange(0)]
    if change == "retype":
        return replace(part, channel=_RETYPED[part.channel])
    return replace(part, centre=part.centre + DISPLACEMENT * unit(part.centre.mean(axis=0) - middle))


def scan(network: CapsuleNetwork, spheres: Spheres, parts: Sequence[np.ndarray], change: str) -> Tensor:
    """(P, K, D) the class capsules with each of `parts`, indices into `spheres`, changed in turn."""
    device, middle = network.first.weight.device, spheres.centre.mean(axis=0)
    filled = spheres.fills(device)[1]
    counts = torch.zeros(_ENTRIES, device=device).index_add_(
        0, filled, torch.ones(len(filled), device=device)
    )
    changes = Changes(network, filled_grid(spheres, device))
    results = []
    for start in range(0, len(parts), _PARTS_AT_ONCE):
        old = [spheres[rows] for rows in parts[start : start + _PARTS_AT_ONCE]]
        lost, gained = (
            _keys(group, device) for group in (old, [replacement(p, change, middle) for p in old])
        )
        keys, which = torch.cat([lost, gained]).unique(return_inverse=True)
        signs = torch.where(torch.arange(len(which), device=device) < len(lost), -1.0, 1.0)
        before = counts[keys % _ENTRIES]
        step = before.index_add(0, which, signs).clamp(max=1) - before.clamp(max=1)
        keys, step = keys[step != 0], step[step != 0]
        results.append(changes.capsules(len(old), keys // _ENTRIES, keys % _ENTRIES, step))
    return torch.cat(results)


def _keys(parts: Sequence[Spheres], device: torch.device) -> Tensor:
    part, entry = Spheres.fills_of_each(parts, device)
    return part * _ENTRIES + entry
