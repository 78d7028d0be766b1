"""Training a classifier, and calibrating it on the validation chains."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from qacore.errors import InputError
from qacore.models.capsules.changes import Changes
from qacore.models.capsules.classifier import Classifier
from qacore.models.capsules.design import PRESETS, UNKNOWN, Design
from qacore.report.plots import plot_confusion
from qacore.report.tables import csv_file
from qacore.structure.geometry import small_rotations
from qacore.train import variations
from qacore.train.classes import Example, deal_groups
from qacore.train.loop import Task, epoch_slice
from qacore.train.losses import CLASS_LOSSES, cross_entropy
from qacore.train.metrics import balanced_accuracy, confusion_matrix
from qacore.train.variations import Placed
from qacore.voxel.fills import Spheres
from qacore.voxel.frames import learn_reference

RATE = 1e-3  # with RMSProp's rho of 0.9, the paper's Table 2
_VALIDATION_BATCH = 32


class CapsuleTask(Task):
    kind = "capsnet"
    criterion = "loss"
    network: Classifier

    def __init__(
        self,
        examples: Sequence[Example],
        strangers: Sequence[Sequence[Example]],
        design: Design,
        *,
        frame: str,
        augment: bool,
        by_sequence: bool,
        batch: int,
        held_out: float,
        rate: float | None,
        seed: int,
        device: torch.device,
    ) -> None:
        """`strangers` are more sets of examples of `unknown`."""
        classes = _classes(examples)
        everything = [*examples, *(example for more in strangers for example in more)]
        share = min(max(held_out, 1e-6), 1 - 1e-6)
        held = deal_groups(everything, [1 - share, share]) == 1
        training = list(compress(everything, ~held))
        if missing := set(classes) - {example.label for example in training}:
            raise InputError(f"every chain of {min(missing)} fell into validation: check the groups")
        reference = np.empty((0, 3), np.float32)
        if frame != "axes":
            known = [example.chain for example in training if example.label != UNKNOWN]
            trace, one_fold = learn_reference(known, np.random.default_rng(seed))
            reference = trace if one_fold or frame == "reference" else reference
        self.network = Classifier(design, classes, torch.from_numpy(reference)).to(device)
        self.chains = [Placed.of(example.chain, reference) for example in everything]
        self.labels = np.array([self.network.labels.index(example.label) for example in everything])
        self.training, self.validation = np.flatnonzero(~held), np.flatnonzero(held)
        # Draws are even over the classes, the data set's own unknown chains, and each set of strangers.
        source = (self.labels + np.repeat(range(len(strangers) + 1), [len(examples), *map(len, strangers)]))[
            self.training
        ]
        self.pools = [self.training[source == value] for value in np.unique(source)]
        self.augment, self.by_sequence, self.framed = augment, by_sequence, len(reference) > 0
        self.class_loss = CLASS_LOSSES[design.loss] if design.capsules else cross_entropy
        self.as_published = design != replace(PRESETS["full"], capsules=design.capsules)
        self.batch, self.peak, self.seed = batch, RATE if rate is None else rate, seed
        data = {
            name: dict(Counter(self.network.labels[label] for label in self.labels[rows]))
            for name, rows in (("training", self.training), ("validation", self.validation))
        }
        self.record = {**self.network.record, "data": data, "frame": "reference" if self.framed else "axes"}

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.RMSprop(self.network.parameters(), self.peak, alpha=0.9, eps=1e-7)

    def rate(self, step: int, steps: int) -> float:
        """The paper's presets keep one rate."""
        return 1.0 if self.as_published else super().rate(step, steps)

    def loss(self, step: int, rng: np.random.Generator) -> Tensor:
        if not self.as_published:
            pools = [self.pools[(step * self.batch + draw) % len(self.pools)] for draw in range(self.batch)]
            rows = [rng.choice(pool) for pool in pools]
        else:
            rows = self.training[epoch_slice(len(self.training), step, self.batch, self.seed)].tolist()
        drawn = [
            self._varied(row, rng) if self.augment else (self.chains[row], self.labels[row]) for row in rows
        ]
        chains, labels = zip(*drawn, strict=True)
        return self._losses(self._capsules(chains), np.array(labels)).mean()

    def _varied(self, row: int, rng: np.random.Generator) -> tuple[Placed, int]:
        chain, label = self.chains[row], self.labels[row]
        if self.framed:
            if rng.random() < 0.1:
                return variations.spoiled(chain, rng), len(self.network.labels) - 1
            pool = next(pool for pool in self.pools if row in pool)
            if rng.random() < 0.5:
                chain = variations.spliced(chain, self.chains[rng.choice(pool)], rng, same_kind=False)
            for _ in range(rng.integers(3) * self.by_sequence):
                donor = self.chains[rng.choice(self.pools[rng.integers(len(self.network.labels) - 1)])]
                chain = variations.spliced(chain, donor, rng, same_kind=True)
        chain = variations.mutated(variations.trimmed(chain, rng), rng)
        if self.framed and rng.random() < 0.3:
            chain = variations.tagged(chain, self.chains[rng.choice(self.training)], rng)
        # Unrelated folds need every orientation. The paper's presets see too little of the grid to learn from that.
        if self.framed or self.as_published:
            rotation = small_rotations(1, 0.025 if self.framed else 0.05, rng)[0]
        else:
            rotation = variations.random_rotation(rng)
        return variations.shaken(chain, rotation, rng), label

    def _capsules(self, chains: Sequence[Placed]) -> Tensor:
        sample, entry = Spheres.fills_of_each([chain.spheres() for chain in chains], self.network.device)
        filled = torch.ones(len(entry), device=entry.device)
        return Changes(self.network.network).capsules(len(chains), sample, entry, filled)

    def _losses(self, capsules: Tensor, labels: np.ndarray) -> Tensor:
        """(B,) An unknown chain should have no long capsule."""
        wanted = torch.eye(len(self.network.labels))[labels, :-1].to(capsules.device)
        return self.class_loss(capsules.norm(dim=-1), wanted)

    def validate(self) -> dict[str, float]:
        batches = np.split(self.validation, range(_VALIDATION_BATCH, len(self.validation), _VALIDATION_BATCH))
        capsules = torch.cat([self._capsules([self.chains[row] for row in rows]) for rows in batches])
        labels, lengths = self.labels[self.validation], capsules.norm(dim=-1).cpu().numpy()
        known = labels < lengths.shape[1]
        # Half the full length is the natural limit, but a hard task leaves all capsules shorter.
        self.network.threshold.fill_(min(0.5, 0.8 * float(np.quantile(lengths.max(axis=1)[known], 0.05))))
        evidence = self.network.evidence(capsules).cpu()
        self.network.sharpness.fill_(fit_sharpness(evidence, labels))
        self.confusion = confusion_matrix(labels, evidence.argmax(1).numpy(), len(self.network.labels))
        losses = self._losses(capsules, labels).cpu().numpy()
        return {
            "loss": float(np.mean([losses[labels == label].mean() for label in np.unique(labels)])),
            "accuracy": float((lengths.argmax(axis=1) == labels)[known].mean()),
            "balanced_accuracy": balanced_accuracy(self.confusion[:-1]),
        }

    def report(self, out: Path) -> None:
        labels = self.network.labels
        with csv_file(out / "confusion.csv", ["true", *labels]) as write:
            write([label, *row] for label, row in zip(labels, self.confusion.tolist(), strict=True))
        plot_confusion(self.confusion, labels, out / "confusion.png")


def fit_sharpness(evidence: Tensor, labels: np.ndarray) -> float:
    """The factor that makes a softmax of (N, K) `evidence` likeliest.

    As in Platt 1999, one error is assumed beyond those seen, so that a few easy chains cannot buy certainty.
    """
    wanted, doubt = torch.as_tensor(labels), 1 / (len(labels) + 2)
    factors = np.geomspace(0.5, 200, 120)
    losses = [torch.nn.functional.cross_entropy(evidence * f, wanted, label_smoothing=doubt) for f in factors]
    return float(factors[np.argmin(losses)])


def _classes(examples: Sequence[Example]) -> list[str]:
    groups = Counter(label for label, _ in {(example.label, example.group) for example in examples})
    classes = sorted(groups.keys() - {UNKNOWN})
    if len(classes) < 2:
        raise InputError(f"training needs two or more classes, and found {len(classes)}")
    if lone := [label for label in classes if groups[label] < 2]:
        raise InputError(f"class {lone[0]!r} needs two or more groups of chains, so that one can be held out")
    return classes
