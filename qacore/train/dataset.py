"""Data sets of labelled decoys and of natives, from a folder or an archive."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from tqdm import tqdm

from qacore.errors import InputError, blaming
from qacore.models.weights import Weights
from qacore.structure.compare import compare, local_distance_test
from qacore.structure.io import as_structure, parse
from qacore.structure.matching import match_residues
from qacore.structure.sources import is_model, members
from qacore.structure.structure import Structure
from qacore.train.tables import number, read_table

Files = dict[PurePosixPath, Callable[[], bytes]]
LABELS = "labels.csv"
MIN_COVERAGE = 0.85


@dataclass(frozen=True)
class Decoy:
    name: str
    structure: Structure
    gdt_ts: float
    lddt: float  # NaN if unknown
    residue_lddt: np.ndarray  # (R,), NaN where unknown
    coverage: float  # the share of the native that the model has; 1 if unknown


@dataclass(frozen=True)
class Target:
    name: str
    group: str  # targets of one group are related, and stay on one side of a split
    subset: str  # the label table's `set`
    decoys: list[Decoy]
    native: Structure | None

    @property
    def sequence(self) -> str:
        return "/".join((self.native or self.decoys[0].structure).sequences)

    @property
    def gdt_ts(self) -> np.ndarray:
        return np.array([decoy.gdt_ts for decoy in self.decoys])

    def thinned(self, count: int) -> "Target":
        """With at most `count` decoys, evenly spaced from the worst to the best."""
        picks = np.unique(np.linspace(0, len(self.decoys) - 1, count).round().astype(int))
        return replace(self, decoys=[self.decoys[index] for index in np.argsort(self.gdt_ts)[picks]])

    def judgeable(self) -> "Target | None":
        """Without the models that lack much of the native, whose labels count what no network can see."""
        decoys = [decoy for decoy in self.decoys if decoy.coverage >= MIN_COVERAGE]
        return replace(self, decoys=decoys) if decoys else None


@dataclass(frozen=True)
class Split:
    training: list[Target]
    validation: list[Target]
    extra: list[Target]  # for training only, such as made decoys

    @classmethod
    def load(cls, dataset: str | Path, extra: Sequence[str | Path], held_out: float) -> "Split":
        targets = load_targets(dataset)
        mask = validation_mask([target.group for target in targets], held_out)
        validation = list(compress(targets, mask))
        held = {target.group for target in validation} | {target.sequence for target in validation}
        more = [t for path in extra for t in load_targets(path) if not held & {t.group, t.sequence}]
        return cls(list(compress(targets, ~mask)), validation, more)

    def draws(
        self, worth: Callable[[Target], float], extra_share: float, balance: float
    ) -> tuple[list[Target], np.ndarray]:
        """The judgeable targets to train on, and the chance of drawing each, in proportion to its `worth`.

        The extra targets get `extra_share` of the draws. A `balance` of 1 gives each `set` an equal chance.
        """
        targets: list[Target] = []
        chances = np.empty(0)
        for part, share in ((self.training, 1 - extra_share), (self.extra, extra_share)):
            if kept := list(filter(None, map(Target.judgeable, part))):
                weights = np.array([worth(target) for target in kept])
                sets = np.unique([target.subset for target in kept], return_inverse=True)[1]
                weights /= np.bincount(sets, weights)[sets] ** balance
                targets, chances = targets + kept, np.append(chances, share * weights / weights.sum())
        if not targets:
            raise InputError(f"no training model covers {MIN_COVERAGE:.0%} of its native")
        return targets, chances / chances.sum()

    def record(self, start: Weights | None) -> dict[str, Any]:
        """What a weight file says of its data, and of the weights that it started from."""
        data = {
            name: {"targets": len(targets), "models": sum(len(target.decoys) for target in targets)}
            for name, targets in vars(self).items()
        }
        return {"data": data} | ({"started_from": start.record} if start else {})


def load_targets(path: str | Path) -> list[Target]:
    """Read a data set: one folder a target, labelled by `labels.csv` or by each folder's `native.pdb`."""
    files = dict(members(path))
    folders: dict[PurePosixPath, Files] = defaultdict(dict)
    for name, read in files.items():
        if is_model(name, read):
            folders[name.parent][name] = read
    by_name = {folder.name or Path(path).resolve().name: models for folder, models in sorted(folders.items())}
    if len(by_name) < len(folders):
        raise InputError(f"{path} has two target folders of one name")
    labels = _decoy_labels(files)
    if missing := sorted(labels.keys() - by_name.keys()):
        raise InputError(f"{LABELS} names the target {missing[0]!r}, which has no folder of models")
    targets = [
        _load_target(name, models, labels.get(name, {}))
        for name, models in tqdm(by_name.items(), "reading", leave=False, disable=None)
    ]
    if not any(target.decoys for target in targets):
        raise InputError(f"{path} holds no decoys: a data set has one folder of models for each target")
    return [target for target in targets if target.decoys]


