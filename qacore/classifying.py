"""Classifying chains, and finding what each decision rests on."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from qacore import defaults
from qacore.errors import InputError, check_choice
from qacore.explain.parts import atoms_in_ranges, scanned_parts
from qacore.explain.perturbation import scan
from qacore.models.capsules.classifier import Classifier
from qacore.models.capsules.design import UNKNOWN
from qacore.models.devices import Device, thread_map
from qacore.models.loading import load_classifier
from qacore.results import ChannelScore, Classification, Effect, Sensitivity
from qacore.structure.completeness import missing_atoms
from qacore.structure.io import Source, as_structure
from qacore.structure.structure import Structure
from qacore.voxel.fills import CHANNELS, Spheres, outside


def classify(
    source: Source, model: str | Path = defaults.CLASSIFIER, *, state: int = 1, device: Device = None
) -> list[Classification]:
    """The class of each chain, by `ras-isoform`, `ras-family` or a weight file."""
    classifier = load_classifier(model, device)
    chains = _chains(as_structure(source, state))
    return list(
        thread_map(lambda chain: _classify(classifier, str(model), chain)[0], chains, classifier.device)
    )


def sensitivity(
    source: Source,
    model: str | Path = defaults.CLASSIFIER,
    *,
    by: str = "residue",
    parts: Sequence[str] | Mapping[str, np.ndarray] = (),
    change: str = "remove",
    window: int = defaults.WINDOW,
    state: int = 1,
    device: Device = None,
) -> list[Sensitivity]:
    """For each chain, how far the class capsules move when a part is changed: `remove`, `displace` or `retype`.

    The chain is scanned `by` residue, window or element, unless `parts` names some, as in ["87-104", "A:12"].
    `parts` may also map names to atoms' `source_index`. Chains that hold none of them are left out.
    """
    check_choice("by", by, defaults.SCANS)
    check_choice("change", change, defaults.CHANGES)
    if window < 1:
        raise InputError("window must be 1 or more")
    structure, classifier = as_structure(source, state), load_classifier(model, device)
    if not isinstance(parts, Mapping):
        parts = {
            text: atoms_in_ranges(structure, text) for text in ([parts] if isinstance(parts, str) else parts)
        }
    for name, atoms in parts.items():
        if not np.isin(structure.source_index, atoms).any():
            raise InputError(f"{name!r} holds no atom of the protein")

    def work(chain: Structure) -> Sensitivity | None:
        named = [(name, np.flatnonzero(np.isin(chain.source_index, atoms))) for name, atoms in parts.items()]
        chosen = [part for part in named if len(part[1])] if parts else scanned_parts(chain, by, window)
        return _sensitivity(classifier, str(model), chain, chosen, change) if chosen else None

    return list(filter(None, thread_map(work, _chains(structure), classifier.device)))


def _chains(structure: Structure) -> list[Structure]:
    """Raises if no chain has the atoms that the network needs."""
    chains = structure.split_chains()
    faults = [missing_atoms(chain) for chain in chains]
    if all(faults):
        raise InputError(faults[0])
    return chains


def _classify(classifier: Classifier, model: str, chain: Structure) -> tuple[Classification, Spheres]:
    spheres = classifier.spheres(chain)
    capsules = classifier.capsules(spheres)
    probabilities = dict(zip(classifier.labels, classifier.probabilities(capsules).tolist(), strict=True))
    label = max(probabilities, key=probabilities.__getitem__)
    off_grid = outside(spheres.centre[: len(chain.coords)])
    warnings = []
    if fault := missing_atoms(chain):
        label, probabilities = UNKNOWN, dict.fromkeys(probabilities, np.nan)
        warnings.append(fault)
    if off_grid.any():
        residues = chain.spans(np.unique(chain.residue[off_grid]))
        warnings.append(
            f"left out {off_grid.sum()} of {len(off_grid)} atoms, off the 64 A grid: residues {residues}"
        )
    result = Classification(
        model, label, probabilities, capsules.cpu().numpy(), chain, off_grid, tuple(warnings)
    )
    return result, spheres


def _sensitivity(
    classifier: Classifier, model: str, chain: Structure, parts: list[tuple[str, np.ndarray]], change: str
) -> Sensitivity:
    before, spheres = _classify(classifier, model, chain)
    second = np.full(len(chain.coords), -1)  # the sphere that a CA or CB has in its own channel
    second[spheres.atom[len(second) :]] = np.arange(len(second), len(spheres))
    rows = [np.append(atoms, second[atoms][second[atoms] >= 0]) for _, atoms in parts]
    capsules = scan(classifier.network, spheres, rows, change)
    probabilities, after = classifier.probabilities(capsules), capsules.cpu().numpy()
    norms = np.linalg.norm(after - before.capsules, axis=2)
    effects = [
        Effect(name, atoms, classifier.labels[chances.argmax()], float(chances.max()), moved, vectors)
        for (name, atoms), chances, moved, vectors in zip(parts, probabilities, norms, after, strict=True)
    ]

    def channel_scores() -> list[ChannelScore]:
        masks = [spheres.channel == channel for channel in range(len(CHANNELS))]
        dropped = [np.flatnonzero(mask) for mask in (*masks, *np.invert(masks))]
        without, alone = np.split(scan(classifier.network, spheres, dropped, "remove").cpu().numpy(), 2)
        lengths, moved = np.linalg.norm(alone, axis=2), np.linalg.norm(without - before.capsules, axis=2)
        return list(map(ChannelScore, CHANNELS, lengths, moved))

    return Sensitivity(before, change, effects, channel_scores)
