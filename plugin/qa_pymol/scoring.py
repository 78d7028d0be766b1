"""Scoring the objects of a selection, and showing the results."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qacore import api
from qacore.errors import InputError, blaming
from qacore.models.loading import load_model
from qacore.report.tables import Row, ranked_table
from qacore.results import Score
from qacore.structure.structure import Structure

from .painting import paint, show_colour_bar
from .selection import selected_models, shown_state


@dataclass(frozen=True)
class ObjectScore(Score):
    name: str = ""  # of the PyMOL object
    state: int = 1


def score_selection(
    selection: str, state: int, reference: str, store: str, quiet: int, cmd: Any, options: dict[str, Any]
) -> list[ObjectScore]:
    """Best first. An object that cannot be scored is reported and left alone; if none can, that is an error."""
    if store not in ("", "b"):
        raise InputError(f"store must be b or empty, not {store!r}")
    models = selected_models(selection, state, cmd)
    load_model(options["model"], options["device"])
    native = _native(reference, cmd) if reference else None
    scored, failures = [], {}
    for model in models:
        try:
            score = api.score(model.structure(), native=native, per_residue=True, **options)
            scored.append((model, ObjectScore(**vars(score), name=model.name, state=model.state)))
        except InputError as error:
            failures[model.name] = str(error)
    if not scored:
        name, message = next(iter(failures.items()))
        raise InputError(f"{name}: {message}")

    # An atom has one colour for all states, so each object shows that of the state on view.
    on_view = sorted(scored, key=lambda pair: pair[0].state == shown_state(pair[0].name, cmd))
    for model, result in {model.name: (model, result) for model, result in on_view}.values():
        paint(model, result.structure.source_index, result.atom_quality, selection, cmd, store == "b")
    show_colour_bar(cmd)

    results = sorted((result for _, result in scored), key=lambda result: -result.quality)
    if not quiet:
        print(ranked_table([Row.of(result.name, result.state, result) for result in results]))
        meaning = "Grad-CAM" if results[0].gradcam else "each residue's estimated lDDT"
        print(f"Colours show {meaning}, until qa_restore.")
        print("Red is poor, blue is good, grey is not scored.")
    for name, message in failures.items():
        print(f"Not scored: {name}: {message}")
    return results


def _native(reference: str, cmd: Any) -> Structure:
    with blaming("reference"):
        if reference not in cmd.get_names("all") and Path(path := cmd.exp_path(reference)).is_file():
            return api.read(path)
        models = selected_models(reference, -1, cmd)
        if len(models) > 1:
            raise InputError(f"{reference!r} spans {len(models)} objects: name one")
        return models[0].structure()
