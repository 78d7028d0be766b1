"""Colouring atoms by quality, and putting the user's colours back.

An atom's own colour waits in an atom-level setting that hardly anyone uses. There it follows the atom
through renaming, copying, editing and saved sessions.
"""

from typing import Any

import numpy as np

from qacore.report.colours import ANCHOR_COLOURS, ANCHORS, UNSCORED, quality_colours

from .selection import Model

COLOUR_BAR = "qa_poor_to_good"
_KEPT = "label_connector_color"
_LEVELS = 50
_NAMES = [*(f"qa_level_{level}" for level in range(_LEVELS + 1)), "qa_unscored"]


def paint(model: Model, rows: np.ndarray, quality: np.ndarray, selection: str, cmd: Any, store: bool) -> None:
    """Colour `rows` of the model's table by `quality`, from 0 to 1, and the other selected atoms grey.

    Hydrogens and alternate locations take their residue's mean. With `store`, B-factors become 100 x quality.
    """
    residue = model.table.residues()[0]
    counts = np.bincount(residue[rows], minlength=residue[-1] + 1)
    values = (np.bincount(residue[rows], quality, len(counts)) / np.where(counts, counts, np.nan))[residue]
    values[rows] = quality
    index, values = model.index[np.isfinite(values)].tolist(), values[np.isfinite(values)]
    palette = _palette(cmd)
    colours = dict(zip(index, np.take(palette, np.rint(values * _LEVELS).astype(int)).tolist(), strict=True))
    ours = set(palette)

    def swap(settings: Any, colour: int, atom: int) -> int:
        if colour not in ours:
            settings[_KEPT] = colour
        return colours.get(atom, palette[-1])

    # One pass, since the selection may itself depend on colours or B-factors.
    stored = dict(zip(index, (100 * values).tolist(), strict=True)) if store else {}
    expression = "color = swap(s, color, index); b = stored.get(index, b)"
    cmd.alter(f"({selection}) and %{model.name}", expression, space={"swap": swap, "stored": stored})
    cmd.recolor(f"%{model.name}")


def show_colour_bar(cmd: Any) -> None:
    view = cmd.get_view()
    cmd.ramp_new(COLOUR_BAR, "none", list(ANCHORS), ANCHOR_COLOURS.tolist(), quiet=1)
    cmd.set_view(view)


def restore(selection: str, cmd: Any) -> int:
    """Give back the colours that `paint` replaced, and return how many. An atom recoloured since keeps its colour."""
    ours = {cmd.get_color_index(name) for name in _NAMES} - {-1}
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
    in_use: set[int] = set()
    cmd.iterate("all", "in_use.add(color)", space={"in_use": in_use})
    if not ours & in_use and COLOUR_BAR in cmd.get_names("objects"):
        cmd.delete(COLOUR_BAR)
    return len(restored)


def _palette(cmd: Any) -> list[int]:
    if cmd.get_color_index(_NAMES[-1]) == -1:
        for name, colour in zip(
            _NAMES, [*quality_colours(np.linspace(0, 1, _LEVELS + 1)), UNSCORED], strict=True
        ):
            cmd.set_color(name, [float(channel) for channel in colour])
    return [cmd.get_color_index(name) for name in _NAMES]
