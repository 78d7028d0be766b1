"""Colouring atoms by a scale, its legend, and putting the user's colours back.

An atom's own colour waits in an atom-level setting that hardly anyone uses. There it follows the atom
through renaming, copying, editing and saved sessions.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pymol.wizard.message import Message

from qacore.report.colours import DEFAULT, PALETTES, SENSITIVITY, UNSCORED, Scale, as_rgb

from . import ledger

_KEPT = "label_connector_color"
_LEVELS = 50
_GREY = "qa_unscored"
_SCALES = (*PALETTES.values(), SENSITIVITY)


def colour_indices(values: np.ndarray, scale: Scale, cmd: Any) -> list[int]:
    """PyMOL's colour for each of `values`, which run from 0 to 1 or are NaN."""
    names = [*_names(scale), _GREY]
    if cmd.get_color_index(names[0]) == -1:
        colours = [*scale.rgb((np.arange(_LEVELS + 1) + 0.5) / _LEVELS).tolist(), as_rgb(UNSCORED)]
        for name, colour in zip(names, colours, strict=True):
            cmd.set_color(name, colour)
    levels = np.nan_to_num(values.clip(0, 1) * _LEVELS, nan=_LEVELS + 1).astype(int)
    return np.take([cmd.get_color_index(name) for name in names], levels).tolist()


def paint(
    name: str, index: np.ndarray, values: np.ndarray, scale: Scale, selection: str, store: bool, cmd: Any
) -> None:
    """Colour the atoms of object `name` that have an `index`, and its other selected atoms grey.

    With `store`, B-factors become 100 x `values`.
    """
    *indices, grey = colour_indices(np.append(values, np.nan), scale, cmd)
    colours, ours = dict(zip(index.tolist(), indices, strict=True)), _in_palettes(_SCALES, cmd) | {grey}

    def swap(settings: Any, colour: int, atom: int) -> int:
        if colour not in ours:
            settings[_KEPT] = colour
        return colours.get(atom, grey)

    # One pass, since the selection may itself depend on colours or B-factors.
    known = np.isfinite(values) & store
    stored = dict(zip(index[known].tolist(), (100 * values[known]).tolist(), strict=True))
    expression = "color = swap(s, color, index); b = stored.get(index, b)"
    cmd.alter(f"({selection}) and %{name}", expression, space={"swap": swap, "stored": stored})
    cmd.recolor(f"%{name}")


def show_legend(scale: Scale, cmd: Any, full_scale: float = 1.0, notes: Sequence[str] = ()) -> str:
    """Make a colour bar, whose name is returned, and write in the viewer's corner which end is which."""
    with ledger.steady(cmd):
        anchors = [full_scale * anchor for anchor in scale.anchors]
        cmd.ramp_new(_bar(scale), "none", anchors, list(map(as_rgb, scale.colours)), quiet=1)
    codes = [
        "\\" + "".join(str(round(9 * channel)) for channel in as_rgb(colour)) for colour in scale.colours
    ]
    blocks = "".join(f"{code}##" for code in dict.fromkeys(codes))
    legend = Message(_self=cmd)
    legend.message = [*notes, f"{scale.meanings[0]} {blocks}\\--- {scale.meanings[1]}"]
    legend.qa_legend = True
    cmd.set_wizard_stack([legend, *_other_wizards(cmd)])
    return _bar(scale)


def restore(selection: str, cmd: Any) -> int:
    """Give back the colours that `paint` replaced, and return how many. An atom recoloured since keeps its colour."""
    ours = _in_palettes(_SCALES, cmd) | {cmd.get_color_index(_GREY)} - {-1}
    restored: list[int] = []

    def take_back(settings: Any) -> int:
        restored.append(settings[_KEPT])
        settings[_KEPT] = None
        return restored[-1]

    cmd.alter(
        selection,
        "color = take_back(s) if color in ours else color",
        space={"ours": ours, "take_back": take_back},
    )
    cmd.recolor()
    drop_unused_legends(cmd)
    return len(restored)


def drop_unused_legends(cmd: Any, among: Sequence[str] = ("all",)) -> None:
    """Remove the legends of the scales that no atom is coloured by, `among` some objects."""
    in_use: set[int] = set()
    for name in among:
        cmd.iterate(name, "in_use.add(color)", space={"in_use": in_use})
    needed = {_bar(scale) for scale in _SCALES if _in_palettes([scale], cmd) & in_use}
    for bar in set(map(_bar, _SCALES)).intersection(cmd.get_names("objects")) - needed:
        cmd.delete(bar)
    if not needed and len(others := _other_wizards(cmd)) < len(cmd.get_wizard_stack()):
        cmd.set_wizard_stack(others)


def _other_wizards(cmd: Any) -> list[Any]:
    return [wizard for wizard in cmd.get_wizard_stack() if not hasattr(wizard, "qa_legend")]


def _bar(scale: Scale) -> str:
    return "qa_{}_to_{}".format(*scale.meanings)


def _names(scale: Scale) -> list[str]:
    return [f"qa_{'level' if scale == DEFAULT else scale.name}_{level}" for level in range(_LEVELS + 1)]


def _in_palettes(scales: Sequence[Scale], cmd: Any) -> set[int]:
    defined = [scale for scale in scales if cmd.get_color_index(_names(scale)[0]) != -1]
    return {cmd.get_color_index(name) for scale in defined for name in _names(scale)}
