"""The commands. Each returns its results, as its namesake in PyMOL does."""

import html
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from chimerax.atomic import Atoms, all_atoms

from qacore import defaults
from qacore.errors import InputError, blaming
from qacore.models.loading import load_3dcnn
from qacore.viewing import commands as core
from qacore.viewing.maps import Map, channel_names, density_maps, export_maps, gradcam_map

from . import showing
from .selection import selected_models
from .showing import by_residue, paint, set_attribute


def score(
    session: Any,
    atoms: Atoms | None,
    model: str = defaults.MODEL,
    reference: Atoms | None = None,
    palette: str = "default",
    store: str = "",
    **options: Any,
) -> list[core.ObjectScore]:
    native = None
    if reference is not None:
        with blaming("reference"):
            if len(natives := selected_models(session, reference)) > 1:
                raise InputError(f"it spans {len(natives)} structures: name one")
            native = natives[0].structure()
    outcome = core.score(selected_models(session, atoms), native, palette, model=model, **options)
    for one, result in outcome.results:
        values = outcome.values[one]
        residues, means = by_residue(one, values)
        set_attribute([one.atoms[0].structure], "qa_quality", [result.quality])
        set_attribute(residues, "qa_quality", means.tolist())
        if result.gradcam:
            cam = one.table.spread(
                result.structure.source_index, result.gradcam.atom_values / result.gradcam.scale
            )
            set_attribute(one.atoms, "qa_gradcam", cam.tolist())
        paint(one, values, outcome.scale, store == "b")
    return _report(session, outcome)


def gradcam(
    session: Any,
    atoms: Atoms | None,
    model: str = "3dcnn",
    layer: int = defaults.GRADCAM_LAYER,
    poses: int = defaults.POSES,
    device: str = "auto",
    map: str = "",
    level: float = defaults.LEVEL,
    export: str = "",
    **style: str,
) -> list[core.ObjectScore]:
    load_3dcnn(model, device)
    options: dict[str, Any] = {"model": model, "layer": layer, "poses": poses, "device": device}
    results = score(session, atoms, **options, **style)
    if map or export:
        names = {result.name for result in results}
        models = [one for one in selected_models(session, atoms) if one.name in names]
        look = (showing.GRADCAM, level, map == "volume", export)
        _show_maps(session, models, lambda one: [gradcam_map(one.structure(), **options)], *look)
    return results


def density(
    session: Any,
    atoms: Atoms | None,
    channels: str = "atoms",
    level: float = defaults.LEVEL,
    export: str = "",
) -> list[Any]:
    names, models = channel_names(channels), selected_models(session, atoms)
    look = (showing.DENSITY, level, False, export)
    return _show_maps(session, models, lambda one: density_maps(one.structure(), names), *look)


def classify(
    session: Any, atoms: Atoms | None, model: str = defaults.CLASSIFIER, device: str = "auto"
) -> list[core.ObjectClass]:
    outcome = core.classify(selected_models(session, atoms), model, device)
    for one, result in outcome.results:
        residues = one.atoms[result.structure.source_index].unique_residues
        set_attribute(residues, "qa_class", [result.label] * len(residues))
        set_attribute(residues, "qa_confidence", [result.confidence] * len(residues))
    return _report(session, outcome)


def sensitivity(
    session: Any,
    atoms: Atoms | None,
    model: str = defaults.CLASSIFIER,
    remove: Atoms | None = None,
    plot: str = "",
    store: str = "",
    device: str = "auto",
    **options: Any,
) -> list[core.ObjectSensitivity]:
    part = (
        None if remove is None else (getattr(remove, "spec", "the part"), lambda one: one.atoms.mask(remove))
    )
    outcome = core.sensitivity(
        selected_models(session, atoms), part, plot, model=model, device=device, **options
    )
    for one, values in outcome.values.items():
        residues, means = by_residue(one, values)
        set_attribute(residues, "qa_sensitivity", (means * outcome.full_scale).tolist())
        paint(one, values, outcome.scale, store == "b")
    return _report(session, outcome)


def restore(session: Any, atoms: Atoms | None) -> None:
    showing.restore(all_atoms(session) if atoms is None else atoms)


def _show_maps(
    session: Any,
    models: Sequence[core.Model],
    make: Callable[[core.Model], list[Map]],
    title: str,
    level: float,
    volume: bool,
    export: str,
) -> list[Any]:
    done, failures = core.for_each(models, make)
    volumes = []
    for one, maps in done:
        if export:
            export_maps(maps, Path(export), one.name[1:])
        volumes += showing.show_maps(one.atoms[0].structure, maps, title, level, volume)
    for line in failures:
        session.logger.warning(line)
    return volumes


def _report(session: Any, outcome: core.Outcome) -> list[Any]:
    session.logger.info(f"<pre>{html.escape(outcome.text)}</pre>", is_html=True)
    for line in outcome.failures:
        session.logger.warning(line)
    return [result for _, result in outcome.results]
