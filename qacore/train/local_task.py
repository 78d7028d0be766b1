"""Training the head of the `local` model on decoys. The evidence stays as the natives taught it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from qacore.errors import InputError
from qacore.models.devices import thread_map
from qacore.models.local import LocalModel
from qacore.models.weights import Weights
from qacore.structure.geometry import has_backbone
from qacore.train.dataset import Decoy, Split, Target
from qacore.train.loop import Task
from qacore.train.losses import sample_bins
from qacore.train.metrics import known_mean, mean_ranking, pearson

_TARGETS, _DECOYS = 6, 4  # in a step


@dataclass(frozen=True)
class _Example:
    decoy: Decoy
    lddt: np.ndarray  # of the residues described
    contexts: np.ndarray
    weights: np.ndarray


class LocalTask(Task):
    kind = "local"
    criterion = "pearson"

    def __init__(self, split: Split, start: Weights, *, rate: float | None, device: torch.device) -> None:
        self.model, fresh = LocalModel(), start.kind == "evidence"
        start.load_into(self.model.evidence if fresh else self.model)
        self.model.to(device).eval()
        # Made decoys score lower than real ones that are as wrong. This offset takes up the difference.
        self.offset = nn.Parameter(torch.zeros((), device=device))
        self.network = nn.ModuleList([self.model.head, nn.ParameterList([self.offset])])
        self.learning_rate, self.device = rate or (5e-3 if fresh else 5e-4), device
        self.record = split.record(start)

        self.targets, self.chances = split.draws(_worth, extra_share=0.3, balance=0.5)
        if not any(np.isfinite(decoy.lddt) for target in self.targets for decoy in target.decoys):
            raise InputError("`local` learns lDDT: give each target a native.pdb, or add an lddt column")
        self.has_real = any(target.subset != "made" for target in self.targets)
        self.training = self._describe(self.targets)
        self.validation = self._describe([target.judgeable() or target for target in split.validation])
        if fresh:
            sample = self.model.evidence.tensor(
                np.concatenate([examples[0].contexts for examples in self.training])
            )
            self.model.head.centre[:] = sample[:, 0].mean(0)
            self.model.head.spread[:] = sample.std(0)[[0, 1, 2, 3, 3, 3]] + 0.02

    def _describe(self, targets: list[Target]) -> list[list[_Example]]:
        def example(decoy: Decoy) -> _Example:
            whole = has_backbone(decoy.structure)
            if not whole.any():
                raise InputError(f"{decoy.name} has no residue with N, CA and C")
            contexts, weights = self.model.describe(decoy.structure.select(whole))
            return _Example(decoy, decoy.residue_lddt[whole], contexts.astype(np.float16), weights)

        described = thread_map(lambda target: list(map(example, target.decoys)), targets, self.device)
        return list(tqdm(described, "describing", len(targets), leave=False, disable=None))

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.network.parameters(), self.learning_rate, weight_decay=0.05)

    def loss(self, step: int, rng: np.random.Generator) -> Tensor:
        drawn = rng.choice(len(self.targets), _TARGETS, p=self.chances)
        return torch.stack([self._target_loss(index, rng) for index in drawn]).mean()

    def _target_loss(self, index: int, rng: np.random.Generator) -> Tensor:
        """Each member's own squared errors: by residue, of the whole, and in the differences between decoys."""
        target, tensor = self.targets[index], self.model.evidence.tensor
        picks = sample_bins(target.gdt_ts, min(_DECOYS, len(target.decoys)), rng)
        examples = [self.training[index][pick] for pick in picks]
        logits = self.model.head(tensor(np.concatenate([example.contexts for example in examples])))
        estimate = (logits + self.offset * (target.subset == "made" and self.has_real)).sigmoid()

        truth = np.concatenate([example.lddt for example in examples])
        owned = np.repeat(np.eye(len(picks)), [len(example.lddt) for example in examples], axis=0)
        known = owned * np.isfinite(truth)[:, None]
        by_residue = (estimate - tensor(np.nan_to_num(truth))).square() @ tensor(
            known / np.maximum(known.sum(0), 1)
        )
        # The labels of the whole are of the part that the native has.
        share = (
            np.where(known.any(axis=0), known, owned) * np.concatenate([e.weights for e in examples])[:, None]
        )
        whole = estimate @ tensor(share / share.sum(axis=0))
        lddt, gdt_ts = tensor(
            np.array([(example.decoy.lddt, example.decoy.gdt_ts) for example in examples])
        ).T
        level = torch.where(lddt.isfinite(), whole - lddt.nan_to_num(), 0)
        order = whole - torch.where(lddt.isfinite().all(), 0.5 * lddt + 0.4 * gdt_ts, 0.8 * gdt_ts)
        return (by_residue + 0.3 * level.square() + 4 * (order - order.mean(1, keepdim=True)).square()).mean()

    def validate(self) -> dict[str, float]:
        truths, qualities, errors, residue_r = [], [], [], []
        for examples in self.validation:
            whole, by_residue = zip(*(self.model.judge(e.contexts, e.weights) for e in examples), strict=True)
            truths.append(np.array([example.decoy.gdt_ts for example in examples]))
            qualities.append(np.array(whole))
            errors.append(np.abs(qualities[-1] - [example.decoy.lddt for example in examples]).mean())
            residue_r.append(
                pearson(np.concatenate([example.lddt for example in examples]), np.concatenate(by_residue))
            )
        means = {
            "error": known_mean(errors),
            "residue_r": known_mean(residue_r),
        }
        return mean_ranking(truths, qualities) | {
            name: mean for name, mean in means.items() if np.isfinite(mean)
        }

    def tensors(self) -> dict[str, Tensor]:
        return self.model.state_dict()


def _worth(target: Target) -> float:
    """How often to draw a target: more for many and varied decoys."""
    return min(len(target.decoys), 25) ** 0.5 * min(np.ptp(target.gdt_ts) + 0.15, 0.5)
