"""Maps that lie on a structure's atoms: its densities, its capsule channels and its Grad-CAM."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import gemmi
import numpy as np
import torch
from scipy.spatial import KDTree

from qacore import api
from qacore.errors import InputError
from qacore.explain.gradcam import check_layers, gradcam_values
from qacore.files import replacing, safe_name, writing
from qacore.models.devices import CPU, Device
from qacore.models.loading import load_3dcnn
from qacore.models.posing import Probes
from qacore.structure.chemistry import ATOM_TYPES
from qacore.structure.structure import Structure
from qacore.voxel import fills
from qacore.voxel.density import box_around
from qacore.voxel.scatter import REACH

_GRADCAM_SPACING, _GRADCAM_MARGIN = 2.0, 6.0  # A
# Sulfur is yellow, nitrogens are blue, oxygens red and carbons green or grey.
_COLOURS = dict(
    zip(
        (*ATOM_TYPES, *fills.CHANNELS),
        (
            *(
                "#f0e442",
                "#56b4e9",
                "#9085e8",
                "#0072b2",
                "#1f3bd6",
                "#e69f00",
                "#cc79a7",
                "#d7301f",
                "#009e73",
            ),
            *(
                "#a6d854",
                "#bbbbbb",
                "#bbbbbb",
                "#a6d854",
                "#009e73",
                "#d7301f",
                "#0072b2",
                "#f0e442",
                "#e69f00",
            ),
            "#cc79a7",
        ),
        strict=True,
    )
)
_SETS = {"atoms": ATOM_TYPES, "capsule": fills.CHANNELS, "all": tuple(_COLOURS)}


@dataclass(frozen=True)
class Map:
    name: str
    values: np.ndarray  # (X, Y, Z) float32
    origin: tuple[float, ...]  # where the centre of cell (0, 0, 0) lies, in A
    spacing: float
    colour: str


def channel_names(channels: str) -> list[str]:
    """From text such as "sulfur+8", "capsule" or "". Numbers are those of the paper's Table I."""
    names: list[str] = []
    numbered = {str(number): (name,) for number, name in enumerate(ATOM_TYPES, 1)}
    known = _SETS | numbered | {name: (name,) for name in _COLOURS}
    for word in re.findall(r"[^\s+,()\[\]'\"]+", channels.lower()) or ["atoms"]:
        if word not in known:
            raise InputError(f"no channel {word!r}: use 1 to 11, {', '.join([*_SETS, *_COLOURS])}")
        names += known[word]
    return list(dict.fromkeys(names))


def density_maps(structure: Structure, names: Sequence[str]) -> list[Map]:
    """The named channels that are not empty, on one grid of 1 A."""
    origin, shape = box_around(structure.coords, REACH + 1)
    grids: dict[str, torch.Tensor] = {}
    if set(names) & set(ATOM_TYPES):
        grids |= zip(ATOM_TYPES, api.voxelize(structure, device=CPU).maps, strict=True)
    if set(names) & set(fills.CHANNELS):
        spheres = fills.Spheres.of(
            structure.coords - origin, structure.kind[structure.residue], structure.slot
        )
        grids |= zip(fills.CHANNELS, fills.filled_grid(spheres, CPU, shape), strict=True)
    maps = [Map(name, grids[name].numpy(), tuple(origin.tolist()), 1.0, _COLOURS[name]) for name in names]
    if not (maps := [one for one in maps if one.values.any()]):
        raise InputError(f"no atom is of the type {' or '.join(names)}")
    return maps


def gradcam_map(structure: Structure, model: str, layer: int, poses: int, device: Device = None) -> Map:
    """Grad-CAM as a mean over poses, in units of the value that counts as worst. It is 0 far from the atoms."""
    api.check_poses(poses, 0)
    check_layers([layer])
    network = load_3dcnn(model, device)
    origin, shape = box_around(structure.coords, _GRADCAM_MARGIN + _GRADCAM_SPACING, _GRADCAM_SPACING)
    points = origin + _GRADCAM_SPACING * np.indices(shape, np.float32).reshape(3, -1).T
    distance, atom = KDTree(structure.coords).query(points, distance_upper_bound=_GRADCAM_MARGIN)
    near, values = np.isfinite(distance), np.zeros(len(points), np.float32)
    [cam], _ = gradcam_values(network, [structure], [layer], poses, 0, [Probes(points[near], atom[near])])
    values[near] = cam[0] / float(network.network.gradcam_scale[layer])
    return Map("gradcam", values.reshape(shape), tuple(origin.tolist()), _GRADCAM_SPACING, "#d7191c")


def export_maps(maps: Sequence[Map], folder: Path, owner: str) -> list[Path]:
    """Write `owner`_`name`.mrc for each map."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{safe_name(owner)}_{one.name}.mrc" for one in maps]
    for one, path in zip(maps, paths, strict=True):
        file = gemmi.Ccp4Map()
        x, y, z = (one.spacing * side for side in one.values.shape)
        cell = gemmi.UnitCell(x, y, z, 90, 90, 90)
        file.grid = gemmi.FloatGrid(np.ascontiguousarray(one.values), cell, gemmi.SpaceGroup("P 1"))
        file.update_ccp4_header()
        for word, value in enumerate(one.origin, 50):  # MRC2014's ORIGIN
            file.set_header_float(word, value)
        with replacing(path) as scratch:
            file.write_ccp4_map(str(scratch))
    return paths
