"""Putting results into ChimeraX as attributes, colours and volumes, and taking them out again.

The user's own colours wait in attributes too, so they come back also after a session is reopened.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from chimerax.atomic import Atom, Atoms, Residue, Structure
from chimerax.core.models import Model as Group
from chimerax.map import Volume, volume_from_grid_data
from chimerax.map_data import ArrayGridData

from qacore.report.colours import Scale, as_rgb
from qacore.viewing.commands import Model
from qacore.viewing.maps import Map

DENSITY, GRADCAM = "qa density", "qa gradcam"  # the names of the groups of maps
_OWN, _PAINTED = "qa_own_rgba", "qa_painted_rgba"
_ATTRIBUTES = ("qa_quality", "qa_gradcam", "qa_sensitivity", "qa_class", "qa_confidence", _OWN, _PAINTED)


def set_attribute(items: Iterable[Any], name: str, values: Sequence[Any]) -> None:
    """NaN leaves an item without the attribute."""
    for index, (item, value) in enumerate(zip(items, values, strict=True)):
        if not index:
            kind = next(kind for kind in (Atom, Residue, Structure) if isinstance(item, kind))
            kind.register_attr(item.session, name, "qacore", attr_type=type(value))
        if value == value:
            setattr(item, name, value)
        else:
            vars(item).pop(name, None)


def by_residue(model: Model, values: np.ndarray) -> tuple[Any, np.ndarray]:
    """A model's residues, and the means of `values`, which are for the rows of its table."""
    residues = model.atoms.unique_residues
    owner, known = residues.indices(model.atoms.residues), np.isfinite(values)
    counts = np.bincount(owner[known], minlength=len(residues))
    return residues, np.bincount(owner[known], values[known], len(residues)) / np.where(
        counts, counts, np.nan
    )


def paint(model: Model, values: np.ndarray, scale: Scale, store: bool) -> None:
    residues, means = by_residue(model, values)
    for items, field, shown in ((model.atoms, "colors", values), (residues, "ribbon_colors", means)):
        before = getattr(items, field)
        after = np.column_stack([(255 * scale.rgb(shown)).round(), before[:, 3]]).astype(np.uint8)
        set_attribute(items, _OWN, _own_colours(items, before))
        set_attribute(items, _PAINTED, _packed(after))
        setattr(items, field, after)
    if store:
        known = np.isfinite(values)
        model.atoms.filter(known).bfactors = (100 * values[known]).astype(np.float32)


def restore(atoms: Atoms) -> None:
    """An atom or ribbon that was recoloured since keeps its colour."""
    structures, residues = atoms.unique_structures, atoms.unique_residues
    for items, field in ((atoms, "colors"), (residues, "ribbon_colors")):
        own = np.array(_own_colours(items, getattr(items, field)), np.uint32)
        setattr(items, field, own.view(np.uint8).reshape(-1, 4))
    for item in (*atoms, *residues, *structures):
        for name in _ATTRIBUTES:
            vars(item).pop(name, None)
    for structure in structures:
        _close_maps(structure, DENSITY, GRADCAM)


def show_maps(
    structure: Structure, maps: Sequence[Map], title: str, level: float, volume: bool
) -> list[Volume]:
    """The maps are children of the structure, so they follow it when it is moved or aligned."""
    session = structure.session
    _close_maps(structure, title)
    group = Group(title, session)
    structure.add([group])
    volumes = []
    for one in maps:
        grid = ArrayGridData(
            np.ascontiguousarray(one.values.T), one.origin, (one.spacing,) * 3, name=one.name
        )
        shown = volume_from_grid_data(grid, session, style=None, open_model=False, show_dialog=False)
        colour = (*as_rgb(one.colour), 0.6 if one.name == "gradcam" else 1)
        shown.set_parameters(surface_levels=[level], surface_colors=[colour])
        if volume:
            shown.set_parameters(
                image_levels=[(level / 2, 0), (2 * level, 0.8)], image_colors=[colour, colour]
            )
        shown.new_region(ijk_step=(1, 1, 1), adjust_step=False)
        shown.set_display_style("image" if volume else "surface")
        volumes.append(shown)
    group.add(volumes)
    return volumes


def _close_maps(structure: Structure, *titles: str) -> None:
    structure.session.models.close([child for child in structure.child_models() if child.name in titles])


def _own_colours(items: Any, colours: np.ndarray) -> list[int]:
    """Each item's colour as it is, or as it was if it still has the one that `paint` gave it."""
    return [
        getattr(item, _OWN) if getattr(item, _PAINTED, None) == colour else colour
        for item, colour in zip(items, _packed(colours), strict=True)
    ]


def _packed(colours: np.ndarray) -> list[int]:
    return np.ascontiguousarray(colours).view(np.uint32)[:, 0].tolist()
