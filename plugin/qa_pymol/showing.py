"""Putting a command's outcome into PyMOL: colours, maps and text."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from chempy.brick import Brick

from qacore.report.colours import as_rgb
from qacore.viewing.commands import Model, Outcome, for_each
from qacore.viewing.maps import Map, export_maps

from . import ledger
from .objects import shown_state
from .painting import drop_unused_legends, paint, show_legend

Result = TypeVar("Result")


def show(outcome: Outcome[Result], selection: str, store: bool, quiet: int, cmd: Any) -> list[Result]:
    for model in on_view(list(outcome.values), cmd):
        paint(model.name, model.atoms, outcome.values[model], outcome.scale, selection, store, cmd)
    if outcome.values:
        drop_unused_legends(cmd)
        show_legend(outcome.scale, cmd, outcome.full_scale)
    for text in [outcome.text] * (not quiet) + outcome.failures:
        print(text)
    return [result for _, result in outcome.results]


def on_view(models: Sequence[Model], cmd: Any) -> list[Model]:
    """One model for each object: an atom has one colour for all states, so the state on view decides."""
    ordered = sorted(models, key=lambda model: model.state == shown_state(model.name, cmd))
    return list({model.name: model for model in ordered}.values())


def show_maps(
    models: Sequence[Model],
    make: Callable[[Model], list[Map]],
    group: str,
    level: float,
    volume: bool,
    export: str,
    quiet: int,
    cmd: Any,
) -> list[str]:
    """Make each model's maps, in a group that replaces its earlier one. Returns the names of what is drawn."""
    done, lines = for_each(on_view(models, cmd), make)
    drawn: list[str] = []
    for model, maps in done:
        if export:
            paths = export_maps(maps, Path(cmd.exp_path(export)), model.name)
            lines += [f"Wrote {path}" for path in paths if not quiet]
        with ledger.steady(cmd):
            owner = f"{model.name} {group}"
            ledger.remove({owner}, cmd)
            shapes, grids = zip(
                *(_draw(one, model.name, owner, level, volume, cmd) for one in maps), strict=True
            )
            inner = _group(f"qa_maps_{group}_{model.name}", grids, owner, cmd)
            outer = _group(f"qa_{group}_{model.name}", [*shapes, inner], owner, cmd)
            cmd.disable(inner)
            cmd.group(outer, action="open")
        drawn += shapes
        lines += [f"{outer}: {', '.join(one.name for one in maps)} at level {level:g}"] * (not quiet)
    for line in lines:
        print(line)
    return drawn


def _draw(one: Map, model: str, owner: str, level: float, volume: bool, cmd: Any) -> tuple[str, str]:
    grid = ledger.claim(f"qa_{one.name}_map_{model}", owner, cmd)
    cmd.load_brick(Brick.from_numpy(one.values, (one.spacing,) * 3, one.origin), grid)
    cmd.disable(grid)
    shape = ledger.claim(f"qa_{one.name}_{model}", owner, cmd)
    if volume:
        colour = as_rgb(one.colour)
        cmd.volume(shape, grid)
        cmd.volume_color(shape, [level / 2, *colour, 0.0, level, *colour, 0.03, 100 * level, *colour, 0.5])
    else:
        cmd.isosurface(shape, grid, level)
        cmd.color(f"0x{one.colour[1:]}", shape)
        cmd.set("transparency", 0.4 * (one.name == "gradcam"), shape)
    return shape, grid


def _group(name: str, members: Sequence[str], owner: str, cmd: Any) -> str:
    name = ledger.claim(name, owner, cmd)
    cmd.group(name, " ".join(members))
    return name