def _load_target(name: str, models: Files, labels: dict[str, dict[str, str]]) -> Target:
    natives = [file for file in models if file.name.lower().split(".")[0] == "native"]
    native = _read(natives[0], models) if natives else None
    if missing := sorted(labels.keys() - {file.name for file in models}):
        raise InputError(f"{LABELS} names {name}/{missing[0]}, which is not there")
    decoys = []
    for file in sorted(models.keys() - set(natives)):
        structure = _read(file, models)
        with blaming(file):
            decoys.append(_label(file.name, structure, native, labels.get(file.name, {})))
    row = next(iter(labels.values()), {})
    target = Target(name, row.get("group", ""), row.get("set", ""), decoys, native)
    return replace(target, group=target.group or target.sequence)


def _label(name: str, structure: Structure, native: Structure | None, row: dict[str, str]) -> Decoy:
    gdt_ts, lddt = (float(row.get(column, "nan")) for column in ("gdt_ts", "lddt"))
    if native is None:
        if np.isnan(gdt_ts):
            raise InputError(f"no gdt_ts in {LABELS}, and no native.pdb to compute it from")
        return Decoy(name, structure, gdt_ts, lddt, np.full(len(structure), np.nan, np.float32), 1.0)
    match = match_residues(structure, native)
    whole, by_residue = local_distance_test(structure, native, match)
    gdt_ts = compare(structure, native).gdt_ts if np.isnan(gdt_ts) else gdt_ts
    return Decoy(
        name, structure, gdt_ts, whole if np.isnan(lddt) else lddt, by_residue, float((match >= 0).mean())
    )


def _decoy_labels(files: Files) -> dict[str, dict[str, dict[str, str]]]:
    """The label rows by target and model, with scores from 0 to 1."""
    rows = _label_rows(files, ("target", "model", "gdt_ts"))
    for column in ("gdt_ts", "lddt"):
        values = np.array(
            [number(row.get(column, ""), f"{LABELS}, {column} of {row['model']}") for row in rows]
        )
        if (values < 0).any() or (values > 100).any():
            raise InputError(f"{LABELS}: {column} must run from 0 to 1, or from 0 to 100")
        if (values > 1).any():
            if ((values > 0) & (values <= 1)).any():
                raise InputError(f"{LABELS}: {column} mixes values from 0 to 1 with values from 0 to 100")
            values /= 100
        for row, value in zip(rows, values, strict=True):
            row[column] = str(value)
    labels: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    for row in rows:
        if labels[row["target"]].setdefault(row["model"], row) != row:
            raise InputError(f"{LABELS} has two different rows for {row['target']}/{row['model']}")
    return labels


def load_natives(path: str | Path) -> tuple[list[Structure], list[str]]:
    """Read experimental structures, and their groups: `group` or `superfamily` in `labels.csv`, if any."""
    files = dict(members(path))
    groups = {
        row["file"]: row.get("group") or row.get("superfamily") for row in _label_rows(files, ("file",))
    }
    names = sorted(name for name, read in files.items() if is_model(name, read))
    if not names:
        raise InputError(f"{path} holds no PDB or mmCIF files")
    natives = [_read(name, files) for name in tqdm(names, "reading", leave=False, disable=None)]
    return natives, [groups.get(name.name) or name.name for name in names]


def validation_mask(groups: Sequence[str], share: float) -> np.ndarray:
    """Which items to hold out: whole groups, about `share` of them, the same for any seed or model."""
    ranked = sorted(set(groups), key=lambda group: (zlib.crc32(group.encode()), group))
    if len(ranked) < 2:
        raise InputError("training needs two or more groups of targets, so that one can be held out")
    held_out = set(ranked[: min(max(round(share * len(ranked)), 1), len(ranked) - 1)])
    return np.array([group in held_out for group in groups])


def _label_rows(files: Files, required: tuple[str, ...]) -> list[dict[str, str]]:
    tables = sorted(name for name in files if name.name.lower() == LABELS)
    return [row for name in tables for row in read_table(files[name](), str(name), required)]


def _read(name: PurePosixPath, files: Files) -> Structure:
    with blaming(name):
        return as_structure(parse(files[name](), name.name))
