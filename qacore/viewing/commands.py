"""The viewers' commands, from tables of atoms to results, text and a value for each atom."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from qacore import api, classifying
from qacore.errors import InputError, attempt
from qacore.models.devices import thread_map
from qacore.models.loading import load_classifier
from qacore.report.class_tables import ClassRow, class_table, effect_table
from qacore.report.colours import SENSITIVITY, Scale, quality_scale
from qacore.report.tables import Row, ranked_table
from qacore.results import Classification, Score, Sensitivity
from qacore.structure.build import build_structure
from qacore.structure.structure import Structure
from qacore.structure.table import AtomTable

Result = TypeVar("Result")
_LEAST_FULL_SCALE = 0.1  # of capsule movement, so that a chain on which nothing matters stays pale


@dataclass(frozen=True, eq=False)
class Model:
    """The chosen atoms of one state of one of a viewer's objects."""

    name: str
    state: int
    table: AtomTable
    atoms: Any  # how the viewer knows each row of `table`

    def structure(self) -> Structure:
        return build_structure(self.table)


@dataclass(frozen=True)
class ObjectScore(Score):
    name: str = ""  # of the viewer's object
    state: int = 1


@dataclass(frozen=True)
class ObjectClass(Classification):
    name: str = ""
    state: int = 1


@dataclass(frozen=True)
class ObjectSensitivity(Sensitivity):
    name: str = ""
    state: int = 1


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    results: list[tuple[Model, Result]]
    text: str
    failures: list[str]  # a line for each model that was left alone
    values: dict[Model, np.ndarray] = field(default_factory=dict)  # 0 to 1 or NaN, for each row of its table
    scale: Scale = SENSITIVITY
    full_scale: float = 1.0  # what a value of 1 stands for


def score(
    models: Sequence[Model], native: Structure | None, palette: str, **options: Any
) -> Outcome[ObjectScore]:
    """Best first. `options` are those of `qacore.score`."""
    scale, structures = quality_scale(palette), [attempt(model.structure) for model in models]
    done, failures = _sorted_out(
        models, api.score_all(structures, native=native, per_residue=True, **options)
    )
    results = [
        (model, ObjectScore(**vars(found), name=model.name, state=model.state)) for model, found in done
    ]
    results.sort(key=lambda pair: -pair[1].quality)
    table = ranked_table([Row.of(result.name, result.state, result) for _, result in results])
    meaning = "Grad-CAM" if results[0][1].gradcam else "each residue's estimated lDDT"
    values = {
        model: model.table.spread(found.structure.source_index, found.atom_quality) for model, found in done
    }
    return Outcome(results, f"{table}\nColours show {meaning}. {scale.legend}", failures, values, scale)


def classify(models: Sequence[Model], model: str, device: str) -> Outcome[ObjectClass]:
    def work(one: Model) -> list[Classification]:
        return classifying.classify(one.structure(), model, device=device)

    done, failures = _sorted_out(
        models, list(thread_map(partial(attempt, work), models, load_classifier(model, device).device))
    )
    results = [
        (one, ObjectClass(**vars(chain), name=one.name, state=one.state))
        for one, chains in done
        for chain in chains
    ]
    rows = [ClassRow.of(result.name, result.state, result) for _, result in results]
    return Outcome(results, class_table(rows), failures)


def sensitivity(
    models: Sequence[Model], part: tuple[str, Callable[[Model], np.ndarray]] | None, plot: str, **options: Any
) -> Outcome[ObjectSensitivity]:
    """`part` is a name, and what gives the mask of its rows in a model. `options`: see `qacore.sensitivity`."""
    load_classifier(options["model"], options["device"])
    if part and not (models := [model for model in models if part[1](model).any()]):
        raise InputError(f"{part[0]!r} holds no atom of the selection")

    def work(model: Model) -> list[Sensitivity]:
        parts = {part[0]: np.flatnonzero(part[1](model))} if part else {}
        return classifying.sensitivity(model.structure(), parts=parts, **options)

    done, failures = for_each(models, work)
    results = [
        (one, ObjectSensitivity(**vars(chain), name=one.name, state=one.state))
        for one, chains in done
        for chain in chains
    ]
    top = full_scale([result for _, result in results])
    values = {}
    for model, chains in done:
        rows, moved = np.hstack([(chain.structure.source_index, chain.atom_values) for chain in chains])
        values[model] = model.table.spread(rows.astype(int), moved / top)
    if plot:
        from qacore.report.capsule_plots import plot_sensitivity

        plot_sensitivity([result for _, result in results], Path(plot))
    tables = [effect_table(result.name, result) for _, result in results]
    legend = f"Colours show how far the capsules move, from 0 to {top:.2f}. {SENSITIVITY.legend}"
    return Outcome(results, "\n\n".join([*tables, legend]), failures, values, SENSITIVITY, top)


def full_scale(results: Sequence[Sensitivity]) -> float:
    """The capsule movement that gets the strongest colour."""
    return max(_LEAST_FULL_SCALE, *(effect.movement for result in results for effect in result.effects))


def for_each(
    models: Sequence[Model], work: Callable[[Model], Result]
) -> tuple[list[tuple[Model, Result]], list[str]]:
    """The models for which `work` succeeds, with its results, and a line for each other. Raises if there are none."""
    return _sorted_out(models, [attempt(work, model) for model in models])


def moved(model: Model, coords: np.ndarray) -> Model:
    """With the rows of its table at `coords`."""
    return replace(model, table=replace(model.table, coords=coords.astype(np.float32)))


def _sorted_out(
    models: Sequence[Model], results: Sequence[Result | InputError]
) -> tuple[list[tuple[Model, Result]], list[str]]:
    pairs = list(zip(models, results, strict=True))
    failures = [f"{model.name}: {result}" for model, result in pairs if isinstance(result, InputError)]
    if len(failures) == len(models):
        raise InputError(failures[0])
    done = [(model, result) for model, result in pairs if not isinstance(result, InputError)]
    return done, [f"Not scored: {line}" for line in dict.fromkeys(failures)]
