"""Classes and sensitivities as rows."""

from collections.abc import Sequence
from typing import NamedTuple

from qacore.report.tables import aligned
from qacore.results import Classification, Sensitivity

_EFFECTS_SHOWN = 10


class ClassRow(NamedTuple):
    path: str
    state: int
    chain: str
    label: str
    confidence: float | None
    status: str
    message: str

    @classmethod
    def of(cls, path: str, state: int, result: Classification) -> "ClassRow":
        return cls(path, state, result.chain, result.label, result.confidence, result.status, result.message)


def class_table(rows: Sequence[ClassRow]) -> str:
    names = [
        "path",
        *["state"] * any(row.state > 1 for row in rows),
        "chain",
        "label",
        "confidence",
        "message",
    ]
    header = [{"path": "model", "message": ""}.get(name, name) for name in names]
    return aligned([header, *([getattr(row, name) for name in names] for row in rows)])


def effect_table(name: str, result: Sensitivity) -> str:
    """The parts that move the capsules most, with the columns of de Jesus et al. 2018, Table 7."""
    before = result.classification
    effects = sorted(result.effects, key=lambda effect: -effect.movement)[:_EFFECTS_SHOWN]
    header = [result.change, "before", "after", *(f"{label} norm" for label in before.classes)]
    rows = [[effect.name, before.label, effect.label, *effect.norms.tolist()] for effect in effects]
    some = f" The {len(effects)} of {len(result.effects)} parts that move the capsules most:"
    title = f"{name}, chain {before.chain or '(blank)'}: {before.label}, confidence {before.confidence:.3f}."
    lines = [title + some * (len(effects) < len(result.effects)), aligned([header, *rows]), before.message]
    return "\n".join(lines).rstrip()
