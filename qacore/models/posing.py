"""Structures as batches of poses for the 3DCNN, sized to the device."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from qacore.errors import InputError
from qacore.models.devices import free_memory, thread_map
from qacore.models.sparse.field import Batch
from qacore.models.sparse.network import SparseCnn3d
from qacore.structure.structure import Structure
from qacore.voxel.poses import random_poses, tiles

Result = TypeVar("Result")
_PART_POSES, _PART_ATOMS = 15, 30_000  # more would leave a CPU's cache
_POSE_BYTES, _ATOM_BYTES = 40_000_000, 100_000  # what a batch takes in the plain torch layers, at most
_FINE = 10  # times as much for each atom, in work at the input's resolution
_MOST_BYTES = 32_000_000_000  # keeps the count of a batch's cells within int32


@dataclass(frozen=True)
class Probes:
    """Points at which to read a layer. Each moves with the tile of an atom near it."""

    coords: np.ndarray  # (N, 3)
    atom: np.ndarray  # (N,)


@dataclass(frozen=True)
class Part:
    """Some poses of one tile of one structure."""

    owner: int  # the structure's index
    share: float  # of the structure's atoms, which is the tile's weight in its score
    poses: slice
    coords: Tensor  # (P, A, 3)
    types: Tensor  # (A,)
    probes: np.ndarray  # (N,) the indices of the tile's probes, or else of its atoms
    points: Tensor  # (P, N, 3) where those lie
    cost: int  # bytes


def posed_parts(
    structures: Sequence[Structure],
    poses: int,
    seed: int,
    device: torch.device,
    fine: bool = False,
    probes: Sequence[Probes] = (),
) -> Iterator[Part]:
    """Every pose of every tile, once. `fine` makes small parts, for work at the input's resolution."""
    for owner, structure in enumerate(structures):
        all_types = structure.atom_types
        for atoms in tiles(structure.coords):
            rng, coords, rows = np.random.default_rng(seed), structure.coords[atoms], atoms
            if probes:
                rows = np.flatnonzero(np.isin(probes[owner].atom, atoms))
                coords = np.vstack([coords, probes[owner].coords[rows]])
            load, types = (
                len(atoms) * (_FINE if fine else 1),
                torch.as_tensor(all_types[atoms], device=device),
            )
            size = min(_PART_POSES, -(-_PART_ATOMS // load))
            for numbers in np.array_split(np.arange(poses), min(2 * -(-poses // (2 * size)), poses)):
                posed = random_poses(coords, len(numbers), rng, device, len(coords) - len(atoms))
                yield Part(
                    owner,
                    len(atoms) / len(all_types),
                    slice(numbers[0], numbers[-1] + 1),
                    posed[:, : len(atoms)],
                    types,
                    rows,
                    posed[:, len(coords) - len(rows) :],
                    len(numbers) * (_POSE_BYTES + load * _ATOM_BYTES),
                )


def run_parts(
    run: Callable[[Sequence[Part], Batch], Iterable[Result]], parts: Iterable[Part], device: torch.device
) -> Iterator[tuple[Part, Result]]:
    """Each part with its result. A CPU's threads take a part each; another device takes all that fit at once."""

    def run_group(group: Sequence[Part]) -> list[tuple[Part, Result]]:
        try:
            batch = Batch.join([Batch.of_poses(part.coords, part.types) for part in group])
            return list(zip(group, run(group, batch), strict=True))
        except torch.cuda.OutOfMemoryError as error:
            if len(group) == 1:
                raise InputError(f"{device} is out of memory: free some, or use the cpu") from error
        return run_group(group[: len(group) // 2]) + run_group(group[len(group) // 2 :])

    groups = _packed(parts, min(free_memory(device) // 2, _MOST_BYTES))
    return chain.from_iterable(
        thread_map(run_group, groups, device) if device.type == "cpu" else map(run_group, groups)
    )


def _packed(parts: Iterable[Part], budget: int) -> Iterator[list[Part]]:
    group: list[Part] = []
    for part in parts:
        if group and sum(member.cost for member in group) + part.cost > budget:
            yield group
            group = []
        group.append(part)
    if group:
        yield group


def by_part(values: Tensor, parts: Sequence[Part]) -> list[np.ndarray]:
    """One value for each pose of a batch, split among its parts."""
    return np.split(values.cpu().numpy(), np.cumsum([len(part.coords) for part in parts[:-1]], dtype=int))


def pose_scores(network: SparseCnn3d, structures: Sequence[Structure], poses: int, seed: int) -> np.ndarray:
    """(structures, poses) raw scores. One wider than the box gets the mean of its tiles', weighted by atoms."""

    @torch.no_grad()
    def run(parts: Sequence[Part], batch: Batch) -> list[np.ndarray]:
        return by_part(network(batch), parts)

    scores = np.zeros((len(structures), poses))
    for part, raw in run_parts(run, posed_parts(structures, poses, seed, network.device), network.device):
        scores[part.owner, part.poses] += raw * part.share
    return scores
