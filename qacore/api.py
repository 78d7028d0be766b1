"""The Python interface. A source is a path, a `gemmi.Structure` or a `Structure`; `state` counts from 1."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from qacore import defaults
from qacore.errors import InputError
from qacore.explain.gradcam import gradcam_of_atoms
from qacore.models.devices import pick_device
from qacore.models.loading import load_3dcnn, load_model
from qacore.models.local import LocalModel
from qacore.models.posing import pose_scores
from qacore.models.sparse.network import SparseCnn3d
from qacore.results import GradCam, Score
from qacore.structure.compare import Comparison
from qacore.structure.compare import compare as compare_structures
from qacore.structure.geometry import has_backbone
from qacore.structure.io import Source, as_structure
from qacore.structure.structure import Structure
from qacore.voxel.density import Densities, densities_around
from qacore.voxel.poses import WIDTH, tiles

Device = str | torch.device | None
# Shares of the side-chain atoms. Both networks judge packing, and read absent atoms as bad packing.
_SIDE_CHAINS_NEEDED, _SIDE_CHAINS_EXPECTED = 0.7, 0.95
_FEWEST_TRAINED = 40  # residues


def read(source: Source, state: int = 1) -> Structure:
    """The heavy protein atoms of one model."""
    return as_structure(source, state)


def score(
    source: Source,
    model: str | Path = defaults.MODEL,
    *,
    state: int = 1,
    native: Source | None = None,
    poses: int = defaults.POSES,
    seed: int = 0,
    per_residue: bool = False,
    layer: int = defaults.GRADCAM_LAYER,
    device: Device = None,
) -> Score:
    """Estimate a model's quality with `local`, `3dcnn` or a weight file.

    `local` always gives `residue_quality`. For `3dcnn`, which alone uses `poses` and `seed`, `per_residue`
    derives it from the Grad-CAM of `layer`. With a `native`, the result also has the true scores.
    Raises `InputError` for input that cannot be scored.
    """
    if not 1 <= poses <= defaults.MAX_POSES or seed < 0:
        raise InputError(f"poses must be from 1 to {defaults.MAX_POSES:,}, and the seed 0 or more")
    structure, network = as_structure(source, state), load_model(model, device)
    warnings = _doubts(structure)
    if isinstance(network, LocalModel):
        result = _score_local(network, structure, str(model))
    else:
        result = _score_3dcnn(network, structure, str(model), poses, seed, layer if per_residue else None)
    if not np.isfinite(result.quality):
        raise InputError("the score is not finite: atoms may lie on top of each other")
    if native is not None:
        native = as_structure(native)
        try:
            true = compare_structures(structure, native)  # of all that the model has, scored or not
            by_residue = true.residue_lddt[structure.rows_of(result.structure)]
            result = replace(result, comparison=replace(true, residue_lddt=by_residue))
        except InputError as error:
            warnings.append(str(error))
    return replace(result, warnings=(*warnings, *result.warnings))


def gradcam(
    source: Source,
    model: str | Path = "3dcnn",
    *,
    state: int = 1,
    layer: int = defaults.GRADCAM_LAYER,
    poses: int = defaults.POSES,
    seed: int = 0,
    device: Device = None,
) -> GradCam:
    """The 3DCNN's Grad-CAM of `layer`, from 1 to 27, averaged over poses and projected on the atoms."""
    load_3dcnn(model, device)
    result = score(
        source, model, state=state, poses=poses, seed=seed, per_residue=True, layer=layer, device=device
    )
    assert result.gradcam is not None
    return result.gradcam


def voxelize(source: Source, *, state: int = 1, device: Device = None) -> Densities:
    """The 11 density maps of a model where it lies, on a grid of 1 A just large enough to hold it."""
    structure, where = as_structure(source, state), pick_device(device)
    return densities_around(
        *(torch.as_tensor(array, device=where) for array in (structure.coords, structure.atom_types))
    )


def compare(source: Source, native: Source, *, state: int = 1) -> Comparison:
    """True GDT_TS, TM-score and lDDT, with residues matched by sequence."""
    return compare_structures(as_structure(source, state), as_structure(native))


def _doubts(structure: Structure) -> list[str]:
    """Warnings that hold for either network. Raises for a structure that neither can judge."""
    share = structure.side_chain_share
    if has_backbone(structure).mean() < 0.5:
        raise InputError("cannot be judged: most residues lack N, CA or C; rebuild all atoms first")
    if share < _SIDE_CHAINS_NEEDED:
        raise InputError(
            f"cannot be judged: {1 - share:.0%} of the side-chain atoms are missing; add them first"
        )
    doubts = []
    if share < _SIDE_CHAINS_EXPECTED:
        doubts.append(f"{1 - share:.0%} of the side-chain atoms are missing, which lowers the score")
    if len(structure) < _FEWEST_TRAINED:
        doubts.append(f"under {_FEWEST_TRAINED} residues: too short for a validated score")
    if chains := structure.chain_index[-1]:
        doubts.append(f"a complex of {chains + 1} chains: its interfaces are not validated")
    return doubts


def _score_local(network: LocalModel, structure: Structure, name: str) -> Score:
    whole = has_backbone(structure)
    warnings: tuple[str, ...] = ()
    if not whole.all():
        structure, warnings = (
            structure.select(whole),
            (f"residues without N, CA or C, not scored: {(~whole).sum()}",),
        )
    quality, by_residue = network.estimate(structure)
    return Score(name, quality, "lDDT", structure, by_residue, warnings=warnings)


def _score_3dcnn(
    network: SparseCnn3d, structure: Structure, name: str, poses: int, seed: int, layer: int | None
) -> Score:
    cam = by_residue = None
    if layer is None:
        raw = pose_scores(network, structure, poses, seed)
    else:
        values, raw = gradcam_of_atoms(network, structure, [layer], poses, seed)
        cam = GradCam(layer, values[0], float(network.network.gradcam_scale[layer]), structure)
        by_residue = structure.residue_means(cam.atom_quality)
    parts = len(tiles(structure.coords))
    warnings = (
        (f"wider than the {WIDTH:.0f} A that the network sees: scored as {parts} tiles",) if parts > 1 else ()
    )
    quality = network.network.quality(float(raw.mean()))
    return Score(name, quality, "GDT_TS", structure, by_residue, raw, cam, warnings=warnings)
