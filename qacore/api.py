"""The Python interface. A source is a path, a `gemmi.Structure` or a `Structure`; `state` counts from 1."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from qacore import defaults
from qacore.errors import InputError
from qacore.explain.gradcam import gradcam_values
from qacore.models.devices import Device, pick_device, thread_map
from qacore.models.loading import load_3dcnn, load_model
from qacore.models.local import LocalModel
from qacore.models.posing import pose_scores
from qacore.models.sparse.network import SparseCnn3d
from qacore.results import GradCam, Score
from qacore.structure.compare import Comparison
from qacore.structure.compare import compare as compare_structures
from qacore.structure.completeness import SIDE_CHAINS_EXPECTED, missing_atoms
from qacore.structure.geometry import has_backbone
from qacore.structure.io import Source, as_structure
from qacore.structure.structure import Structure
from qacore.voxel.density import Densities, densities_around
from qacore.voxel.poses import WIDTH, tiles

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
    structures = [as_structure(source, state)]
    [result] = score_all(
        structures,
        model,
        native=native,
        poses=poses,
        seed=seed,
        per_residue=per_residue,
        layer=layer,
        device=device,
    )
    if isinstance(result, InputError):
        raise result
    return result


def score_all(
    structures: Sequence[Structure | InputError],
    model: str | Path = defaults.MODEL,
    *,
    native: Source | None = None,
    poses: int = defaults.POSES,
    seed: int = 0,
    per_residue: bool = False,
    layer: int = defaults.GRADCAM_LAYER,
    device: Device = None,
) -> list[Score | InputError]:
    """`score` for several structures, which share the threads or an accelerator's batches.

    One that cannot be scored gets an error in its place, and an error given is passed on.
    """
    check_poses(poses, seed)
    network, name = load_model(model, device), str(model)
    truth = None if native is None else as_structure(native)
    checked = [
        InputError(fault) if isinstance(item, Structure) and (fault := missing_atoms(item)) else item
        for item in structures
    ]
    sound = [item for item in checked if isinstance(item, Structure)]
    if isinstance(network, LocalModel):
        scores = thread_map(
            lambda structure: _score_local(network, structure, name), sound, pick_device(device)
        )
    else:
        scores = _score_3dcnn(network, sound, name, poses, seed, layer if per_residue else None)
    return [
        item if isinstance(item, InputError) else _finished(next(scores), item, truth) for item in checked
    ]


def check_poses(poses: int, seed: int) -> None:
    if not 1 <= poses <= defaults.MAX_POSES or seed < 0:
        raise InputError(f"poses must be from 1 to {defaults.MAX_POSES:,}, and the seed 0 or more")


def _finished(result: Score, structure: Structure, native: Structure | None) -> Score | InputError:
    if not np.isfinite(result.quality):
        return InputError("the score is not finite: atoms may lie on top of each other")
    result = replace(result, warnings=(*_doubts(structure), *result.warnings))
    return result if native is None else with_comparison(result, structure, native)


def with_comparison(result: Score, structure: Structure, native: Structure) -> Score:
    """With the true scores of all that `structure` has, scored or not, or with the reason why there are none."""
    try:
        true = compare_structures(structure, native)
    except InputError as error:
        return replace(result, comparison=None, warnings=(*result.warnings, str(error)))
    by_residue = true.residue_lddt[structure.rows_of(result.structure)]
    return replace(result, comparison=replace(true, residue_lddt=by_residue))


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
    structure = as_structure(source, state)
    return densities_around(structure.coords, structure.atom_types, pick_device(device))


def compare(source: Source, native: Source, *, state: int = 1) -> Comparison:
    """True GDT_TS, TM-score and lDDT, with residues matched by sequence."""
    return compare_structures(as_structure(source, state), as_structure(native))


def _doubts(structure: Structure) -> list[str]:
    """Warnings that hold for either network."""
    doubts = []
    if (share := structure.side_chain_share) < SIDE_CHAINS_EXPECTED:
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
    network: SparseCnn3d, structures: list[Structure], name: str, poses: int, seed: int, layer: int | None
) -> Iterator[Score]:
    if layer is None:
        raws = pose_scores(network, structures, poses, seed)
    else:
        values, raws = gradcam_values(network, structures, [layer], poses, seed)
    for index, (structure, raw) in enumerate(zip(structures, raws, strict=True)):
        cam = by_residue = None
        if layer is not None:
            cam = GradCam(layer, values[index][0], float(network.network.gradcam_scale[layer]), structure)
            by_residue = structure.residue_means(cam.atom_quality)
        parts = len(tiles(structure.coords))
        warnings = (f"wider than the {WIDTH:.0f} A that the network sees: scored as {parts} tiles",) * (
            parts > 1
        )
        quality = network.network.quality(float(raw.mean()))
        yield Score(name, quality, "GDT_TS", structure, by_residue, raw, cam, warnings=warnings)
